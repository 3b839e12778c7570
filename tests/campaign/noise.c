/* Faults that strike single MADs. */
#include <errno.h>

#include "campaign/trial.h"

/* Switches discard a packet long before a timeout, so no request is later than this. */
#define LATEST_REQUEST_US MS(20)

static bool strikes(struct trial *trial, enum mad_fault fault, const struct sim_transit *transit)
{
	static const char *const names[] = { "lost",	"reply lost", "late",	    "reply late",
					     "doubled", "not sent",   "bad status", "trap lost" };

	if (!trial->per_mille[fault] || draw(trial, 1000) >= trial->per_mille[fault])
		return false;
	trial->result.faults++;
	if (trial->options->verbose && transit->to != NO_INDEX)
		trial_tell(trial, "%s: method 0x%x %s 0x%x to %s", names[fault],
			   transit->header.method, smp_attribute_name(transit->header.attribute),
			   transit->header.modifier, node_of_port(trial, transit->to)->description);
	return true;
}

static struct sim_fault choose_fault(struct trial *trial, const struct sim_transit *transit)
{
	static const uint16_t statuses[] = { MAD_STATUS_BUSY, MAD_STATUS_BAD_VALUE,
					     MAD_STATUS_BAD_ATTRIBUTE };
	struct sim_fault fault = { 0 };

	if (!transit->client)
		return (struct sim_fault){ .lose = strikes(trial, MAD_TRAP_LOST, transit) };
	if (trial->target_attribute && transit->header.attribute != trial->target_attribute)
		return fault;
	fault.lose = strikes(trial, MAD_LOST, transit);
	fault.lose_reply = strikes(trial, MAD_REPLY_LOST, transit);
	if (strikes(trial, MAD_LATE, transit))
		fault.delay_us = draw(trial, LATEST_REQUEST_US);
	if (strikes(trial, MAD_REPLY_LATE, transit))
		fault.reply_delay_us = draw(trial, 16 << draw(trial, 17));
	if (strikes(trial, MAD_DOUBLED, transit))
		*(one_in(trial, 2) ? &fault.duplicate : &fault.duplicate_reply) = true;
	if (strikes(trial, MAD_NOT_SENT, transit))
		fault.send_error = EIO;
	if (strikes(trial, MAD_BAD_STATUS, transit)) {
		fault.bad_status = statuses[draw(trial, G_N_ELEMENTS(statuses))];
		fault.apply_anyway = one_in(trial, 3);
	}
	return fault;
}

/* What gets through unspoilt tells the campaign what a manager can know. */
static struct sim_fault watch_transit(void *context, const struct sim_transit *transit)
{
	struct trial *trial = context;
	uint64_t faults = trial->result.faults;
	struct sim_fault fault = choose_fault(trial, transit);
	const struct mad_header *header = &transit->header;

	if (trial->result.faults != faults || transit->to == NO_INDEX ||
	    header->mgmt_class != MAD_CLASS_SM_DIRECTED)
		return fault;
	if (header->method == MAD_GET && header->attribute == ATTR_NODE_INFO)
		strays_note_probe(trial, transit);
	if (header->method == MAD_SET && header->attribute == ATTR_SM_INFO &&
	    header->modifier == SM_HANDOVER)
		rivalry_note_handover(trial, transit);
	return fault;
}

void noise_watch(struct trial *trial)
{
	sim_set_fault_hook(trial->sim, watch_transit, trial);
}

void noise_end(struct trial *trial)
{
	memset(trial->per_mille, 0, sizeof(trial->per_mille));
}

/* Either a light rain on everything, or a downpour on one attribute that outlasts the retries. */
void noise_start(struct trial *trial)
{
	static const uint16_t attributes[] = {
		ATTR_NODE_DESCRIPTION, ATTR_NODE_INFO,	ATTR_SWITCH_INFO,
		ATTR_PORT_INFO,	       ATTR_PKEY_TABLE, ATTR_SL2VL,
		ATTR_VL_ARBITRATION,   ATTR_LFT,	ATTR_MFT,
		ATTR_SM_INFO,	       ATTR_GUID_INFO,
	};

	if (one_in(trial, 3))
		trial->target_attribute = attributes[draw(trial, G_N_ELEMENTS(attributes))];
	for (unsigned fault = 0; fault < MAD_FAULTS; fault++)
		if (one_in(trial, 3))
			trial->per_mille[fault] = trial->target_attribute || fault == MAD_TRAP_LOST
							  ? 1000 >> draw(trial, 4)
							  : 2 << draw(trial, 6);
}

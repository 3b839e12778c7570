/*
 * A host that is not in allowed_sm_guids claims to be a master of the highest priority, with the
 * right SM_Key. It stays to the end, so a manager that listened to it would never bring the fabric
 * to rest.
 */
#include "campaign/trial.h"

static void answer(void *context, const struct packet *packet)
{
	struct trial *trial = context;
	struct sm_info claim = { trial->intruder_guid, CAMPAIGN_SM_KEY, ++trial->tid, 15,
				 SM_MASTER };
	struct transport *transport = sim_transport(trial->intruder);
	uint8_t mad[MAD_SIZE] = { 0 };
	struct smp smp;

	if (packet->timed_out || packet->length < MAD_SIZE)
		return;
	smp_decode(&smp, packet->mad);
	if (smp.mgmt_class != MAD_CLASS_SM_DIRECTED || smp.attribute != ATTR_SM_INFO)
		return;
	smp.method = MAD_GET_RESPONSE;
	smp.status = MAD_STATUS_RETURNING;
	sm_info_encode(&claim, smp.data);
	smp_encode(&smp, mad);
	transport->send(transport,
			&(struct packet){ packet->address, .length = MAD_SIZE, .mad = mad }, 0, 0);
}

void intruder_start(struct trial *trial, uint32_t port)
{
	if (trial->intruder || !trial->rules.lists_managers || port == NO_INDEX)
		return;
	trial->intruder_guid = sim_port(trial->sim, port)->guid;
	trial->intruder = sim_attach_manager(trial->sim, port, answer, trial);
	if (trial->intruder)
		sim_transport(trial->intruder)->announce(sim_transport(trial->intruder), true);
}

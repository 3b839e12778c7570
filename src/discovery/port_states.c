#include "discovery/port_states.h"

enum { WORTH_PORTS = 4 };

static uint32_t first_of_block(const struct step *step)
{
	return step->port + MAX(step->index * PORT_STATE_BLOCK_PORTS, 1);
}

static uint32_t last_of_block(const struct survey *survey, const struct step *step)
{
	const struct fabric *fabric = survey->fabric;

	return MIN(step->port + (step->index + 1) * PORT_STATE_BLOCK_PORTS - 1,
		   last_port_of(fabric, fabric->ports[step->port].node));
}

static bool record_states(void *owner, const struct step *step, const uint8_t *data)
{
	struct survey *survey = owner;
	const struct fabric *fabric = survey->fabric;
	uint32_t first = first_of_block(step), last = last_of_block(survey, step);
	bool explains = false;

	for (uint32_t port = first; port <= last; port++)
		explains |= port_state_get(data, port - step->port) != port_state(fabric, port);
	for (uint32_t port = first; explains && port <= last; port++) {
		struct port_marks *marks = &survey->ports[port];
		unsigned shown = port_state_get(data, port - step->port);

		/* Port 1 shares its byte with port 0, by which a mix-up of the two would not show.
		 */
		if (marks->info == STALE_IF_CHANGED && shown == port_state(fabric, port) &&
		    fabric->ports[port].number > 1) {
			marks->info = FRESH;
			marks->distrusted = false;
		} else {
			marks->shown_state = shown;
		}
	}
	return true;
}

static uint32_t count_blocks(void *owner, uint32_t port)
{
	const struct fabric *fabric = ((struct survey *)owner)->fabric;
	const struct port_info *info = &fabric->ports[port].info;

	if (!(info->capabilities & CAP_MASK2) || !(info->capabilities2 & CAP2_PORT_STATE_TABLE))
		return 0;
	return fabric_node_of(fabric, port)->info.port_count / PORT_STATE_BLOCK_PORTS + 1;
}

/* After a failure the ports are simply read. */
static bool read_states(void *owner, struct step *step)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PORT_STATE_TABLE, record_states,
					       step_ignore_failure };
	const struct survey *survey = owner;
	unsigned sparable = 0;

	for (uint32_t port = first_of_block(step); port <= last_of_block(survey, step); port++)
		sparable += survey->ports[port].info == STALE_IF_CHANGED;
	step->kind = &kind;
	step->modifier = step->index;
	return sparable >= WORTH_PORTS;
}

const struct source_kind port_states_source = { EACH_SWITCH, read_states, count_blocks };

void port_states_compare(struct survey *survey, uint32_t port, enum link_state state)
{
	const struct fabric *fabric = survey->fabric;
	unsigned shown = survey->ports[port].shown_state;

	survey->ports[port].shown_state = 0;
	if (!shown || shown == state)
		return;
	FOR_LINK_PORTS(other, fabric, fabric->ports[port].node) {
		survey->ports[other].shown_state = 0;
		survey_reread_port(survey, other);
	}
}

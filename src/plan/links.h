/* What a port's PortInfo should hold, and the payloads that get it there. Pure. */
#pragma once

#include "config/config.h"
#include "fabric/fabric.h"

/* What other planners decided for the port. */
struct link_inputs {
	uint16_t lid, sm_lid; /* end ports only, never 0 */
	uint8_t lmc, sm_sl;
	bool keep_m_key; /* the configured key is not on disk yet */
};

/*
 * The OperationalVLs code and the MTU code that a port's link will run with. An Active link keeps
 * what both its ends have, unless max_op_vls names a limit.
 */
uint8_t link_plan_vls(const struct fabric *fabric, const struct config *config, uint32_t port);
uint8_t link_plan_mtu(const struct fabric *fabric, uint32_t port);

/* The port's last PortInfo with every parameter as it should be. The states stay as read. */
struct port_info link_plan(const struct fabric *fabric, const struct config *config, uint32_t port,
			   const struct link_inputs *inputs);

/* The wire form of the parameters alone, for comparing: states and counters are left out. */
void link_parameters(const struct port_info *info, uint8_t *wire);

/* A Set from `have` to `want` that leaves both states alone. The caller may then ask for one. */
struct port_info link_change(const struct port_info *have, const struct port_info *want);

/* What a port that obeys that Set then holds. */
struct port_info link_after(const struct port_info *have, const struct port_info *set);

struct link_ability {
	enum link_speed speed;
	unsigned lanes;
};

/* Whether a port's link runs below the best that both its ends allow, which goes to `best`. */
bool link_is_slow(const struct fabric *fabric, uint32_t port, struct link_ability *best);

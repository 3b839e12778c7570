/*
 * The QoS tables that the qos_* keys give a port. Pure. They are for use only while `qos` is on.
 * `operational_vls` is the code that the port will run with, 1 to 5.
 */
#pragma once

#include "config/config.h"

/* QOS_SW0 is for port 0 of a switch, and QOS_SWE for its other ports. */
enum qos_port_type qos_port_type(enum node_type type, unsigned port_number);

/* On a switch, the type and VLs are those of the output port. */
uint64_t qos_sl2vl(const struct config *config, enum qos_port_type type, unsigned operational_vls);

uint8_t qos_high_limit(const struct config *config, enum qos_port_type type);

/*
 * Fills block `number` (1 to VLARB_BLOCKS) for a port with these capacities. Returns how many of
 * its entries the port has: only those are to be compared, and with 0 the block is not to be sent.
 */
unsigned qos_vlarb(const struct config *config, enum qos_port_type type, unsigned operational_vls,
		   unsigned low_capacity, unsigned high_capacity, unsigned number,
		   struct vlarb_block *block);

/* Appends to `warnings` (strings) each reason why an SL of the mask `sls` would carry nothing. */
void qos_check(const struct config *config, uint16_t sls, GPtrArray *warnings);

/*
 * A service that was told no port must go on managing the one that it first chose, since another
 * adapter may be another subnet. The units name a file for it in WEFT_PORT_FILE, which lasts until
 * the machine boots. Without that variable nothing is kept.
 */
#pragma once

#include "base/log.h"
#include "transport/umad_choice.h"

/* Chooses as umad_choose_port does, but takes the kept port if `guid` is 0. */
bool kept_port_choose(uint64_t guid, struct port_choice *choice, GError **error);

void kept_port_store(uint64_t guid, struct log *log);

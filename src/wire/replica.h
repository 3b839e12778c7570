/*
 * The attribute with which Weft managers copy their documents to each other. It is Weft's own: a
 * Set in the SA class, in the vendors' range of attributes, that fits one MAD. A reply has the same
 * form, with no data. docs/failover.md describes the exchange.
 */
#pragma once

#include "wire/layout.h"

enum {
	REPLICA_ATTRIBUTE = 0xff57,
	REPLICA_VERSION = 1,
	REPLICA_TAG_SIZE = 16,
	REPLICA_DATA_SIZE = 128,
};

/* clang-format off */
#define REPLICA_MESSAGE_FIELDS(N, B) \
	B(tag,                  0,  16, NO_MASK_BIT) \
	N(version,         8, 128,   8, NO_MASK_BIT) \
	N(received_bytes, 32, 160,  32, NO_MASK_BIT) \
	N(session,        64, 192,  64, NO_MASK_BIT) \
	N(remote_session, 64, 256,  64, NO_MASK_BIT) \
	N(merged,         64, 320,  64, NO_MASK_BIT) \
	N(stored,         64, 384,  64, NO_MASK_BIT) \
	N(batch,          64, 448,  64, NO_MASK_BIT) \
	N(batch_bytes,    32, 512,  32, NO_MASK_BIT) \
	N(offset,         32, 544,  32, NO_MASK_BIT) \
	B(data,               576, 128, NO_MASK_BIT)
/* clang-format on */

LAYOUT_DECLARE(replica_message, REPLICA_MESSAGE_FIELDS);

/* One partition, whether partitions.conf defines it or it is a tenant that was made at run time. */
#pragma once

#include "base/base.h"

/* What a multicast group gets unless it is given something else. */
enum {
	PARTITION_IPOIB_QKEY = 0x0b1b,
	PARTITION_DEFAULT_MTU = 4,
	PARTITION_DEFAULT_RATE = 3,
	PARTITION_DEFAULT_SCOPE = 2,
};

/* The MGID of IPoIB's broadcast group, without its P_Key. */
#define PARTITION_BROADCAST_MGID                                      \
	{                                                             \
		0xff, 0x12, 0x40, 0x1b, [12] = 0xff, 0xff, 0xff, 0xff \
	}

/* A multicast group that exists without any join. The MGID has its scope and P_Key filled in. */
struct partition_group {
	uint8_t mgid[16];
	uint32_t qkey, flow_label;
	uint8_t mtu, rate, sl, scope, tclass;
	bool broadcast; /* the partition's IPoIB broadcast group */
};

struct partition {
	char *name;
	uint16_t pkey; /* without the membership bit */
	uint8_t sl;
	GArray *groups; /* struct partition_group, each MGID once */
	unsigned line;	/* of its first definition; 0 if the file has none */
};

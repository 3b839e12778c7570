/* A port may hold the limited key of a partition, its full key, or both. */
#pragma once

enum membership { MEMBER_LIMITED = 1, MEMBER_FULL = 2, MEMBER_BOTH = 3 };

/*
 * Groups that come from elsewhere than a join: from the partition policy, a dump or the last
 * master.
 */
#pragma once

#include "sa/groups.h"

/* Whether the installed trees are free of credit loops on this SL. */
bool groups_sl_is_safe(const struct sa *sa, unsigned sl);

/* Makes the predefined groups, and ends what the policy or the fabric no longer allows. */
void groups_follow_policy(struct sa *sa);
void groups_drop_empty(struct sa *sa);

/* The same for the predefined groups of one partition, which may replace them. */
void groups_redefine(struct sa *sa, uint16_t pkey);

/* Ends what one endpoint's P_Keys, or the policy for one partition, no longer allow. */
void groups_expel(struct sa *sa, uint32_t endpoint);
void groups_follow_partition(struct sa *sa, uint16_t pkey);

/* Raises or closes the finding about groups whose members keep them from following the policy. */
void groups_report_outdated(struct sa *sa);

/* See sa_end_unsafe_groups. */
void groups_end_unsafe(struct sa *sa, GArray *ports);

/* Returns how many records it left out. */
unsigned groups_adopt(struct sa *sa, const struct registrations *registrations);

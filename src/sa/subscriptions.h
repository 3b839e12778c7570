/*
 * Hosts subscribe to events with InformInfo. This module takes those requests and lists who has
 * subscribed; reports.h delivers the events.
 */
#pragma once

#include "sa/reports.h"
#include "sa/table.h"

void subscriptions_query(const struct sa_request *request);
void subscriptions_set(const struct sa_request *request);
void subscriptions_release(struct sa *sa, struct sa_client *client);
void subscriptions_list(const struct sa *sa, GArray *list);
bool subscriptions_adopt(struct sa *sa, const struct registered_subscription *registered);

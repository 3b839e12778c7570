/*
 * Received packets on their way from reader threads to the core's. It is bounded, and SMPs have a
 * queue of their own, so that a flood of queries can neither delay nor displace them.
 */
#pragma once

#include "transport/transport.h"

enum { INBOX_QUEUE_BYTES = 32 << 20 };

/* Longer SA requests are dropped. A MultiPathRecord with all its 510 GIDs takes half as much. */
enum { INBOX_REQUEST_BYTES = 16 << 10 };

struct inbox;

typedef void inbox_receiver(void *context, const struct packet *packet);

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);

/* Copies the packet, or drops it if its queue is full. True if the inbox was empty. Any thread. */
bool inbox_put(struct inbox *inbox, const struct packet *packet, uint64_t now_us);

/*
 * Hands over the SMPs that wait and a bounded number of other packets. SA requests that arrived
 * before `stale_us` are dropped, since their senders have given up. True if more are waiting.
 */
bool inbox_deliver(struct inbox *inbox, uint64_t stale_us, inbox_receiver *receive, void *context);

/* How many packets were dropped since the last call. */
uint64_t inbox_take_dropped(struct inbox *inbox);

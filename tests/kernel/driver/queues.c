// SPDX-License-Identifier: GPL-2.0
/*
 * Datagram queue pairs and their completion queues. The adapters have no DMA device, so the
 * address in a work request is a kernel pointer.
 */
#include <linux/interrupt.h>

#include "simib.h"

enum { FIRST_UD_QP = 0x40, PKEY_BASE_MASK = 0x7fff, GRH_NEXT_HEADER = 0x1b, TRANSPORT_BYTES = 24 };

struct protection_domain {
	struct ib_pd ib;
};

struct address_handle {
	struct ib_ah ib;
	struct rdma_ah_attr attributes;
};

struct completion_queue {
	struct ib_cq ib;
	struct list_head done;
	bool armed;
	struct tasklet_struct interrupt;
};

struct queue_pair {
	struct ib_qp ib;
	struct list_head link, receives;
	enum ib_qp_state state;
	u32 q_key;
	u16 pkey_index;
	int group_count;
	struct {
		union ib_gid gid;
		u16 lid;
	} groups[GROUPS_MAX];
};

struct request {
	struct list_head link;
	struct ib_wc completion;
	int segment_count;
	struct ib_sge segments[SEGMENTS_MAX];
};

#define OURS(type, pointer) container_of(pointer, struct type, ib)

static LIST_HEAD(queue_pairs);
static DEFINE_SPINLOCK(lock); /* over every list here, and the groups */

/* With the lock. */
static void complete_request(struct ib_cq *ib, struct request *request)
{
	struct completion_queue *queue = OURS(completion_queue, ib);

	list_move_tail(&request->link, &queue->done);
	if (queue->armed)
		tasklet_schedule(&queue->interrupt);
	queue->armed = false;
}

/* With the lock. */
static void flush_if_failed(struct queue_pair *pair)
{
	while (pair->state == IB_QPS_ERR && !list_empty(&pair->receives)) {
		struct request *request = list_first_entry(&pair->receives, struct request, link);

		request->completion.status = IB_WC_WR_FLUSH_ERR;
		complete_request(pair->ib.recv_cq, request);
	}
}

/* Frees the requests of one queue pair, or for NULL all of them. */
static void discard(struct list_head *list, const struct ib_qp *owner)
{
	struct request *request, *next;

	list_for_each_entry_safe(request, next, list, link) {
		if (owner && request->completion.qp != owner)
			continue;
		list_del(&request->link);
		kfree(request);
	}
}

static int nothing_for_domain(__always_unused struct ib_pd *ib,
			      __always_unused struct ib_udata *user)
{
	return 0;
}

/* The core demands the three calls for memory regions, though datagrams need none. */
static struct ib_mr *get_dma_mr(__always_unused struct ib_pd *ib, __always_unused int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *ib, __always_unused u64 start,
				 __always_unused u64 length, __always_unused u64 address,
				 int access, __always_unused struct ib_udata *user)
{
	return get_dma_mr(ib, access);
}

static int dereg_mr(__always_unused struct ib_mr *ib, __always_unused struct ib_udata *user)
{
	return 0;
}

static int create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *wanted,
		     __always_unused struct ib_udata *user)
{
	OURS(address_handle, ib)->attributes = *wanted->ah_attr;
	OURS(address_handle, ib)->attributes.grh.sgid_attr = NULL;
	return 0;
}

static int query_ah(struct ib_ah *ib, struct rdma_ah_attr *attributes)
{
	*attributes = OURS(address_handle, ib)->attributes;
	return 0;
}

static int destroy_ah(__always_unused struct ib_ah *ib, __always_unused u32 flags)
{
	return 0;
}

static void interrupt(struct tasklet_struct *tasklet)
{
	struct ib_cq *ib = &container_of(tasklet, struct completion_queue, interrupt)->ib;

	if (ib->comp_handler)
		ib->comp_handler(ib, ib->cq_context);
}

static int create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *wanted,
		     __always_unused struct ib_udata *user)
{
	INIT_LIST_HEAD(&OURS(completion_queue, ib)->done);
	tasklet_setup(&OURS(completion_queue, ib)->interrupt, interrupt);
	ib->cqe = wanted->cqe;
	return 0;
}

static int destroy_cq(struct ib_cq *ib, __always_unused struct ib_udata *user)
{
	tasklet_kill(&OURS(completion_queue, ib)->interrupt);
	discard(&OURS(completion_queue, ib)->done, NULL);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int room, struct ib_wc *completions)
{
	struct list_head *done = &OURS(completion_queue, ib)->done;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&lock, flags);
	while (count < room && !list_empty(done)) {
		struct request *request = list_first_entry(done, struct request, link);

		completions[count++] = request->completion;
		list_del(&request->link);
		kfree(request);
	}
	spin_unlock_irqrestore(&lock, flags);
	return count;
}

static int arm_cq(struct ib_cq *ib, enum ib_cq_notify_flags wanted)
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	OURS(completion_queue, ib)->armed = true;

	bool missed = !list_empty(&OURS(completion_queue, ib)->done);

	spin_unlock_irqrestore(&lock, flags);
	return missed && wanted & IB_CQ_REPORT_MISSED_EVENTS;
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *wanted,
		     __always_unused struct ib_udata *user)
{
	static atomic_t last_number = ATOMIC_INIT(FIRST_UD_QP);
	struct queue_pair *pair = OURS(queue_pair, ib);

	if (wanted->qp_type == IB_QPT_UD)
		ib->qp_num = atomic_inc_return(&last_number);
	else if (wanted->qp_type == IB_QPT_SMI || wanted->qp_type == IB_QPT_GSI)
		ib->qp_num = wanted->qp_type == IB_QPT_GSI;
	else
		return -EOPNOTSUPP;
	INIT_LIST_HEAD(&pair->receives);
	spin_lock_irq(&lock);
	list_add(&pair->link, &queue_pairs);
	spin_unlock_irq(&lock);
	return 0;
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *wanted, int mask,
		     __always_unused struct ib_udata *user)
{
	struct queue_pair *pair = OURS(queue_pair, ib);

	spin_lock_irq(&lock);
	if (mask & IB_QP_QKEY)
		pair->q_key = wanted->qkey;
	if (mask & IB_QP_PKEY_INDEX)
		pair->pkey_index = wanted->pkey_index;
	if (mask & IB_QP_STATE)
		pair->state = wanted->qp_state;
	flush_if_failed(pair);
	spin_unlock_irq(&lock);
	return 0;
}

static int destroy_qp(struct ib_qp *ib, __always_unused struct ib_udata *user)
{
	spin_lock_irq(&lock);
	list_del(&OURS(queue_pair, ib)->link);
	discard(&OURS(queue_pair, ib)->receives, NULL);
	discard(&OURS(completion_queue, ib->recv_cq)->done, ib);
	discard(&OURS(completion_queue, ib->send_cq)->done, ib);
	spin_unlock_irq(&lock);
	return 0;
}

/* With the lock. The group's place in the queue pair's list, or -1. */
static int find_group(const struct queue_pair *pair, const void *gid, u16 lid)
{
	for (int i = 0; i < pair->group_count; i++)
		if (pair->groups[i].lid == lid &&
		    memcmp(&pair->groups[i].gid, gid, SIM_RAW_GID_SIZE) == 0)
			return i;
	return -1;
}

static int attach_group(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct queue_pair *pair = OURS(queue_pair, ib);

	if (pair->group_count == GROUPS_MAX)
		return -ENOMEM;
	spin_lock_irq(&lock);
	if (find_group(pair, gid, lid) < 0) {
		pair->groups[pair->group_count].gid = *gid;
		pair->groups[pair->group_count++].lid = lid;
	}
	spin_unlock_irq(&lock);
	return 0;
}

static int detach_group(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct queue_pair *pair = OURS(queue_pair, ib);

	spin_lock_irq(&lock);

	int place = find_group(pair, gid, lid);

	if (place >= 0)
		pair->groups[place] = pair->groups[--pair->group_count];
	spin_unlock_irq(&lock);
	return 0;
}

static struct request *request_new(struct ib_qp *ib, u64 id, enum ib_wc_opcode opcode)
{
	struct request *request = kzalloc(sizeof(*request), GFP_ATOMIC);

	if (request) {
		INIT_LIST_HEAD(&request->link);
		request->completion = (struct ib_wc){ .wr_id = id, .opcode = opcode, .qp = ib };
	}
	return request;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *work,
		     const struct ib_recv_wr **failed)
{
	for (; work; work = work->next) {
		struct request *request = request_new(ib, work->wr_id, IB_WC_RECV);
		unsigned long flags;

		if (!request) {
			*failed = work;
			return -ENOMEM;
		}
		request->segment_count = work->num_sge;
		memcpy(request->segments, work->sg_list, work->num_sge * sizeof(*work->sg_list));
		spin_lock_irqsave(&lock, flags);
		list_add_tail(&request->link, &OURS(queue_pair, ib)->receives);
		flush_if_failed(OURS(queue_pair, ib));
		spin_unlock_irqrestore(&lock, flags);
	}
	return 0;
}

static struct sim_raw_header make_header(const struct queue_pair *pair, const struct ib_ud_wr *work)
{
	const struct rdma_ah_attr *to = &OURS(address_handle, work->ah)->attributes;
	struct sim_raw_header header = {
		.source_qp = pair->ib.qp_num,
		.destination_qp = work->remote_qpn,
		/* A key with its top bit set stands for the queue pair's own. */
		.q_key = work->remote_qkey >> 31 ? pair->q_key : work->remote_qkey,
		.destination_lid = to->ib.dlid,
		.pkey_index = pair->ib.qp_type == IB_QPT_GSI ? work->pkey_index : pair->pkey_index,
		.sl = to->sl,
		.path_bits = to->ib.src_path_bits,
		.has_grh = !!(to->ah_flags & IB_AH_GRH),
		.flow_label = to->grh.flow_label,
		.hop_limit = to->grh.hop_limit,
		.traffic_class = to->grh.traffic_class,
	};

	memcpy(header.destination_gid, &to->grh.dgid, SIM_RAW_GID_SIZE);
	return header;
}

static bool transmit(struct ib_qp *ib, const struct ib_send_wr *work)
{
	size_t length = sizeof(struct sim_raw_header);

	for (int i = 0; i < work->num_sge; i++)
		length += work->sg_list[i].length;

	struct sim_raw_header header = make_header(OURS(queue_pair, ib), ud_wr(work));
	u8 *payload = message_new(slot_of(ib->device), SIM_RAW_PACKET, length, GFP_ATOMIC);

	if (!payload)
		return false;
	memcpy(payload, &header, sizeof(header));
	length = sizeof(header);
	for (int i = 0; i < work->num_sge; length += work->sg_list[i++].length)
		memcpy(payload + length, (void *)work->sg_list[i].addr, work->sg_list[i].length);
	message_send(payload);
	return true;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *work,
		     const struct ib_send_wr **failed)
{
	for (; work; work = work->next) {
		struct request *request = request_new(ib, work->wr_id, IB_WC_SEND);
		unsigned long flags;

		if (!request || !transmit(ib, work)) {
			kfree(request);
			*failed = work;
			return -ENOMEM;
		}
		spin_lock_irqsave(&lock, flags);
		complete_request(ib->send_cq, request);
		spin_unlock_irqrestore(&lock, flags);
	}
	return 0;
}

static bool accepts(const struct queue_pair *pair, const struct sim_raw_header *header,
		    const uint16_t *pkeys)
{
	if ((pair->state != IB_QPS_RTR && pair->state != IB_QPS_RTS) || list_empty(&pair->receives))
		return false;
	if (header->destination_qp == IB_MULTICAST_QPN
		    ? find_group(pair, header->destination_gid, header->destination_lid) < 0
		    : header->destination_qp != pair->ib.qp_num)
		return false;
	if (pair->ib.qp_type == IB_QPT_UD &&
	    (pkeys[header->pkey_index] ^ pkeys[pair->pkey_index]) & PKEY_BASE_MASK)
		return false;
	return pair->ib.qp_type == IB_QPT_SMI || header->q_key == pair->q_key;
}

/* Copies to the request's buffers, from `offset` on, as much as fits. */
static void scatter(struct request *request, size_t offset, const u8 *data, size_t length)
{
	for (int i = 0; i < request->segment_count && length; i++) {
		const struct ib_sge *segment = &request->segments[i];
		size_t skipped = min_t(size_t, offset, segment->length);
		size_t count = min(length, segment->length - skipped);

		memcpy((u8 *)segment->addr + skipped, data, count);
		request->completion.byte_len += count;
		offset -= skipped;
		data += count;
		length -= count;
	}
}

/* A receive buffer begins with room for a GRH, whether the packet has one or not. */
static void fill(struct request *request, const struct sim_raw_header *header, const void *data,
		 size_t length)
{
	struct ib_wc *completion = &request->completion;
	struct ib_grh grh = {
		.version_tclass_flow =
			cpu_to_be32(6 << 28 | header->traffic_class << 20 | header->flow_label),
		.paylen = cpu_to_be16(length + TRANSPORT_BYTES),
		.next_hdr = GRH_NEXT_HEADER,
		.hop_limit = header->hop_limit,
	};

	memcpy(&grh.sgid, header->source_gid, SIM_RAW_GID_SIZE);
	memcpy(&grh.dgid, header->destination_gid, SIM_RAW_GID_SIZE);
	scatter(request, 0, (const u8 *)&grh, sizeof(grh));
	scatter(request, sizeof(grh), data, length);
	completion->src_qp = header->source_qp;
	completion->slid = header->source_lid;
	completion->sl = header->sl;
	completion->pkey_index = header->pkey_index;
	completion->dlid_path_bits = header->path_bits;
	completion->port_num = 1;
	completion->wc_flags = header->has_grh ? IB_WC_GRH : 0;
}

void queues_receive(unsigned slot, const struct sim_raw_header *header, const void *data,
		    size_t length, const uint16_t *pkeys)
{
	struct queue_pair *pair;

	/* The completions' handlers run when this is undone, as after a real interrupt. */
	local_bh_disable();
	spin_lock_irq(&lock);
	list_for_each_entry(pair, &queue_pairs, link) {
		if (slot_of(pair->ib.device) != slot || !accepts(pair, header, pkeys))
			continue;

		struct request *request = list_first_entry(&pair->receives, struct request, link);

		fill(request, header, data, length);
		complete_request(pair->ib.recv_cq, request);
	}
	spin_unlock_irq(&lock);
	local_bh_enable();
}

const struct ib_device_ops queue_operations = {
	.alloc_pd = nothing_for_domain,
	.dealloc_pd = nothing_for_domain,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = arm_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.destroy_qp = destroy_qp,
	.attach_mcast = attach_group,
	.detach_mcast = detach_group,
	.post_send = post_send,
	.post_recv = post_recv,
	INIT_RDMA_OBJ_SIZE(ib_pd, protection_domain, ib),
	INIT_RDMA_OBJ_SIZE(ib_ah, address_handle, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, completion_queue, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, queue_pair, ib),
};

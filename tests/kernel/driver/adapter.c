// SPDX-License-Identifier: GPL-2.0
/* Adapters as the RDMA core sees them: plugging, the port's state and events, and local SMPs. */
#include <linux/module.h>
#include <rdma/ib_smi.h>

#include "simib.h"

static struct slot {
	struct sim_raw_state state;
	bool wanted;
	struct adapter *adapter; /* NULL unless it is registered */
	/* Plugging runs apart from the stream, since removing IPoIB waits for the SA's answers. */
	struct work_struct plugging;
} slots[SLOT_COUNT];

static DEFINE_MUTEX(slots_lock);

static const struct sim_raw_state *state_of(struct ib_device *device)
{
	return &slots[slot_of(device)].state;
}

const uint16_t *adapter_pkeys(unsigned slot)
{
	return slots[slot].state.port.pkeys;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attributes,
			__always_unused struct ib_udata *user)
{
	*attributes = (struct ib_device_attr){
		.sys_image_guid = cpu_to_be64(state_of(device)->port.system_guid),
		.max_qp = 1024,
		.max_qp_wr = 16384,
		.max_send_sge = SEGMENTS_MAX,
		.max_recv_sge = SEGMENTS_MAX,
		.max_cq = 1024,
		.max_cqe = 1 << 20,
		.max_pd = 1024,
		.max_ah = INT_MAX,
		.max_mcast_grp = GROUPS_MAX,
		.max_pkeys = state_of(device)->port.pkey_count,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
	};
	return 0;
}

static int query_port(struct ib_device *device, __always_unused u32 number,
		      struct ib_port_attr *attributes)
{
	const struct sim_port_report *port = &state_of(device)->port;

	*attributes = (struct ib_port_attr){
		.subnet_prefix = port->gid_prefix,
		.state = port->state,
		.phys_state = port->phys_state,
		.port_cap_flags = port->capabilities,
		.lid = port->lid,
		.lmc = port->lmc,
		.sm_lid = port->sm_lid,
		.sm_sl = port->sm_sl,
		.subnet_timeout = state_of(device)->subnet_timeout,
		.pkey_tbl_len = port->pkey_count,
		.gid_tbl_len = 1,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_4096,
		.max_msg_sz = SIM_RAW_DATA_MAX,
		.max_vl_num = 4,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_EDR,
	};
	return 0;
}

static int describe_port(struct ib_device *device, __always_unused u32 number,
			 struct ib_port_immutable *port)
{
	const u32 virtual_port =
		(RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI) | RDMA_CORE_CAP_IB_GRH_REQUIRED;

	*port = (struct ib_port_immutable){
		.pkey_tbl_len = state_of(device)->port.pkey_count,
		.gid_tbl_len = 1,
		.core_cap_flags =
			state_of(device)->is_virtual ? virtual_port : RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int query_pkey(struct ib_device *device, __always_unused u32 number, u16 index, u16 *pkey)
{
	if (index >= state_of(device)->port.pkey_count)
		return -EINVAL;
	*pkey = state_of(device)->port.pkeys[index];
	return 0;
}

static int query_gid(struct ib_device *device, __always_unused u32 number,
		     __always_unused int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(state_of(device)->port.gid_prefix);
	gid->global.interface_id = cpu_to_be64(state_of(device)->port.port_guid);
	return 0;
}

static int modify_port(struct ib_device *device, __always_unused u32 number,
		       __always_unused int mask, struct ib_port_modify *change)
{
	if ((change->set_port_cap_mask | change->clr_port_cap_mask) & IB_PORT_SM) {
		u8 *is_sm =
			message_new(slot_of(device), SIM_RAW_ISSM, 1, GFP_KERNEL | __GFP_NOFAIL);

		*is_sm = !!(change->set_port_cap_mask & IB_PORT_SM);
		message_send(is_sm);
	}
	return 0;
}

/*
 * The simulator's agents have already taken what comes by cable, which Linux passes with a GRH
 * buffer. That leaves SMPs of no hops. One that the agent drops fails the send, as under qib.
 */
static int process_mad(struct ib_device *device, __always_unused int flags,
		       __always_unused u32 number, __always_unused const struct ib_wc *completion,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       __always_unused size_t *size, __always_unused u16 *pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;

	if (grh || header->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	    header->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;
	return stream_ask_agent(slot_of(device), in, out)
		       ? IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY
		       : IB_MAD_RESULT_FAILURE;
}

static const struct ib_device_ops adapter_operations = {
	.owner = THIS_MODULE,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = describe_port,
	.query_pkey = query_pkey,
	.query_gid = query_gid,
	.modify_port = modify_port,
	.process_mad = process_mad,
};

static void tell(struct adapter *adapter, bool happened, enum ib_event_type event)
{
	if (happened)
		ib_dispatch_event(&(struct ib_event){ &adapter->device, { .port_num = 1 }, event });
}

/* Like mlx4 and mlx5, this has no event for a new MasterSMLID alone. */
static void tell_changes(const struct slot *slot, const struct sim_raw_state *earlier)
{
	const struct sim_port_report *old = &earlier->port, *new = &slot->state.port;
	bool moved = old->state != new->state;
	struct adapter *adapter = slot->adapter;

	if (!adapter)
		return;
	tell(adapter, moved && (old->state == IB_PORT_ACTIVE || new->state == IB_PORT_DOWN),
	     IB_EVENT_PORT_ERR);
	tell(adapter, old->gid_prefix != new->gid_prefix || old->port_guid != new->port_guid,
	     IB_EVENT_GID_CHANGE);
	tell(adapter, memcmp(old->pkeys, new->pkeys, sizeof(new->pkeys)) != 0,
	     IB_EVENT_PKEY_CHANGE);
	tell(adapter, earlier->reregistrations != slot->state.reregistrations,
	     IB_EVENT_CLIENT_REREGISTER);
	tell(adapter, old->lid != new->lid, IB_EVENT_LID_CHANGE);
	tell(adapter, moved && new->state == IB_PORT_ACTIVE, IB_EVENT_PORT_ACTIVE);
}

/* Slot N becomes the RDMA device simN, with its network interface under /sys/devices/simN. */
static void plug(struct slot *slot)
{
	struct adapter *adapter = ib_alloc_device(adapter, device);
	struct sim_raw_state earlier = slot->state;
	char name[IB_DEVICE_NAME_MAX];

	BUG_ON(!adapter);
	adapter->slot = slot - slots;
	snprintf(name, sizeof(name), "sim%u", adapter->slot);
	adapter->device.node_type = RDMA_NODE_IB_CA;
	adapter->device.node_guid = cpu_to_be64(slot->state.port.node_guid);
	adapter->device.phys_port_cnt = 1;
	adapter->device.num_comp_vectors = 1;
	adapter->device.dev.parent = root_device_register(name);
	ib_set_device_ops(&adapter->device, &adapter_operations);
	ib_set_device_ops(&adapter->device, &queue_operations);
	BUG_ON(IS_ERR(adapter->device.dev.parent) ||
	       ib_register_device(&adapter->device, name, NULL));

	mutex_lock(&slots_lock);
	slot->adapter = adapter;
	tell_changes(slot, &earlier);
	mutex_unlock(&slots_lock);
}

static void unplug(struct slot *slot)
{
	struct adapter *adapter = slot->adapter;
	struct device *parent = adapter->device.dev.parent;

	mutex_lock(&slots_lock);
	slot->adapter = NULL;
	mutex_unlock(&slots_lock);
	ib_unregister_device(&adapter->device);
	ib_dealloc_device(&adapter->device);
	root_device_unregister(parent);
}

static void plug_or_unplug(struct work_struct *work)
{
	struct slot *slot = container_of(work, struct slot, plugging);

	if (slot->adapter)
		unplug(slot);
	else
		plug(slot);
	message_send(message_new(slot - slots, SIM_RAW_STATE, 0, GFP_KERNEL | __GFP_NOFAIL));
}

void adapter_update(unsigned index, const struct sim_raw_state *state)
{
	struct slot *slot = &slots[index];

	mutex_lock(&slots_lock);
	if (state) {
		struct sim_raw_state earlier = slot->state;

		slot->state = *state;
		tell_changes(slot, &earlier);
	}
	if (slot->wanted != !!state) {
		slot->wanted = state;
		queue_work(system_unbound_wq, &slot->plugging);
	}
	mutex_unlock(&slots_lock);
}

void adapters_init(void)
{
	for (struct slot *slot = slots; slot < slots + SLOT_COUNT; slot++)
		INIT_WORK(&slot->plugging, plug_or_unplug);
}

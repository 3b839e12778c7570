// SPDX-License-Identifier: GPL-2.0
/* /dev/simib: the stream of messages to and from the simulator. It has one reader and one writer.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "simib.h"

#define AGENT_PATIENCE (60 * HZ)

struct outgoing {
	struct list_head link;
	size_t sent;
	struct sim_message message;
	u8 payload[];
};

static LIST_HEAD(outbox);
static DEFINE_SPINLOCK(outbox_lock);
static DECLARE_WAIT_QUEUE_HEAD(outbox_filled);

static struct {
	struct sim_message message;
	union {
		struct sim_raw_state state;
		struct {
			struct sim_raw_header header;
			u8 data[SIM_RAW_DATA_MAX];
		} packet;
		u8 bytes[SIM_RAW_SMP_SIZE];
	} payload;
	size_t received;
} incoming;

static DEFINE_MUTEX(agent_lock);
static DECLARE_COMPLETION(agent_done);
static u8 agent_reply[SIM_RAW_SMP_SIZE];
static bool agent_replied;

void *message_new(unsigned slot, enum sim_raw_verb verb, size_t length, gfp_t flags)
{
	struct outgoing *out = kzalloc(struct_size(out, payload, length), flags);

	if (!out)
		return NULL;
	out->message = (struct sim_message){ SIM_PROTOCOL_VERSION, verb, slot, length };
	return out->payload;
}

void message_send(void *payload)
{
	struct outgoing *out = payload - offsetof(struct outgoing, payload);
	unsigned long flags;

	spin_lock_irqsave(&outbox_lock, flags);
	list_add_tail(&out->link, &outbox);
	spin_unlock_irqrestore(&outbox_lock, flags);
	wake_up(&outbox_filled);
}

bool stream_ask_agent(unsigned slot, const void *smp, void *reply)
{
	void *payload =
		message_new(slot, SIM_RAW_LOCAL, SIM_RAW_SMP_SIZE, GFP_KERNEL | __GFP_NOFAIL);

	memcpy(payload, smp, SIM_RAW_SMP_SIZE);
	mutex_lock(&agent_lock);
	reinit_completion(&agent_done);
	message_send(payload);

	bool replied = wait_for_completion_timeout(&agent_done, AGENT_PATIENCE) && agent_replied;

	if (replied)
		memcpy(reply, agent_reply, SIM_RAW_SMP_SIZE);
	mutex_unlock(&agent_lock);
	return replied;
}

static ssize_t stream_read(__always_unused struct file *file, char __user *buffer, size_t room,
			   __always_unused loff_t *position)
{
	size_t done = 0;

	if (wait_event_interruptible(outbox_filled, !list_empty(&outbox)))
		return -ERESTARTSYS;
	while (done < room && !list_empty(&outbox)) {
		struct outgoing *out = list_first_entry(&outbox, struct outgoing, link);
		size_t left = sizeof(out->message) + out->message.length - out->sent;
		size_t count = min(left, room - done);

		if (copy_to_user(buffer + done, (u8 *)&out->message + out->sent, count))
			return -EFAULT;
		done += count;
		out->sent += count;
		if (count == left) {
			spin_lock_irq(&outbox_lock);
			list_del(&out->link);
			spin_unlock_irq(&outbox_lock);
			kfree(out);
		}
	}
	return done;
}

static void take_message(void)
{
	unsigned slot = incoming.message.value, verb = incoming.message.verb;
	size_t length = incoming.message.length;

	if (WARN_ON(slot >= SLOT_COUNT))
		return;
	if (verb == SIM_RAW_STATE) {
		adapter_update(slot, length ? &incoming.payload.state : NULL);
	} else if (verb == SIM_RAW_LOCAL) {
		agent_replied = length;
		memcpy(agent_reply, incoming.payload.bytes, SIM_RAW_SMP_SIZE);
		complete(&agent_done);
	} else if (!WARN_ON(verb != SIM_RAW_PACKET || length < sizeof(struct sim_raw_header))) {
		queues_receive(slot, &incoming.payload.packet.header, incoming.payload.packet.data,
			       length - sizeof(struct sim_raw_header), adapter_pkeys(slot));
	}
}

/* Takes no more than the rest of one header or one payload; the writer comes back with the rest. */
static ssize_t take_bytes(const char __user *buffer, size_t size)
{
	const size_t head = sizeof(incoming.message);
	bool in_header = incoming.received < head;
	size_t count =
		min(size, head + (in_header ? 0 : incoming.message.length) - incoming.received);
	u8 *to = in_header ? (u8 *)&incoming.message + incoming.received
			   : (u8 *)&incoming.payload + (incoming.received - head);

	if (copy_from_user(to, buffer, count))
		return -EFAULT;
	incoming.received += count;
	if (incoming.received < head)
		return count;
	if (WARN_ON(incoming.message.length > sizeof(incoming.payload)))
		return -EINVAL;
	if (incoming.received == head + incoming.message.length) {
		take_message();
		incoming.received = 0;
	}
	return count;
}

static ssize_t stream_write(__always_unused struct file *file, const char __user *buffer,
			    size_t size, __always_unused loff_t *position)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = take_bytes(buffer + done, size - done);

		if (count < 0)
			return count;
		done += count;
	}
	return size;
}

static const struct file_operations stream_operations = { .read = stream_read,
							  .write = stream_write };
static struct miscdevice stream = { MISC_DYNAMIC_MINOR, "simib", &stream_operations };

static bool in_guest;
module_param(in_guest, bool, 0);
MODULE_PARM_DESC(in_guest, "Set by the test guest's init; without it the module does not load");

static int __init simib_init(void)
{
	if (!in_guest)
		return -EPERM;
	adapters_init();
	return misc_register(&stream);
}

module_init(simib_init);
MODULE_DESCRIPTION("InfiniBand adapters on Weft's simulator, for a test guest");
MODULE_LICENSE("GPL");

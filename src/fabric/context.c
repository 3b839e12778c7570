#include "fabric/context.h"

struct listener {
	void (*call)(void *owner, const struct fabric_event *event);
	void *owner;
};

struct column {
	enum column_scope scope;
	void *pointer; /* to the owner's pointer to the items */
	char *items;
	size_t item_size;
	uint32_t room;
};

static void clear_column(void *column)
{
	g_free(((struct column *)column)->items);
}

void context_init(struct context *context, struct log *log, uint64_t own_guid, uint64_t now_us)
{
	*context = (struct context){
		.fabric = fabric_new(),
		.findings = findings_new(log),
		.log = log,
		.own_guid = own_guid,
		.now_us = now_us,
		.listeners = g_array_new(FALSE, FALSE, sizeof(struct listener)),
		.columns = g_array_new(FALSE, FALSE, sizeof(struct column)),
	};
	g_array_set_clear_func(context->columns, clear_column);
}

void context_clear(struct context *context)
{
	g_array_unref(context->columns);
	g_array_unref(context->listeners);
	findings_free(context->findings);
	fabric_free(context->fabric);
}

void context_listen(struct context *context,
		    void (*listener)(void *owner, const struct fabric_event *event), void *owner)
{
	g_array_append_vals(context->listeners, &(struct listener){ listener, owner }, 1);
}

void emit_event(struct context *context, const struct fabric_event *event)
{
	for (guint i = 0; i < context->listeners->len; i++) {
		struct listener listener = g_array_index(context->listeners, struct listener, i);

		listener.call(listener.owner, event);
	}
}

void emit(struct context *context, enum event_kind kind, const void *detail)
{
	emit_event(context, &(struct fabric_event){ kind, NO_INDEX, NO_INDEX, NO_INDEX, detail });
}

void emit_node(struct context *context, enum event_kind kind, uint32_t node)
{
	emit_event(context, &(struct fabric_event){ kind, node, NO_INDEX, NO_INDEX });
}

void emit_port(struct context *context, enum event_kind kind, uint32_t port)
{
	const struct fabric_port *observed = &context->fabric->ports[port];

	emit_event(context, &(struct fabric_event){ kind, observed->node, port, observed->peer });
}

void emit_endpoint(struct context *context, enum event_kind kind, uint32_t endpoint)
{
	uint32_t port = fabric_port_of(context->fabric, endpoint);
	const struct fabric_port *observed = &context->fabric->ports[port];

	emit_event(context, &(struct fabric_event){ kind, observed->node, port, observed->peer,
						    NULL, endpoint });
}

void context_add_column(struct context *context, enum column_scope scope, void *pointer,
			size_t item_size)
{
	g_array_append_vals(context->columns, &(struct column){ scope, pointer, NULL, item_size },
			    1);
	context_grow_columns(context);
}

void context_grow_columns(struct context *context)
{
	const struct fabric *fabric = context->fabric;
	const uint32_t rooms[] = { fabric->node_room, fabric->port_room, fabric->switch_room,
				   fabric->endpoint_room };

	for (guint i = 0; i < context->columns->len; i++) {
		struct column *column = &g_array_index(context->columns, struct column, i);
		uint32_t room = rooms[column->scope];

		if (room <= column->room)
			continue;
		column->items = g_realloc_n(column->items, room, column->item_size);
		memset(column->items + column->room * column->item_size, 0,
		       (room - column->room) * column->item_size);
		column->room = room;
		memcpy(column->pointer, &column->items, sizeof(column->items));
	}
}

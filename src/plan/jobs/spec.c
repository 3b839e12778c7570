#include "plan/jobs/spec.h"

#include "base/error.h"
#include "base/guid_map.h"
#include "base/hostlist.h"
#include "fabric/machines.h"
#include "fabric/names.h"
#include "plan/jobs/pattern.h"

/* Each port of an adapter is a rail of its own. */
enum { RAILS_PER_ADAPTER = 4, JOB_FLOWS_MAX = 2 * FLOWS_MAX };

struct resolver {
	const struct fabric *fabric;
	struct machines *machines; /* made when needed */
	struct job_spec *spec;
	GHashTable *index_of_guid; /* in the traffic's ports */
	GPtrArray *rank_names;
};

struct job_spec *job_spec_new(const char *name)
{
	struct job_spec *spec = g_atomic_rc_box_new0(struct job_spec);

	spec->name = g_strdup(name);
	spec->traffic = job_traffic_new();
	return spec;
}

struct job_spec *job_spec_ref(const struct job_spec *spec)
{
	return g_atomic_rc_box_acquire((struct job_spec *)spec);
}

static void spec_clear(void *data)
{
	struct job_spec *spec = data;

	g_free(spec->name);
	g_free(spec->hosts);
	g_free(spec->pattern);
	job_traffic_unref(spec->traffic);
}

void job_spec_unref(struct job_spec *spec)
{
	if (spec)
		g_atomic_rc_box_release_full(spec, spec_clear);
}

bool job_name_check(const char *name, GError **error)
{
	size_t length = strspn(name, HOST_NAME_CHARACTERS "+:@");

	return (length && length <= JOB_NAME_MAX && !name[length]) ||
	       error_set_code(error, ERROR_USAGE,
			      "a job's name is 1 to %d letters, digits or signs of -_.+:@",
			      JOB_NAME_MAX);
}

uint32_t job_spec_member_count(const struct job_spec *spec)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < spec->traffic->ports->len; i++)
		count += job_traffic_port(spec->traffic, i)->member;
	return count;
}

static unsigned rail_of(struct resolver *resolver, uint32_t node)
{
	if (!resolver->machines)
		resolver->machines = machines_new(resolver->fabric);

	const struct machine_adapter *adapter = machines_adapter(resolver->machines, node);

	return adapter ? MIN(adapter->rail, UINT16_MAX / RAILS_PER_ADAPTER) * RAILS_PER_ADAPTER : 0;
}

/* Appends the ports of an adapter that have a cable, or else the one that last had. */
static void list_adapter(const struct fabric *fabric, const struct target *target, unsigned rail,
			 GArray *ports)
{
	const struct fabric_node *node = &fabric->nodes[target->node];
	uint32_t best = names_port(fabric, target);

	for (unsigned number = 1, count = 0;
	     number <= node->info.port_count && count < RAILS_PER_ADAPTER; number++) {
		uint32_t port = node->first_port + number;
		bool cabled = target->port == NO_INDEX && fabric->ports[port].peer != NO_INDEX;
		struct job_port added = { fabric_endpoint_at(fabric, port)->guid,
					  .rail = rail + count };

		if ((port == best || cabled) && added.guid) {
			g_array_append_val(ports, added);
			count++;
		}
	}
}

/* An adapter that is named on its own is a rank with one rail. */
static bool is_machine(const struct fabric *fabric, const char *name, const GArray *targets)
{
	const struct fabric_node *node =
		&fabric->nodes[g_array_index(targets, struct target, 0).node];
	size_t length = machine_name_length(node);

	return targets->len > 1 || (length == strlen(name) && node->name[length] &&
				    g_ascii_strncasecmp(node->name, name, length) == 0);
}

/* The ports (struct job_port) that one name stands for. */
static GArray *ports_of(struct resolver *resolver, const char *name, const GArray *targets,
			GError **error)
{
	GArray *ports = g_array_new(false, false, sizeof(struct job_port));

	for (unsigned i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);

		if (resolver->fabric->nodes[target->node].sw == NO_INDEX)
			list_adapter(resolver->fabric, target,
				     is_machine(resolver->fabric, name, targets)
					     ? rail_of(resolver, target->node)
					     : 0,
				     ports);
	}
	if (ports->len)
		return ports;
	g_array_unref(ports);
	error_set_code(error, ERROR_USAGE, "'%s' is no host", name);
	return NULL;
}

/* For each name, its ports. */
static GPtrArray *find_ports(struct resolver *resolver, const GPtrArray *names, unsigned *failed,
			     GError **error)
{
	g_autoptr(GPtrArray) targets =
		names_find_each(resolver->fabric, names, NAMING_STRICT, failed, error);
	g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	for (unsigned i = 0; targets && i < names->len; i++) {
		GArray *ports = ports_of(resolver, names->pdata[i], targets->pdata[i], error);

		*failed = i;
		if (!ports)
			return NULL;
		g_ptr_array_add(lists, ports);
	}
	return targets ? g_steal_pointer(&lists) : NULL;
}

/* Adds the ports that the job lacks, as the next rank if they are members. Returns how many. */
static unsigned add_ports(struct resolver *resolver, const char *name, const GArray *ports,
			  bool members)
{
	struct job_spec *spec = resolver->spec;
	unsigned before = spec->traffic->ports->len;

	for (unsigned i = 0; i < ports->len; i++) {
		struct job_port port = g_array_index(ports, struct job_port, i);

		if (guid_map_get(resolver->index_of_guid, port.guid) != NO_INDEX)
			continue;
		port.member = members;
		port.rank = members ? spec->rank_count : 0;
		guid_map_set(resolver->index_of_guid, port.guid, spec->traffic->ports->len);
		g_array_append_val(spec->traffic->ports, port);
	}
	if (members && spec->traffic->ports->len > before) {
		g_ptr_array_add(resolver->rank_names, g_strdup(name));
		spec->rank_count++;
	}
	return spec->traffic->ports->len - before;
}

static bool add_hosts(struct resolver *resolver, const char *const *words, GError **error)
{
	g_autofree char *list = g_strjoinv(",", (char **)words);
	g_autoptr(GPtrArray) names = hostlist_expand(list, error);
	g_autoptr(GPtrArray) lists =
		names ? find_ports(resolver, names, &(unsigned){ 0 }, error) : NULL;

	for (unsigned i = 0; lists && i < lists->len; i++) {
		const GArray *ports = lists->pdata[i];

		if (add_ports(resolver, names->pdata[i], ports, true) < ports->len)
			return error_set_code(error, ERROR_USAGE, "'%s' is in the host list twice",
					      (const char *)names->pdata[i]);
	}
	return lists;
}

static uint32_t index_at(const struct resolver *resolver, const GArray *ports, unsigned place)
{
	return guid_map_get(resolver->index_of_guid,
			    g_array_index(ports, struct job_port, place % ports->len).guid);
}

/* Machines talk rail by rail. One with fewer adapters uses them in turn. */
static bool add_flows(struct resolver *resolver, const struct flows_file *file, GError **error)
{
	GArray *flows = resolver->spec->traffic->flows;
	bool members = !resolver->spec->rank_count;
	unsigned failed = 0;
	g_autoptr(GPtrArray) lists = find_ports(resolver, file->names, &failed, error);

	if (!lists) {
		g_prefix_error(error, "%s:%u: ", file->file,
			       g_array_index(file->lines, uint32_t, failed));
		return false;
	}
	for (unsigned i = 0; i < lists->len; i++)
		add_ports(resolver, file->names->pdata[i], lists->pdata[i], members);
	for (unsigned i = 0; i < file->flows->len && flows->len <= JOB_FLOWS_MAX; i++) {
		const struct named_flow *named = &g_array_index(file->flows, struct named_flow, i);
		const GArray *from = lists->pdata[named->source], *to = lists->pdata[named->target];

		for (unsigned k = 0; k < MAX(from->len, to->len); k++) {
			struct job_flow flow = { index_at(resolver, from, k),
						 index_at(resolver, to, k), named->weight };

			g_array_append_val(flows, flow);
		}
	}
	resolver->spec->own_flows = flows->len;
	return flows->len <= JOB_FLOWS_MAX ||
	       error_set_code(error, ERROR_USAGE, "%s makes more than %d flows between adapters",
			      file->file, JOB_FLOWS_MAX);
}

/* A tenant's adapters are ranks of their own on one rail, since any may talk to any other. */
static void add_tenant(struct resolver *resolver, const GArray *tenant_ports)
{
	g_autoptr(GArray) ports =
		g_array_set_size(g_array_new(false, true, sizeof(struct job_port)), 1);

	resolver->spec->traffic->keeps_apart = true;
	for (unsigned i = 0; i < tenant_ports->len; i++) {
		uint32_t port = g_array_index(tenant_ports, uint32_t, i);

		g_array_index(ports, struct job_port, 0).guid =
			fabric_endpoint_at(resolver->fabric, port)->guid;
		add_ports(resolver, fabric_node_of(resolver->fabric, port)->name, ports, true);
	}
}

static bool fill(struct resolver *resolver, const struct job_order *order, GError **error)
{
	struct job_spec *spec = resolver->spec;

	if (order->tenant_ports)
		add_tenant(resolver, order->tenant_ports);
	if ((order->hosts && !add_hosts(resolver, order->hosts, error)) ||
	    (order->flows && !add_flows(resolver, order->flows, error)))
		return false;
	if (!spec->rank_count || spec->traffic->ports->len > JOB_PORTS_MAX)
		return error_set_code(error, ERROR_USAGE, "a job needs 1 to %d adapters",
				      JOB_PORTS_MAX);
	spec->hosts = hostlist_compress(resolver->rank_names);
	spec->pattern = g_strdup(order->pattern || order->flows ? order->pattern : PATTERN_DEFAULT);
	spec->started_us = order->wall_us;
	return !spec->pattern ||
	       pattern_apply(spec->pattern, spec->rank_count, spec->traffic, error);
}

struct job_spec *job_spec_resolve(const struct fabric *fabric, const struct job_order *order,
				  GError **error)
{
	g_autoptr(GHashTable) index_of_guid = guid_map_new();
	g_autoptr(GPtrArray) rank_names = g_ptr_array_new_with_free_func(g_free);
	struct resolver resolver = { fabric, NULL, job_spec_new(order->name), index_of_guid,
				     rank_names };

	if (!job_name_check(order->name, error) || !fill(&resolver, order, error))
		g_clear_pointer(&resolver.spec, job_spec_unref);
	g_clear_pointer(&resolver.machines, machines_free);
	return resolver.spec;
}

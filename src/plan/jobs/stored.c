#include "plan/jobs/stored.h"

#include "base/guid_map.h"
#include "plan/jobs/pattern.h"

#include <jansson.h>

/* A port is its GUID, rank and rail, and whether it is a member, lowest byte first. */
enum { FORMAT_VERSION = 1, PORT_BYTES = 13, PART_BYTES = DOCUMENT_VALUE_MAX / 2, PARTS_MAX = 128 };

struct loader {
	const struct documents *documents;
	GHashTable *known; /* by name */
	GPtrArray *specs;
};

static char *encode_ports(const struct job_traffic *traffic)
{
	g_autofree uint8_t *bytes = g_malloc((size_t)traffic->ports->len * PORT_BYTES + 1);

	for (uint32_t i = 0; i < traffic->ports->len; i++) {
		const struct job_port *port = job_traffic_port(traffic, i);
		uint64_t words[] = { GUINT64_TO_LE(port->guid),
				     GUINT64_TO_LE((uint64_t)port->member << 32 |
						   (uint32_t)port->rail << 16 | port->rank) };

		memcpy(bytes + (size_t)i * PORT_BYTES, words, PORT_BYTES);
	}
	return g_base64_encode(bytes, (size_t)traffic->ports->len * PORT_BYTES);
}

static bool decode_ports(const char *word, struct job_spec *spec)
{
	g_autoptr(GHashTable) seen = guid_map_new();
	size_t length;
	g_autofree uint8_t *bytes = g_base64_decode(word, &length);

	for (size_t at = 0; at + PORT_BYTES <= length; at += PORT_BYTES) {
		uint64_t words[2] = { 0 };

		memcpy(words, bytes + at, PORT_BYTES);

		uint64_t rest = GUINT64_FROM_LE(words[1]);
		struct job_port port = { GUINT64_FROM_LE(words[0]), rest, rest >> 16, rest >> 32 };

		if (guid_map_get(seen, port.guid) != NO_INDEX)
			return false;
		guid_map_set(seen, port.guid, 0);
		g_array_append_val(spec->traffic->ports, port);
		spec->rank_count = MAX(spec->rank_count, port.member ? port.rank + 1U : 0);
	}
	return spec->rank_count && length % PORT_BYTES == 0 &&
	       spec->traffic->ports->len <= JOB_PORTS_MAX;
}

static char *encode_flows(const struct job_spec *spec)
{
	g_autofree struct named_flow *flows = g_new(struct named_flow, spec->own_flows + 1);

	for (uint32_t i = 0; i < spec->own_flows; i++) {
		const struct job_flow *flow =
			&g_array_index(spec->traffic->flows, struct job_flow, i);

		flows[i] = (struct named_flow){ flow->source, flow->target, flow->weight };
	}
	return flows_encode(flows, spec->own_flows);
}

static bool decode_flows(const char *word, struct job_spec *spec)
{
	g_autoptr(GArray) flows = g_array_new(false, false, sizeof(struct named_flow));
	bool decoded = flows_decode(word, spec->traffic->ports->len, flows);

	for (; spec->own_flows < flows->len; spec->own_flows++) {
		const struct named_flow *flow =
			&g_array_index(flows, struct named_flow, spec->own_flows);

		g_array_append_vals(spec->traffic->flows,
				    &(struct job_flow){ flow->source, flow->target, flow->weight },
				    1);
	}
	return decoded;
}

/* The time in a part's key keeps it from being taken for a part of another job of that name. */
static char *part_key(const struct job_spec *spec, unsigned part)
{
	return g_strdup_printf("%s/%" PRId64 "/%u", spec->name, spec->started_us, part);
}

void jobs_store(struct documents *documents, const struct job_spec *spec)
{
	g_autofree char *ports = encode_ports(spec->traffic), *flows = encode_flows(spec);
	g_autofree char *hosts = g_base64_encode((const guchar *)spec->hosts, strlen(spec->hosts));
	g_autofree char *body = g_strjoin(",", hosts, ports, flows, NULL);
	size_t length = strlen(body);
	unsigned parts = length <= PART_BYTES ? 0 : (length + PART_BYTES - 1) / PART_BYTES;

	for (unsigned part = 0; part < parts; part++) {
		g_autofree char *key = part_key(spec, part);
		g_autofree char *text = g_strndup(body + (size_t)part * PART_BYTES, PART_BYTES);

		documents_put(documents, JOBS_DOCUMENT, key, text);
	}

	json_auto_t *head =
		json_pack("{si sI ss* sb si ss}", "version", FORMAT_VERSION, "started_us",
			  (json_int_t)spec->started_us, "pattern", spec->pattern, "tenant",
			  spec->traffic->keeps_apart, "parts", parts, "body", parts ? "" : body);
	g_autofree char *text = json_dumps(head, JSON_COMPACT);

	documents_put(documents, JOBS_DOCUMENT, spec->name, text);
}

void jobs_erase(struct documents *documents, const struct job_spec *spec)
{
	g_autofree char *prefix = g_strconcat(spec->name, "/", NULL);

	documents_remove(documents, JOBS_DOCUMENT, spec->name);
	documents_remove_all(documents, JOBS_DOCUMENT, prefix);
}

static bool read_body(const struct loader *loader, const char *start, unsigned parts,
		      struct job_spec *spec)
{
	g_autoptr(GString) body = g_string_new(start);

	for (unsigned part = 0; part < parts; part++) {
		g_autofree char *key = part_key(spec, part);
		const char *text = documents_get(loader->documents, JOBS_DOCUMENT, key);

		if (!text || parts > PARTS_MAX)
			return false;
		g_string_append(body, text);
	}

	g_auto(GStrv) words = g_strsplit(body->str, ",", 3);
	size_t length;

	if (g_strv_length(words) != 3)
		return false;

	g_autofree char *hosts = (char *)g_base64_decode(words[0], &length);

	spec->hosts = g_utf8_make_valid(hosts, (gssize)length);
	return decode_ports(words[1], spec) && decode_flows(words[2], spec);
}

static void load_entry(void *context, const char *key, const char *value,
		       G_GNUC_UNUSED uint64_t time_us)
{
	struct loader *loader = context;
	json_auto_t *head = job_name_check(key, NULL) ? json_loads(value, 0, NULL) : NULL;
	const struct job_spec *known = g_hash_table_lookup(loader->known, key);
	const char *pattern = NULL, *body;
	json_int_t started_us;
	int version, tenant, parts;

	if (!head ||
	    json_unpack(head, "{si sI s?s sb si ss}", "version", &version, "started_us",
			&started_us, "pattern", &pattern, "tenant", &tenant, "parts", &parts,
			"body", &body) != 0 ||
	    version != FORMAT_VERSION)
		return;
	if (known && known->started_us == started_us) {
		g_ptr_array_add(loader->specs, job_spec_ref(known));
		return;
	}

	struct job_spec *spec = job_spec_new(key);

	spec->started_us = started_us;
	spec->pattern = g_strdup(pattern);
	spec->traffic->keeps_apart = tenant;
	if (read_body(loader, body, parts, spec) &&
	    (!pattern || pattern_apply(pattern, spec->rank_count, spec->traffic, NULL)))
		g_ptr_array_add(loader->specs, spec);
	else
		job_spec_unref(spec);
}

static int by_start(const void *a, const void *b)
{
	const struct job_spec *left = *(struct job_spec *const *)a,
			      *right = *(struct job_spec *const *)b;

	return (left->started_us > right->started_us) - (left->started_us < right->started_us);
}

struct job_set *jobs_load(const struct documents *documents, const struct job_set *known,
			  GPtrArray *beaten)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func((GDestroyNotify)job_spec_unref);

	for (unsigned i = 0; i < known->specs->len; i++)
		g_hash_table_insert(by_name, job_set_at(known, i)->name, known->specs->pdata[i]);
	documents_visit(documents, JOBS_DOCUMENT, load_entry,
			&(struct loader){ documents, by_name, specs });
	g_ptr_array_sort(specs, by_start);

	struct job_set *set = job_set_of(specs);

	for (unsigned i = 0, kept = 0; i < specs->len; i++) {
		if (kept < set->specs->len && set->specs->pdata[kept] == specs->pdata[i])
			kept++;
		else
			g_ptr_array_add(beaten, job_spec_ref(specs->pdata[i]));
	}
	return set;
}

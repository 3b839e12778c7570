#include "control/operator/describe.h"

#include <math.h>
#include <time.h>

#include "base/text.h"

enum link_state port_state(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *self = &fabric->ports[port];

	return self->known ? CLAMP(self->info.state, LINK_DOWN, LINK_ACTIVE) : LINK_DOWN;
}

uint32_t port_far_end(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_port *self = &fabric->ports[port];

	if (self->peer != NO_INDEX || self->former_peer == NO_INDEX)
		return self->peer;
	return fabric->ports[self->former_peer].former_peer == port ? self->former_peer : NO_INDEX;
}

static bool has_free_place(const struct fabric *fabric, const struct fabric_node *node)
{
	for (unsigned number = 1; number <= node->info.port_count; number++) {
		uint32_t far = port_far_end(fabric, node->first_port + number);

		if (far != NO_INDEX &&
		    node_kind(fabric_node_of(fabric, far)) != ENDPOINT_AGGREGATION)
			return true;
	}
	return false;
}

bool node_is_replaced(const struct fabric *fabric, uint32_t index)
{
	const struct fabric_node *node = &fabric->nodes[index];

	if (node->present)
		return false;

	uint32_t holder = port_far_end(fabric, node->first_port + 1);

	/* An aggregation node goes with its switch. */
	if (node_kind(node) == ENDPOINT_AGGREGATION && holder != NO_INDEX)
		node = fabric_node_of(fabric, holder);
	return !has_free_place(fabric, node);
}

enum endpoint_kind node_kind(const struct fabric_node *node)
{
	char description[sizeof(node->description) + 1] = { 0 };

	if (node->info.type != NODE_ADAPTER)
		return node->info.type == NODE_SWITCH ? ENDPOINT_SWITCH : ENDPOINT_ROUTER;
	memcpy(description, node->description, sizeof(node->description));
	return graph_adapter_kind(node->info.device_id, description);
}

const char *node_given_name(const char *name, size_t *length)
{
	bool managed = g_str_has_prefix(name, "MF0;");

	name += managed ? strlen("MF0;") : 0;
	*length = strcspn(name, managed ? ":" : "");
	return name;
}

const char *node_kind_name(const struct fabric_node *node)
{
	static const char *const names[] = {
		[ENDPOINT_HOST] = "host",
		[ENDPOINT_ROUTER] = "router",
		[ENDPOINT_AGGREGATION] = "aggregation",
		[ENDPOINT_SWITCH] = "switch",
	};

	return names[node_kind(node)];
}

const char *link_state_name(enum link_state state)
{
	static const char *const names[] = { "down", "down", "init", "armed", "active" };

	return names[state];
}

json_t *describe_guid(uint64_t guid)
{
	return json_sprintf(GUID_FORMAT, guid);
}

json_t *describe_pkey(uint16_t pkey)
{
	return json_sprintf("0x%04x", pkey);
}

json_t *describe_time(int64_t wall_us)
{
	time_t seconds = wall_us / G_USEC_PER_SEC;
	char text[32];
	struct tm parts;

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	return json_sprintf("%s.%03dZ", text, (int)(wall_us / 1000 % 1000));
}

json_t *describe_number(double value)
{
	return isfinite(value) ? json_real(round(value * 1e4) / 1e4) : json_null();
}

json_t *describe_port(const struct fabric *fabric, uint32_t port)
{
	if (port == NO_INDEX)
		return json_null();

	const struct fabric_node *node = fabric_node_of(fabric, port);

	return json_pack("{ss so si}", "node", node->name, "guid",
			 describe_guid(node->info.node_guid), "port", fabric->ports[port].number);
}

json_t *describe_speed(const struct fabric *fabric, uint32_t port)
{
	if (port_state(fabric, port) == LINK_DOWN)
		return json_null();
	return json_sprintf("%ux %s", link_width_lanes(fabric->ports[port].info.width_active),
			    link_speed_name(fabric_port_speed(fabric, port)));
}

json_t *describe_finding(const struct fabric *fabric, const struct finding *finding,
			 uint64_t now_us, int64_t wall_offset_us)
{
	return json_pack("{ss ss ss ss so so sI}", "kind", finding->kind->name, "severity",
			 severity_name(finding->kind->severity), "text", finding->text, "remedy",
			 finding->kind->remedy, "port", describe_port(fabric, finding->port),
			 "since", describe_time((int64_t)finding->since_us + wall_offset_us),
			 "age_s", (json_int_t)((now_us - finding->since_us) / SECONDS(1)));
}

json_t *describe_text(const char *raw)
{
	g_autofree char *text = text_printable(raw, strlen(raw));

	return json_string(text);
}

json_t *describe_texts(const GPtrArray *texts)
{
	json_t *array = json_array();

	for (unsigned i = 0; texts && i < texts->len; i++)
		json_array_append_new(array, describe_text(texts->pdata[i]));
	return array;
}

G_GNUC_PRINTF(1, 2) static struct label label_of(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

struct label show_port(const json_t *port)
{
	if (!json_is_object(port))
		return (struct label){ "" };
	if (!member_integer(port, "port"))
		return label_of("%s", member_text(port, "node"));
	return label_of("%s:%" PRId64, member_text(port, "node"), member_integer(port, "port"));
}

struct label show_age(double seconds)
{
	if (seconds < 120)
		return label_of("%.0f s", seconds);
	if (seconds < 2 * 3600)
		return label_of("%.0f min", seconds / 60);
	return seconds < 48 * 3600 ? label_of("%.0f h", seconds / 3600)
				   : label_of("%.0f days", seconds / (24 * 3600));
}

struct label show_bytes_rate(const json_t *rate)
{
	if (!json_is_number(rate))
		return label_of("-");

	static const char *const units[] = { "B", "kB", "MB", "GB" };
	double value = json_number_value(rate);
	unsigned unit = 0;

	for (; value >= 1000 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	return label_of("%.*f %s/s", unit ? 1 : 0, value, units[unit]);
}

enum style show_state_style(const char *state)
{
	static const char *const good[] = { "active", "master", "standby", NULL };
	static const char *const bad[] = { "down", "absent", "error", NULL };

	if (g_strv_contains(good, state))
		return STYLE_GOOD;
	if (strcmp(state, "notice") == 0)
		return STYLE_PLAIN;
	return g_strv_contains(bad, state) ? STYLE_BAD : STYLE_WARNING;
}

void show_findings(const json_t *findings, size_t most, struct output *out)
{
	size_t count = MIN(most, json_array_size(findings));

	for (size_t i = 0; i < count; i++) {
		const json_t *finding = json_array_get(findings, i);
		const char *severity = member_text(finding, "severity");
		const char *remedy = member_text(finding, "remedy");

		output_text(out, show_state_style(severity), "  %-8s", severity);
		output_text(out, STYLE_PLAIN, " %s", member_text(finding, "text"));
		output_text(out, STYLE_FAINT, " (for %s)",
			    show_age(member_number(finding, "age_s")).text);
		output_end_line(out);
		/* A run of findings shares its remedy. */
		if (i + 1 == count ||
		    strcmp(remedy, member_text(json_array_get(findings, i + 1), "remedy")) != 0)
			output_line(out, "           -> %s", remedy);
	}
}

void show_texts(const json_t *texts, const char *prefix, struct output *out)
{
	FOR_ITEMS(text, texts)
		output_line(out, "%s%s", prefix,
			    json_is_string(text) ? json_string_value(text) : "");
}

/* `weft check`: reads every file as weftd would, with no fabric, and says what it understood. */
#include <unistd.h>

#include "cli/check_hardening.h"
#include "cli/cli.h"
#include "config/unknown_keys.h"
#include "config/words.h"
#include "settings/settings.h"
#include "settings/stored.h"
#include "state/storage.h"

enum { LINE_COLUMNS = 96 };
enum { KEYS_IN_USE = 1, KEYS_OFF = 2 };

static json_t *list_files(const struct settings *settings)
{
	static const char *const kinds[POLICY_FILES] = { "partitions", "qos_policy",
							 "prefix_routes", "node_names" };
	const struct policy_source *source = &settings->policy->source;
	json_t *files = json_object();

	if (settings->config->file_found)
		json_object_set_new(files, "config", describe_text(settings->config->config_file));
	for (unsigned file = 0; file < POLICY_FILES; file++)
		if (*source->texts[file])
			json_object_set_new(files, kinds[file], describe_text(source->paths[file]));
	return files;
}

/* Counts the ports that a GUID names, and notes what a keyword gives, under `member`. */
static void note_grants(json_t *by_pkey, const GArray *grants, const char *member)
{
	static const char *const names[] = { NULL, "limited", "full", "both" };

	for (unsigned i = 0; i < grants->len; i++) {
		const struct partition_grant *grant =
			&g_array_index(grants, struct partition_grant, i);
		const char *name = names[grant->membership];
		char pkey[8];

		g_snprintf(pkey, sizeof(pkey), "0x%04x", grant->pkey);

		json_t *partition = json_object_get(by_pkey, pkey);
		json_t *listed = json_object_get(partition, "listed_ports");

		if (member)
			json_object_set_new(partition, member, json_string(name));
		else
			json_object_set_new(listed, name,
					    json_integer(member_integer(listed, name) + 1));
	}
}

static json_t *list_partitions(const struct partitions *partitions)
{
	json_t *list = json_array(), *by_pkey = json_object();

	for (unsigned i = 0; i < partitions->list->len; i++) {
		const struct partition *partition =
			&g_array_index(partitions->list, struct partition, i);
		json_t *pkey = json_sprintf("0x%04x", partition->pkey);
		json_t *item =
			json_pack("{so ss si si sn sn sn sn s{si si si}}", "pkey", pkey, "name",
				  partition->name, "sl", partition->sl, "groups",
				  (int)partition->groups->len, "adapters", "switches", "routers",
				  "self", "listed_ports", "full", 0, "limited", 0, "both", 0);

		json_object_set(by_pkey, json_string_value(pkey), item);
		json_array_append_new(list, item);
	}
	note_grants(by_pkey, partitions->by_type[NODE_ADAPTER], "adapters");
	note_grants(by_pkey, partitions->by_type[NODE_SWITCH], "switches");
	note_grants(by_pkey, partitions->by_type[NODE_ROUTER], "routers");
	note_grants(by_pkey, partitions->by_self, "self");
	note_grants(by_pkey, partitions->by_guid, NULL);
	json_decref(by_pkey);
	return list;
}

static json_t *list_unknown_keys(const struct config *config, unsigned wanted)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < config->unknown_keys->len; i++) {
		const struct unknown_key *key =
			&g_array_index(config->unknown_keys, struct unknown_key, i);

		if (key->name && (wanted & (key->in_use ? KEYS_IN_USE : KEYS_OFF)))
			json_array_append_new(list, json_string(key->name));
	}
	return list;
}

static json_t *describe(const struct settings *settings, const GPtrArray *notices)
{
	g_autoptr(GPtrArray) changed = g_ptr_array_new_with_free_func(g_free);
	struct config *defaults = config_new();

	config_describe_changes(defaults, settings->config, changed);
	config_free(defaults);
	return json_pack("{so so so so so so so so}", "files", list_files(settings), "changed_keys",
			 describe_texts(changed), "unknown_keys",
			 list_unknown_keys(settings->config, KEYS_IN_USE | KEYS_OFF),
			 "unknown_keys_in_use", list_unknown_keys(settings->config, KEYS_IN_USE),
			 "unknown_keys_off", list_unknown_keys(settings->config, KEYS_OFF),
			 "partitions", list_partitions(settings->policy->partitions), "notices",
			 describe_texts(notices), "warnings", describe_texts(settings->warnings));
}

static void render_grants(const json_t *partitions, struct output *out)
{
	static const char *const keywords[] = { "adapters", "switches", "routers", "self" };
	struct table *table =
		table_new("P_KEY|PARTITION|ADAPTERS|SWITCHES|ROUTERS|SELF|LISTED PORTS|SL|GROUPS");

	for (size_t i = 0; i < json_array_size(partitions); i++) {
		const json_t *partition = json_array_get(partitions, i);
		const json_t *listed = json_object_get(partition, "listed_ports");

		table_members(table, partition, "pkey|name");
		for (unsigned k = 0; k < G_N_ELEMENTS(keywords); k++) {
			const char *membership = member_text(partition, keywords[k]);

			table_cell(table, STYLE_PLAIN, "%s", *membership ? membership : "-");
		}
		table_cell(table, STYLE_PLAIN, "%" PRId64 " full, %" PRId64 " limited",
			   member_integer(listed, "full") + member_integer(listed, "both"),
			   member_integer(listed, "limited"));
		table_members(table, partition, "sl|groups");
		table_end_row(table);
	}
	table_finish(table, out);
	output_end_line(out);
}

/* With `wrap`, as many to a line as fit. */
static void render_list(const json_t *list, const char *heading, enum style style, bool wrap,
			struct output *out)
{
	size_t column = LINE_COLUMNS;

	if (!json_array_size(list))
		return;
	output_text(out, style, "%s", heading);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (!wrap || column + strlen(text) >= LINE_COLUMNS) {
			output_end_line(out);
			column = 0;
		}
		output_text(out, STYLE_PLAIN, "  %s", text);
		column += strlen(text) + 2;
	}
	output_end_line(out);
	output_end_line(out);
}

static void render_check(const json_t *result, struct output *out)
{
	json_t *files = json_object_get(result, "files"), *path;
	const char *kind;

	render_list(json_object_get(result, "changed_keys"), "Changed from the defaults",
		    STYLE_HEADING, false, out);
	render_list(json_object_get(result, "unknown_keys_in_use"),
		    "Unknown keys that are in use, and have no effect", STYLE_HEADING, true, out);
	render_list(json_object_get(result, "unknown_keys_off"), "Unknown keys that are off",
		    STYLE_HEADING, true, out);
	render_grants(json_object_get(result, "partitions"), out);
	render_list(json_object_get(result, "notices"), "Notices", STYLE_HEADING, false, out);
	render_list(json_object_get(result, "warnings"), "Warnings", STYLE_WARNING, false, out);
	json_object_foreach(files, kind, path) {
		output_text(out, STYLE_GOOD, "OK");
		output_line(out, "  %s", json_string_value(path));
	}
	if (!json_object_size(files))
		output_line(out, "There is no file to check; weftd would run with its defaults.");
}

/* The cache tells whether a file had rules, but only to a user who may read it. */
static struct storage *open_readable_cache(const struct config *config)
{
	struct storage *storage = storage_open_folder(config->cache_dir, config->guid, true, NULL);
	g_autofree char *stored = storage ? storage->read(storage, STORED_POLICY_FILE, NULL) : NULL;

	if (!stored)
		g_clear_pointer(&storage, storage_free);
	return storage;
}

/* What weftd would get by with, but is a fault in the files all the same. */
static bool check_strictly(const struct settings *settings, GError **error)
{
	const struct policy *policy = settings->policy;

	if (settings->fallback)
		return error_set(error, "%s", settings->fallback);

	struct qos_policy *qos =
		qos_policy_parse(policy->source.paths[POLICY_QOS], policy->source.texts[POLICY_QOS],
				 policy->partitions, NULL, error);
	bool valid = qos != NULL;

	qos_policy_free(qos);
	return valid;
}

static int check_files(const struct cli *cli, struct config *config, bool hardening,
		       GPtrArray *notices)
{
	g_autoptr(GError) error = NULL;
	struct storage *storage = open_readable_cache(config);

	config->dry_run = true;

	struct settings *settings = settings_load(config, storage, notices, &error);
	int status = OUTCOME_OK;

	if (!settings || !check_strictly(settings, &error)) {
		status = cli_fail(cli, OUTCOME_FAILED, "%s", error->message);
	} else if (hardening) {
		status = check_hardening(cli, settings);
	} else {
		json_t *result = describe(settings, notices);

		cli_print(cli, result, render_check);
		json_decref(result);
	}
	settings_unref(settings);
	storage_free(storage);
	return status;
}

static int run_check(const struct cli *cli, int argc, char **argv)
{
	g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;

	if (argc > 1 && argv[1][0] != '-')
		return cli_fail(
			cli, OUTCOME_USAGE,
			"say what kind of file it is: -F (config), -P (partitions) or -Y (QoS)");

	g_autoptr(GPtrArray) flags = g_ptr_array_new();

	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "--hardening") != 0)
			g_ptr_array_add(flags, argv[i]);

	bool hardening = (int)flags->len < argc - 1;

	g_ptr_array_add(flags, NULL);

	struct config *config = config_load((char **)flags->pdata, environ, notices, &error);

	if (g_error_matches(error, CONFIG_USAGE_ERROR, 0))
		return cli_fail(cli, OUTCOME_USAGE, "%s", error->message);
	if (!config)
		return cli_fail(cli, OUTCOME_FAILED, "%s", error->message);
	return check_files(cli, config, hardening, notices);
}

const struct local_command local_check = {
	.about = {
		.name = "check",
		.summary = "Validate the config, partition, QoS and routing files, with no fabric",
		.details = "Takes weftd's options, and reads the files that weftd would read with them:\n"
			   "  -F FILE  the config file\n"
			   "  -P FILE  the partitions\n"
			   "  -Y FILE  the QoS policy\n"
			   "Shows what it understood, and writes nothing. Exits with 1 if a file is\n"
			   "broken, or had rules when weftd last ran and has none now.\n"
			   "With --hardening it lists instead what a tenant with root on its host could\n"
			   "still do, with the lines that close each gap, and exits with 1 if there is one.",
		.example = "check -P partitions.conf.new",
	},
	.run_words = run_check,
};

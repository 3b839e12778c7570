#include "settings/settings.h"

#include "config/words.h"
#include "settings/routing.h"
#include "settings/stored.h"
#include "settings/warnings.h"
#include "state/storage.h"
#include "state/tenant_store.h"

enum { POLICY_BYTES_MAX = 32 << 20 };

#define HOW_TO_OPEN                                                            \
	"To open the fabric to all ports on purpose, make the partition file " \
	"say: " PARTITIONS_OPEN_RULE

#define AUTO_SOURCE __attribute__((cleanup(policy_source_clear))) struct policy_source

static const char *policy_path(const struct config *config, enum policy_file file)
{
	const char *const paths[POLICY_FILES] = { config->partition_config_file,
						  config->qos_policy_file,
						  config->prefix_routes_file,
						  config->node_name_map_name };

	return paths[file];
}

/* Fills the file's place in `source` whatever happens: a file that cannot be read is empty. */
static bool read_file(const struct config *config, enum policy_file file,
		      struct policy_source *source, GError **error)
{
	const char *path = policy_path(config, file);
	char *text = path ? text_read_file(path, POLICY_BYTES_MAX, error) : NULL;

	source->paths[file] = g_strdup(path ? path : "(null)");
	source->texts[file] = text ? text : g_strdup("");
	return text || !path;
}

static bool read_source(const struct config *config, struct policy_source *source,
			GPtrArray *notices, GError **error)
{
	bool read_all = true;

	source->qos = config->qos;
	for (unsigned file = 0; file < POLICY_FILES; file++) {
		g_autoptr(GError) cause = NULL;

		if (read_file(config, file, source, &cause))
			continue;

		bool absent = g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT);

		if (file == POLICY_NAMES)
			notices_add(notices, "%s; nodes keep their descriptions", cause->message);
		else if (read_all && !absent && (file != POLICY_QOS || config->qos))
			read_all = error_set(error, "%s", cause->message);
	}
	return read_all;
}

static bool lost_rules(const struct policy_source *last, const struct policy_source *source,
		       enum policy_file file)
{
	return last && policy_text_has_rules(last->texts[file]) &&
	       !policy_text_has_rules(source->texts[file]);
}

static const char *how_it_is_empty(const char *path)
{
	return g_file_test(path, G_FILE_TEST_EXISTS) ? "holds no rule" : "does not exist";
}

/* A file that had rules in `last`, which may be NULL, must still have some. */
static bool check_not_lost(const struct config *config, const struct policy_source *last,
			   const struct policy_source *source, GError **error)
{
	const char *partitions = source->paths[POLICY_PARTITIONS], *qos = source->paths[POLICY_QOS];

	if (lost_rules(last, source, POLICY_PARTITIONS)) {
		const char *former = last->paths[POLICY_PARTITIONS];

		return error_set(error, "%s %s, but %s had rules before", partitions,
				 how_it_is_empty(partitions),
				 strcmp(former, partitions) ? former : "it");
	}
	if (config->qos && config->qos_policy_file && last && last->qos &&
	    lost_rules(last, source, POLICY_QOS))
		return error_set(error,
				 "%s %s, but the last good policy had QoS rules; to drop them on "
				 "purpose, set qos_policy_file (null)",
				 qos, how_it_is_empty(qos));
	return true;
}

/* Notices about files that are then refused would only mislead, so they are held back. */
static struct policy *read_policy(const struct config *config, const struct policy_source *last,
				  struct policy_source *source, GPtrArray *notices, GError **error)
{
	if (!read_source(config, source, notices, error) ||
	    !check_not_lost(config, last, source, error))
		return NULL;

	GPtrArray *held = g_ptr_array_new_with_free_func(g_free);
	struct policy *policy = policy_parse(source, held, error);

	if (policy && notices)
		g_ptr_array_extend_and_steal(notices, held);
	else
		g_ptr_array_unref(held);
	return policy;
}

static bool blames_partitions(const GError *cause, const struct policy_source *source)
{
	const char *path = source->paths[POLICY_PARTITIONS];

	return g_str_has_prefix(cause->message, path) && strchr(": ", cause->message[strlen(path)]);
}

static char *refusal(const GError *cause, const struct policy_source *source, const char *outcome)
{
	return g_strdup_printf("%s. %s.%s", cause->message, outcome,
			       blames_partitions(cause, source) ? " " HOW_TO_OPEN : "");
}

/* Takes over the config and the policy, even on failure. */
static struct settings *assemble(struct config *config, struct policy *policy, GPtrArray *notices,
				 GError **error)
{
	struct settings *settings = g_atomic_rc_box_new0(struct settings);
	g_autoptr(GPtrArray) unwanted = g_ptr_array_new_with_free_func(g_free);

	settings->config = config;
	settings->policy = policy;
	settings->tenants = tenants_new();
	settings->warnings = g_ptr_array_new_with_free_func(g_free);
	if (policy)
		settings->routing =
			routing_settings_load(config, notices ? notices : unwanted, error);
	if (!policy || !settings->routing) {
		settings_unref(settings);
		return NULL;
	}
	settings_find_conflicts(config, policy, settings->warnings);
	return settings;
}

/* A full disk must not keep an urgent change of policy from the fabric, so this only warns. */
static void store_policy(struct settings *settings, struct storage *storage, GPtrArray *notices)
{
	if (!storage || settings->config->dry_run)
		return;

	g_autofree char *text = stored_policy_format(&settings->policy->source);
	g_autofree char *stored = storage->read(storage, STORED_POLICY_FILE, NULL);
	g_autoptr(GError) cause = NULL;

	if (g_strcmp0(text, stored) == 0 ||
	    storage->write(storage, STORED_POLICY_FILE, text, true, &cause))
		return;

	settings->unstored = true;
	notices_add(notices,
		    "the policy is in force but could not be stored (%s); "
		    "weftd goes on trying, since a restart with a broken file would not find it",
		    cause->message);
}

/* False with no error if none is stored. */
static bool read_stored(struct storage *storage, struct policy_source *stored, GError **error)
{
	g_autofree char *text = storage ? storage->read(storage, STORED_POLICY_FILE, error) : NULL;

	stored->qos = true;
	return text && stored_policy_parse(text, stored, error);
}

static struct policy *stored_policy(struct policy_source *stored,
				    const struct policy_source *source, const GError *cause)
{
	/* An open fabric is no stand-in for partitions that someone has begun to write. */
	if (blames_partitions(cause, source) &&
	    !policy_text_has_rules(stored->texts[POLICY_PARTITIONS]))
		return NULL;
	stored->qos = source->qos;
	stored->paths[POLICY_NAMES] = g_strdup(source->paths[POLICY_NAMES]);
	stored->texts[POLICY_NAMES] = g_strdup(source->texts[POLICY_NAMES]);
	return policy_parse(stored, NULL, NULL);
}

static struct policy *start_policy(const struct config *config, struct storage *storage,
				   char **fallback, GPtrArray *notices, GError **error)
{
	AUTO_SOURCE stored = { 0 };
	AUTO_SOURCE source = { 0 };
	g_autoptr(GError) damage = NULL;
	g_autoptr(GError) cause = NULL;
	bool has_stored = read_stored(storage, &stored, &damage);
	struct policy *policy =
		read_policy(config, has_stored ? &stored : NULL, &source, notices, &cause);
	const char *path = source.paths[POLICY_PARTITIONS];

	if (policy && damage && !policy->partitions->rule_count) {
		error_set(error, "%s %s, and whether it had rules is unknown: %s. " HOW_TO_OPEN,
			  path, how_it_is_empty(path), damage->message);
		g_clear_pointer(&policy, policy_free);
	} else if (policy && !policy->partitions->rule_count) {
		notices_add(notices, "%s %s: all ports are full members of the default partition",
			    path, how_it_is_empty(path));
	} else if (policy && damage) {
		notices_add(notices, "%s; the policy files take its place", damage->message);
	} else if (!policy) {
		policy = has_stored ? stored_policy(&stored, &source, cause) : NULL;
		if (policy)
			*fallback = refusal(cause, &source,
					    "The last good policy stays in force until the file is "
					    "mended and reloaded");
		else
			g_propagate_error(error, g_steal_pointer(&cause));
	}
	return policy;
}

struct settings *settings_load(struct config *config, struct storage *storage, GPtrArray *notices,
			       GError **error)
{
	g_autofree char *fallback = NULL;
	struct policy *policy = start_policy(config, storage, &fallback, notices, error);
	struct settings *settings = assemble(config, policy, notices, error);

	if (settings && fallback)
		settings->fallback = g_steal_pointer(&fallback);
	else if (settings)
		store_policy(settings, storage, notices);
	return settings;
}

static struct config *reload_config(const struct config *running, GPtrArray *notices,
				    GError **error)
{
	/* What the start said about unknown keys and the like need not be said again. */
	g_autoptr(GPtrArray) said = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) fixed = g_ptr_array_new_with_free_func(g_free);
	struct config *config = config_load(running->arguments, running->environment, said, error);

	if (config && running->file_found && !config->file_found) {
		error_set(error, "%s does not exist any more", config->config_file);
		g_clear_pointer(&config, config_free);
	}
	if (!config)
		return NULL;
	for (unsigned i = 0; i < said->len; i++)
		if (!g_ptr_array_find_with_equal_func(running->notices, said->pdata[i], g_str_equal,
						      NULL))
			notices_add(notices, "%s", (char *)said->pdata[i]);
	config_keep_fixed(config, running, fixed);
	for (unsigned i = 0; i < fixed->len; i++)
		notices_add(notices, "%s changed, but needs a restart to take effect",
			    (char *)fixed->pdata[i]);
	return config;
}

static struct settings *reload(const struct settings *running, struct storage *storage,
			       const char *candidate, GPtrArray *notices, GError **error)
{
	AUTO_SOURCE source = { 0 };
	g_autoptr(GError) cause = NULL;
	struct config *config = reload_config(running->config, notices, error);

	if (!config)
		return NULL;

	char *configured = config->partition_config_file;

	config->partition_config_file = candidate ? (char *)candidate : configured;

	struct policy *policy =
		read_policy(config, &running->policy->source, &source, notices, &cause);

	config->partition_config_file = configured;

	if (!policy) {
		g_autofree char *message =
			refusal(cause, &source, "The last good policy stays in force");

		error_set(error, "%s", message);
	}

	struct settings *settings = assemble(config, policy, notices, error);

	if (!settings)
		return NULL;
	if (!tenant_store_check_policy(running->tenants, policy, error)) {
		settings_unref(settings);
		return NULL;
	}
	tenants_free(settings->tenants);
	settings->tenants = tenants_copy(running->tenants);
	store_policy(settings, storage, notices);
	for (unsigned i = 0; i < settings->warnings->len; i++)
		notices_add(notices, "%s", (char *)settings->warnings->pdata[i]);
	return settings;
}

struct settings *settings_reload(const struct settings *running, struct storage *storage,
				 GPtrArray *notices, GError **error)
{
	return reload(running, storage, NULL, notices, error);
}

struct settings *settings_try(const struct settings *running, const char *partition_file,
			      GPtrArray *notices, GError **error)
{
	if (partition_file && !g_file_test(partition_file, G_FILE_TEST_IS_REGULAR)) {
		error_set(error, "weftd sees no file %s", SHOWN(partition_file));
		return NULL;
	}
	return reload(running, NULL, partition_file, notices, error);
}

struct settings *settings_from_texts(const struct settings_texts *texts, GPtrArray *notices,
				     GError **error)
{
	const char *const given[POLICY_FILES] = { texts->partitions, texts->qos_policy,
						  texts->prefix_routes, texts->node_names };
	struct policy_source source = { .paths = { "partitions.conf", "qos-policy.conf",
						   "prefix-routes.conf", "node-name-map" } };
	struct config *config = config_new();
	struct policy *policy = NULL;

	for (unsigned file = 0; file < POLICY_FILES; file++)
		source.texts[file] = (char *)(given[file] ? given[file] : "");
	if (config_parse(config, "opensm.conf", texts->config ? texts->config : "", notices,
			 error)) {
		config_note_meaningless(config, notices);
		source.qos = config->qos;
		policy = policy_parse(&source, notices, error);
	}
	return assemble(config, policy, notices, error);
}

static bool text_changed(const struct settings *before, const struct settings *after,
			 enum policy_file file)
{
	return strcmp(before->policy->source.texts[file], after->policy->source.texts[file]) != 0;
}

GPtrArray *settings_changes(const struct settings *before, const struct settings *after)
{
	GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);

	config_describe_changes(before->config, after->config, changes);
	partitions_describe_changes(before->policy->partitions, after->policy->partitions, changes);
	if (after->config->qos && text_changed(before, after, POLICY_QOS))
		notices_add(changes, "the QoS policy changed");
	if (text_changed(before, after, POLICY_PREFIX_ROUTES))
		notices_add(changes, "the prefix routes changed");
	if (text_changed(before, after, POLICY_NAMES))
		notices_add(changes, "the node names changed");
	if (!routing_settings_equal(before->routing, after->routing))
		notices_add(changes, "the routing settings changed");
	return changes;
}

struct settings *settings_with_tenants(const struct settings *settings,
				       const struct tenants *tenants)
{
	struct settings *result =
		g_atomic_rc_box_dup(sizeof(*settings), (struct settings *)settings);

	result->files = settings_ref(settings->files ? settings->files : settings);
	result->tenants = tenants_copy(tenants);
	return result;
}

const struct partition *settings_find_partition(const struct settings *settings, uint16_t pkey)
{
	const struct partition *partition = partitions_find(settings->policy->partitions, pkey);
	const struct tenant *tenant =
		partition ? NULL : tenants_find(settings->tenants, pkey & PKEY_DEFAULT);

	return tenant ? &tenant->partitions[settings->config->qos] : partition;
}

bool settings_key_is_tenants(const struct settings *settings, uint16_t key)
{
	return tenants_ever_had(settings->tenants, key & PKEY_DEFAULT) &&
	       !partitions_find(settings->policy->partitions, key);
}

struct settings *settings_ref(const struct settings *settings)
{
	return g_atomic_rc_box_acquire((struct settings *)settings);
}

static void clear_settings(void *data)
{
	struct settings *settings = data;

	tenants_free(settings->tenants);
	if (settings->files) {
		g_atomic_rc_box_release_full(settings->files, clear_settings);
		return;
	}
	config_free(settings->config);
	policy_free(settings->policy);
	if (settings->routing)
		routing_settings_unref(settings->routing);
	g_free(settings->fallback);
	g_ptr_array_unref(settings->warnings);
}

void settings_unref(struct settings *settings)
{
	if (settings)
		g_atomic_rc_box_release_full(settings, clear_settings);
}

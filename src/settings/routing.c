#include "settings/routing.h"

#include "base/text.h"
#include "config/config.h"
#include "config/routing/lists.h"
#include "config/routing/tables.h"
#include "config/routing/torus.h"

#include <errno.h>

enum { FILE_BYTES_MAX = 64 << 20 };

static const char *const engine_names[ENGINE_COUNT + 1] = {
	[ENGINE_AUTO] = "auto",	    [ENGINE_MINHOP] = "minhop",	   [ENGINE_UPDN] = "updn",
	[ENGINE_DNUP] = "dnup",	    [ENGINE_FTREE] = "ftree",	   [ENGINE_DOR] = "dor",
	[ENGINE_LASH] = "lash",	    [ENGINE_TORUS] = "torus-2QoS", [ENGINE_SSSP] = "sssp",
	[ENGINE_DFSSSP] = "dfsssp", [ENGINE_NUE] = "nue",	   [ENGINE_FILE] = "file",
};

/* Engines of NVIDIA's manager, which also has an adaptive ar_NAME for several of OpenSM's. */
static const char *const nvidia_names[] = { "dfp", "dfp2", "pqft", "chain", "kdor-hc", NULL };

const char *engine_name(enum engine_id engine)
{
	return engine_names[engine];
}

static int find_name(const char *const *names, const char *name)
{
	for (int i = 0; names[i]; i++)
		if (g_ascii_strcasecmp(names[i], name) == 0)
			return i;
	return -1;
}

static bool lists_engine(const struct routing_settings *settings, enum engine_id engine)
{
	for (unsigned i = 0; i < settings->engine_count; i++)
		if (settings->engines[i] == engine)
			return true;
	return false;
}

static bool add_engine(struct routing_settings *settings, const char *name, GPtrArray *notices,
		       GError **error)
{
	int engine = find_name(engine_names, name);

	if (g_ascii_strcasecmp(name, "no_fallback") == 0) {
		settings->no_fallback = true;
		return true;
	}
	if (find_name(nvidia_names, name) >= 0 || (g_ascii_strncasecmp(name, "ar_", 3) == 0 &&
						   (find_name(engine_names, name + 3) >= 0 ||
						    g_ascii_strcasecmp(name + 3, "torus") == 0))) {
		engine = ENGINE_AUTO;
		if (notices)
			g_ptr_array_add(notices, g_strdup_printf("routing engine %s means auto, "
								 "without adaptive routing",
								 name));
	}
	if (engine < 0) {
		g_autofree char *shown = text_printable(name, 40);
		g_autofree char *allowed = g_strjoinv(", ", (char **)engine_names);

		return error_set(error, "unknown routing engine \"%s\"; allowed: %s, no_fallback",
				 shown, allowed);
	}
	if (!lists_engine(settings, engine))
		settings->engines[settings->engine_count++] = engine;
	return true;
}

struct routing_settings *routing_settings_new(const char *engines, GPtrArray *notices,
					      GError **error)
{
	struct routing_settings *settings = g_atomic_rc_box_new0(struct routing_settings);
	g_auto(GStrv) names = g_strsplit_set(engines ? engines : "", ", \t", -1);

	settings->auto_max_vls = settings->nue_max_vls = 1;
	for (char **name = names; *name; name++) {
		if (**name && !add_engine(settings, *name, notices, error)) {
			routing_settings_unref(settings);
			return NULL;
		}
	}
	if (!settings->engine_count)
		settings->engines[settings->engine_count++] = ENGINE_AUTO;
	return settings;
}

struct loader {
	struct routing_settings *settings;
	GChecksum *digest;
	GPtrArray *notices;
	GError **error;
};

/* A file that is not there only takes its effect away, as in OpenSM; other faults are refused. */
static bool forgive_missing(struct loader *loader, const char *key, const GError *failure)
{
	if (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return error_set(loader->error, "%s: %s", key, failure->message);
	g_ptr_array_add(loader->notices, g_strdup_printf("%s: %s; routing goes on without it", key,
							 failure->message));
	return true;
}

static bool load_list(struct loader *loader, const char *key, const char *path, enum list_kind kind,
		      GHashTable **list)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *text = path ? text_read_file(path, FILE_BYTES_MAX, &failure) : NULL;

	if (!text)
		return !path || forgive_missing(loader, key, failure);
	g_checksum_update(loader->digest, (const guchar *)key, -1);
	*list = list_parse(kind, path, text, loader->digest, loader->notices);
	return true;
}

static bool load_table(struct loader *loader, const char *key, const char *path,
		       enum table_file_kind kind, struct table_file **table)
{
	g_autoptr(GError) failure = NULL;
	FILE *stream;

	if (!path || !lists_engine(loader->settings, ENGINE_FILE))
		return true;
	if (!(stream = fopen(path, "re"))) {
		int code = errno;

		g_set_error(&failure, G_FILE_ERROR, g_file_error_from_errno(code), "%s: %s", path,
			    g_strerror(code));
		return forgive_missing(loader, key, failure);
	}
	g_checksum_update(loader->digest, (const guchar *)key, -1);
	*table = table_file_read(kind, path, stream, loader->digest, loader->error);
	fclose(stream);
	return *table;
}

static bool load_torus(struct loader *loader, const char *path)
{
	struct routing_settings *settings = loader->settings;
	g_autoptr(GError) failure = NULL;

	if (!path || !lists_engine(settings, ENGINE_TORUS))
		return true;

	g_autofree char *text = text_read_file(path, FILE_BYTES_MAX, &failure);

	if (!text)
		return forgive_missing(loader, "torus_config", failure);
	if (!(settings->torus = torus_config_parse(path, text, loader->notices, loader->error)))
		return false;
	g_checksum_update(loader->digest, (const guchar *)settings->torus,
			  sizeof(*settings->torus));
	return true;
}

static bool load_files(struct loader *loader, const struct config *config)
{
	struct routing_settings *settings = loader->settings;

#define LOAD(how, key, kind, member) how(loader, #key, config->key, kind, &settings->member)
	return LOAD(load_list, root_guid_file, LIST_ROOTS, roots) &&
	       LOAD(load_list, cn_guid_file, LIST_GUIDS, compute_nodes) &&
	       LOAD(load_list, io_guid_file, LIST_GUIDS, io_nodes) &&
	       LOAD(load_list, guid_routing_order_file, LIST_GUIDS, order) &&
	       LOAD(load_list, ids_guid_file, LIST_IDS, ids) &&
	       LOAD(load_list, hop_weights_file, LIST_HOP_WEIGHTS, hop_weights) &&
	       LOAD(load_list, port_prof_ignore_file, LIST_IGNORED, ignored_ports) &&
	       LOAD(load_list, port_search_ordering_file, LIST_PORT_ORDERS, port_orders) &&
	       LOAD(load_table, lfts_file, TABLE_LFTS, lfts) &&
	       LOAD(load_table, lid_matrix_dump_file, TABLE_LID_MATRIX, lid_matrix) &&
	       load_torus(loader, config->torus_config);
#undef LOAD
}

struct routing_settings *routing_settings_load(const struct config *config, GPtrArray *notices,
					       GError **error)
{
	struct routing_settings *settings =
		routing_settings_new(config->routing_engine, notices, error);
	g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA1);
	g_autoptr(GPtrArray) unread = g_ptr_array_new_with_free_func(g_free);
	struct loader loader = { settings, digest, notices ? notices : unread, error };

	if (!settings)
		return NULL;
	settings->allow_credit_loops = config->allow_credit_loops;
	settings->qos = config->qos;
	settings->avoid_throttled_links = config->avoid_throttled_links;
	settings->count_switch_lids = config->port_profile_switch_nodes;
	settings->port_shifting = config->port_shifting;
	settings->ordered_no_scatter = config->guid_routing_order_no_scatter;
	settings->mesh_analysis = config->do_mesh_analysis;
	settings->scatter_seed = config->scatter_ports;
	settings->lash_start_vl = config->lash_start_vl;
	settings->auto_max_vls = config->auto_max_vls;
	settings->nue_max_vls = config->nue_max_num_vls;
	settings->nue_include_switches = config->nue_include_switches;
	if (!load_files(&loader, config)) {
		routing_settings_unref(settings);
		return NULL;
	}
	settings->digest = g_strdup(g_checksum_get_string(digest));
	return settings;
}

struct routing_settings *routing_settings_ref(const struct routing_settings *settings)
{
	return g_atomic_rc_box_acquire((struct routing_settings *)settings);
}

static void settings_clear(gpointer data)
{
	struct routing_settings *settings = data;
	GHashTable *lists[] = { settings->roots,	 settings->compute_nodes,
				settings->io_nodes,	 settings->order,
				settings->ids,		 settings->hop_weights,
				settings->ignored_ports, settings->port_orders };

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		if (lists[i])
			g_hash_table_unref(lists[i]);
	table_file_free(settings->lfts);
	table_file_free(settings->lid_matrix);
	g_free(settings->torus);
	g_free(settings->digest);
}

void routing_settings_unref(struct routing_settings *settings)
{
	if (settings)
		g_atomic_rc_box_release_full(settings, settings_clear);
}

bool routing_settings_equal(const struct routing_settings *a, const struct routing_settings *b)
{
	/* The options are plain numbers in zeroed memory, and come before the files. */
	return memcmp(a, b, offsetof(struct routing_settings, roots)) == 0 &&
	       g_strcmp0(a->digest, b->digest) == 0;
}

/*
 * The options: opensm.conf, the command line and the environment, in one struct. A member is named
 * as its key; numbers are in host order and an unset text is NULL. Immutable once loaded, and then
 * safe on any thread. To add a key, add a member here and a row in options.c.
 */
#pragma once

#include "wire/attributes.h"

enum part_enforce { PART_ENFORCE_BOTH, PART_ENFORCE_IN, PART_ENFORCE_OUT, PART_ENFORCE_OFF };
enum console_mode { CONSOLE_OFF, CONSOLE_LOCAL, CONSOLE_LOOPBACK };

/* The port types of the qos_TYPE_* keys. QOS_ANY holds the keys that name no type. */
enum qos_port_type { QOS_CA, QOS_SW0, QOS_SWE, QOS_RTR, QOS_ANY, QOS_PORT_TYPES };

enum { VLARB_ENTRIES_MAX = 64, CC_TABLE_MAX = 128, CC_PORT_MASK_BYTES = 32, OPTIONS_MAX = 256 };

enum { ALLOWED_SMS_MAX = 64 };

struct guid_list {
	bool is_set; /* a list that is set may be empty */
	uint8_t count;
	uint64_t guids[ALLOWED_SMS_MAX];
};

struct vlarb_list {
	uint8_t count; /* 0 if unset */
	struct {
		uint8_t vl, weight;
	} entries[VLARB_ENTRIES_MAX];
};

struct sl2vl_list {
	uint8_t count; /* 0 if unset */
	uint8_t vls[SL_COUNT];
};

/* As written. plan/qos.h applies the fallbacks and defaults. */
struct qos_options {
	uint8_t max_vls;    /* 0 if unset */
	int16_t high_limit; /* -1 if unset */
	struct vlarb_list vlarb_high, vlarb_low;
	struct sl2vl_list sl2vl;
};

struct cc_entry {
	uint8_t shift;
	uint16_t multiplier;
};

struct cc_table {
	uint16_t count;
	struct cc_entry entries[CC_TABLE_MAX];
};

enum virt_mode { VIRT_LEAVE_ALONE, VIRT_DISABLE, VIRT_ENABLE };

struct config {
	/* Ports and links. */
	uint64_t guid, m_key, sm_key, sa_key, subnet_prefix;
	uint16_t m_key_lease_period;
	uint8_t m_key_protection_level;
	bool m_key_lookup, m_key_per_port; /* see config/security.h */
	uint8_t lmc;
	bool lmc_esp0;
	uint8_t sm_sl, packet_life_time, vl_stall_count, leaf_vl_stall_count;
	uint8_t head_of_queue_lifetime, leaf_head_of_queue_lifetime, max_op_vls;
	uint8_t force_link_speed, force_link_speed_ext, force_link_width;
	uint8_t fdr10; /* 0 leave alone, 1 enable, 2 disable */
	uint8_t subnet_timeout, local_phy_errors_threshold, overrun_errors_threshold;
	bool use_mfttop;

	/* Partitions. */
	char *partition_config_file;
	bool no_partition_enforcement; /* already folded into part_enforce */
	enum part_enforce part_enforce;
	bool allow_both_pkeys, keep_pkey_indexes;
	uint8_t sm_assigned_guid;

	/* Checks of the fabric. */
	uint32_t sweep_interval; /* seconds; 0 for none */
	bool reassign_lids, force_heavy_sweep, sweep_on_trap;

	/* Routing. */
	char *routing_engine; /* the comma list as written */
	char *port_prof_ignore_file, *hop_weights_file, *port_search_ordering_file;
	char *lid_matrix_dump_file, *lfts_file, *root_guid_file, *cn_guid_file, *io_guid_file;
	char *ids_guid_file, *guid_routing_order_file, *torus_config;
	bool port_profile_switch_nodes, avoid_throttled_links, connect_roots, use_ucast_cache;
	bool quasi_ftree_indexing, do_mesh_analysis, nue_include_switches, port_shifting;
	bool guid_routing_order_no_scatter;
	uint16_t max_reverse_hops;
	uint8_t lash_start_vl, nue_max_num_vls;
	uint32_t scatter_ports;

	/* Election. */
	uint8_t sm_priority, master_sm_priority;
	struct guid_list allowed_sm_guids;
	bool ignore_other_sm, honor_guid2lid_file, sm_inactive;
	uint32_t sminfo_polling_timeout; /* ms */
	uint32_t polling_retry_number;

	/* Timing. */
	uint32_t max_wire_smps; /* 0 for no limit */
	uint32_t max_wire_smps2, max_smps_timeout, transaction_retries;
	uint32_t transaction_timeout, long_transaction_timeout, max_msg_fifo_timeout; /* ms */
	bool single_thread;

	/* The subnet administrator. */
	char *sa_db_file, *prefix_routes_file;
	bool sa_db_dump, drop_event_subscriptions, ipoib_mcgroup_creation_validation;
	bool mcgroup_join_validation, use_original_extended_sa_rates_only;
	bool no_clients_rereg, disable_multicast, consolidate_ipv6_snm_req;
	uint8_t max_rate_enum;
	bool sa_check_sgid_spoofing, sa_enhanced_trust_model;
	bool sa_etm_allow_untrusted_proxy_requests, sa_etm_allow_untrusted_guidinfo_rec;
	bool sa_etm_allow_guidinfo_rec_by_vf;
	uint32_t sa_etm_max_num_mcgs, sa_etm_max_num_srvcs, sa_etm_max_num_event_subs; /* 0: any */

	/* The process. */
	bool daemon, babbling_port_policy, fsync_high_avail_files, enable_quirks, exit_on_fatal;
	enum console_mode console;
	uint16_t console_port;
	char *event_plugin_name, *event_plugin_options, *node_name_map_name;

	/* Counters. */
	bool perfmgr, perfmgr_redir, perfmgr_ignore_cas, perfmgr_rm_nodes, perfmgr_log_errors;
	bool perfmgr_query_cpi, perfmgr_xmit_wait_log;
	uint16_t perfmgr_sweep_time_s;
	uint32_t perfmgr_max_outstanding_queries, perfmgr_xmit_wait_threshold;
	char *event_db_dump_file;
	bool perfmgr_fec, perfmgr_firmware;
	bool auto_drain;
	uint8_t auto_drain_budget;

	/* The history, and bundles. */
	uint32_t history_max_mb;
	uint16_t history_days;
	char *bundle;
	bool hide_names;

	/* The log. */
	uint8_t log_flags;
	bool force_log_flush, accum_log_file;
	uint32_t log_max_size; /* MB; 0 for no limit */
	char *log_file, *log_prefix, *per_module_logging_file, *dump_files_dir;

	/* Quality of service. */
	bool qos, use_optimized_slvl, suppress_sl2vl_mad_status_errors;
	char *qos_policy_file;
	struct qos_options qos_options[QOS_PORT_TYPES];

	/* Congestion control. A port mask is in wire order: port 0 is bit 0 of the last byte. */
	bool congestion_control;
	uint64_t cc_key;
	uint32_t cc_max_outstanding_mads, cc_sw_cong_setting_control_map;
	uint8_t cc_sw_cong_setting_victim_mask[CC_PORT_MASK_BYTES];
	uint8_t cc_sw_cong_setting_credit_mask[CC_PORT_MASK_BYTES];
	uint8_t cc_sw_cong_setting_threshold, cc_sw_cong_setting_packet_size;
	uint8_t cc_sw_cong_setting_credit_starvation_threshold;
	struct cc_entry cc_sw_cong_setting_credit_starvation_return_delay;
	uint16_t cc_sw_cong_setting_marking_rate;
	uint16_t cc_ca_cong_setting_port_control, cc_ca_cong_setting_control_map;
	uint16_t cc_ca_cong_setting_ccti_timer[SL_COUNT];
	uint16_t cc_ca_cong_setting_ccti_increase[SL_COUNT];	 /* each at most 255 */
	uint16_t cc_ca_cong_setting_trigger_threshold[SL_COUNT]; /* likewise */
	uint16_t cc_ca_cong_setting_ccti_min[SL_COUNT];		 /* likewise */
	struct cc_table cc_cct;

	/* Virtual ports. These keys are those of NVIDIA's manager. */
	uint8_t virt_enabled; /* enum virt_mode */
	uint8_t virt_default_hop_limit, aguid_default_hop_limit;
	uint32_t virt_max_ports_in_process; /* 0 for all */
	bool enable_virt_rec_ext;
	char *virt_dump_file;

	/* Keys that only Weft has. */
	bool allow_credit_loops;
	uint8_t auto_max_vls;
	uint32_t pkey_revoke_timeout_s; /* 0 for no limit */
	char *tenant_api_user, *job_user;
	uint32_t max_smps_per_device;
	uint32_t sa_port_max_groups, sa_port_max_services, sa_port_max_subscriptions; /* 0: any */
	uint32_t sa_port_max_rate; /* queries a second; 0 for no limit */
	uint32_t sa_max_reply_mib, sa_mirror_interval_s;
	bool sa_allow_proxy;

	/* From the command line and the environment only. */
	bool help, version, once, dry_run;
	char *config_file;   /* -F, or the default path */
	char *create_config; /* -c */
	bool json;
	uint32_t trial; /* minutes; 0 for none */
	char *pidfile;
	char *sim;	 /* --sim FILE|SHAPE */
	char *etc_dir;	 /* WEFT_ETC_DIR, or /etc */
	char *cache_dir; /* OSM_CACHE_DIR, or the default path */

	/* What this was loaded from, for a reload. */
	char **arguments, **environment;
	bool given[OPTIONS_MAX];
	bool file_found;
	char *folder_warning; /* set if OpenSM's files lie in two folders */
	GPtrArray *notices;   /* all that config_load had to say */
	GArray *unknown_keys; /* struct unknown_key */
};

/* Every default, and nothing from any file. */
struct config *config_new(void);
void config_free(struct config *config);

/*
 * Defaults, then the config file, then the environment, then the flags. `arguments` leaves out the
 * program's name; it and `environment` end with NULL, and either may be NULL. With --help or
 * --version no file is read. Appends to `notices` (strings) what the operator should know.
 * An error in the flags matches (CONFIG_USAGE_ERROR, 0), for which the exit status is 2.
 * It uses getopt, so no two threads may be in it at once.
 */
struct config *config_load(char *const *arguments, char *const *environment, GPtrArray *notices,
			   GError **error);

#define CONFIG_USAGE_ERROR g_quark_from_static_string("weft-usage")

/* Applies the text of a config file. After a failure the config is only fit to be freed. */
bool config_parse(struct config *config, const char *file, const char *text, GPtrArray *notices,
		  GError **error);

/* Appends a notice for each key that does nothing in Weft but is not at its default. */
void config_note_meaningless(const struct config *config, GPtrArray *notices);

/* Whether the operator gave this key, in the file or by a flag. */
bool config_is_set(const struct config *config, const char *key);

/* The effective settings as a config file, which holds the secret keys too. */
char *config_format(const struct config *config);

/* The keys that differ from their defaults, but no secret one. Free text goes in only if asked for.
 */
char *config_format_public(const struct config *config, bool with_texts);

/* The text of --help. */
char *config_help(void);

/*
 * Gives `fresh` the running values of the keys that only a restart can change, and appends the
 * names of those that differed to `need_restart` (strings).
 */
void config_keep_fixed(struct config *fresh, const struct config *running, GPtrArray *need_restart);

/* Appends to `changes` (strings) a line for each key that differs. Secrets are not shown. */
void config_describe_changes(const struct config *before, const struct config *after,
			     GPtrArray *changes);

#include "election/standby.h"

#include "plan/addresses.h"

enum { WARM_UP_S = 30, KEYS_AGAIN_MS = 500, COPY_GOOD_FOR_INTERVALS = 3, COPY_GOOD_FOR_S = 60 };

static const struct finding_kind mirror_incomplete = {
	"mirror_incomplete", SEVERITY_NOTICE,
	"After a takeover hosts register again; check that both managers have the same sa_key"
};

void standby_init(struct standby *standby, struct remote_sms *sms, struct requester *requester,
		  struct store *store)
{
	*standby = (struct standby){ sms, store, mirror_new(requester, sms->context->log) };
}

void standby_clear(struct standby *standby)
{
	mirror_free(standby->mirror);
}

static void add_request(const struct context *context, GArray *requests, uint64_t guid,
			uint16_t lid)
{
	uint32_t port = fabric_find_port(context->fabric, guid);
	struct lid_request request = { guid, lid, context->config->lmc, .live = true };

	if (port != NO_INDEX)
		request.lmc = address_lmc(context->fabric, context->config, port);
	if (lid % (1U << request.lmc))
		request.lmc = 0;
	if (lid_is_unicast(lid))
		g_array_append_val(requests, request);
}

/* So that a host which is off during a failover gets its own LID back. */
static void remember_lids(struct standby *standby, GArray *requests)
{
	if (standby->sms->context->config->honor_guid2lid_file)
		return;
	lids_plan((struct lid_request *)requests->data, requests->len,
		  &(struct lid_rules){ LID_UNICAST_MAX }, standby->store->lids);
	store_save(standby->store);
}

static void look_for_default_key(struct standby *standby)
{
	standby->pkey_index = -1;
	standby->next_key_block = 0;
}

void standby_begin(struct standby *standby)
{
	const struct context *context = standby->sms->context;
	const struct fabric *fabric = context->fabric;
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct lid_request));

	standby->has_stood_by = true;
	standby->warm_by_us = context->now_us + SECONDS(WARM_UP_S);
	look_for_default_key(standby);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].known && fabric_is_end_port(fabric, port) &&
		    survey_end_is_live(&standby->sms->role->discovery->survey, port))
			add_request(context, requests, fabric_endpoint_at(fabric, port)->guid,
				    fabric->ports[port].info.lid);
	remember_lids(standby, requests);
}

static void take_in_round(struct standby *standby)
{
	g_autoptr(GArray) requests = g_array_new(FALSE, FALSE, sizeof(struct lid_request));
	size_t count;
	const struct mirror_port *ports = mirror_ports(standby->mirror, &count);

	for (size_t i = 0; i < count; i++) {
		if (ports[i].present)
			add_request(standby->sms->context, requests, ports[i].guid, ports[i].lid);
		if (ports[i].pkey_count)
			inherited_pkeys_note(standby->store->inherited, ports[i].guid,
					     ports[i].pkeys, ports[i].pkey_count, ports[i].present);
	}
	remember_lids(standby, requests);
	emit(standby->sms->context, EVENT_COPY_TAKEN, NULL);
}

/* The master's, once it has configured our port: before that its SA would not answer. Else 0. */
static uint16_t serving_lid(const struct standby *standby)
{
	const struct fabric *fabric = standby->sms->context->fabric;
	const struct remote_sm *master = remote_sms_master(standby->sms);

	if (!master)
		return 0;

	const struct fabric_port *own = &fabric->ports[fabric->own_port];
	uint16_t lid = fabric->ports[master->port].info.lid;
	bool active = !own->number || own->info.state == LINK_ACTIVE;

	return active && lid_is_unicast(lid) && own->info.sm_lid == lid ? lid : 0;
}

/* The SA is asked in the default partition, whose key the master may have put anywhere. */
static bool record_keys(void *owner, const struct step *step, const uint8_t *data)
{
	struct standby *standby = owner;
	unsigned capacity =
		fabric_node_of(standby->sms->context->fabric, step->port)->info.partition_cap;
	unsigned first = step->modifier * PKEY_BLOCK_KEYS;
	uint16_t keys[PKEY_BLOCK_KEYS];

	word_block_decode(keys, data);
	standby->reading_keys = false;
	standby->next_key_block = step->modifier + 1;
	if (first + PKEY_BLOCK_KEYS >= capacity)
		standby->pkey_index = 0;
	for (unsigned i = PKEY_BLOCK_KEYS; i-- > 0;)
		if ((keys[i] & ~PKEY_FULL) == PKEY_DEFAULT)
			standby->pkey_index = standby->last_pkey_index = first + i;
	return true;
}

static bool fail_keys(void *owner, G_GNUC_UNUSED const struct step *step,
		      G_GNUC_UNUSED enum step_failure failure)
{
	struct standby *standby = owner;

	standby->reading_keys = false;
	standby->keys_due_us = standby->sms->context->now_us + MS(KEYS_AGAIN_MS);
	return true;
}

static void read_keys(struct standby *standby)
{
	static const struct step_kind kind = { MAD_GET, ATTR_PKEY_TABLE, record_keys, fail_keys };
	struct survey *survey = &standby->sms->role->discovery->survey;

	if (standby->reading_keys || survey->context->now_us < standby->keys_due_us)
		return;
	standby->reading_keys = true;
	sender_send(survey->sender,
		    &(struct step){ &kind, standby, survey->fabric->own_port,
				    standby->next_key_block, .in_background = true });
}

static uint64_t run_mirror(struct standby *standby)
{
	const struct context *context = standby->sms->context;
	struct mad_address address = { serving_lid(standby), .qp = 1 };

	if (!address.lid)
		look_for_default_key(standby);
	else if (standby->pkey_index < 0)
		read_keys(standby);
	if (address.lid && standby->pkey_index < 0)
		return if_ahead(context, standby->keys_due_us);
	if (address.lid) {
		address.sl = context->fabric->ports[context->fabric->own_port].info.sm_sl;
		address.pkey_index = standby->pkey_index;
	}
	return mirror_run(standby->mirror, context->config, &address, context->now_us);
}

uint64_t standby_run(struct standby *standby)
{
	struct context *context = standby->sms->context;
	struct role *role = standby->sms->role;

	if (role->state != SM_STANDBY) {
		mirror_pause(standby->mirror);
		return NEVER;
	}

	struct mirror_status status = mirror_status(standby->mirror);

	/* The key may have moved since the last reading, and have made it fail. */
	if (status.readings_ended != standby->readings_ended)
		look_for_default_key(standby);
	standby->readings_ended = status.readings_ended;

	uint64_t due_us = run_mirror(standby);

	status = mirror_status(standby->mirror);
	if (status.problem)
		findings_raise(context->findings, &mirror_incomplete, NO_INDEX, context->now_us,
			       "this standby cannot follow the master in full: %s", status.problem);
	else
		findings_close(context->findings, &mirror_incomplete, NO_INDEX);
	if (status.rounds != standby->rounds)
		take_in_round(standby);
	standby->rounds = status.rounds;
	role->warming = !status.rounds && !status.problem &&
			context->config->sa_mirror_interval_s &&
			context->now_us < standby->warm_by_us && serving_lid(standby) &&
			!remote_sm_outranks_us(standby->sms, remote_sms_master(standby->sms));
	return role->warming ? earliest(due_us, standby->warm_by_us) : due_us;
}

bool standby_hand_over(struct standby *standby, struct sa *sa)
{
	struct context *context = standby->sms->context;
	struct mirror_status status = mirror_status(standby->mirror);
	uint64_t age_us = context->now_us - status.read_at_us;

	if (!standby->has_stood_by)
		return false;
	/* An old copy would bring back groups and services that have ended since. */
	if (age_us <= SECONDS(context->config->sa_mirror_interval_s) * COPY_GOOD_FOR_INTERVALS +
			      SECONDS(COPY_GOOD_FOR_S))
		mirror_hand_over(standby->mirror, sa, context->config, context->now_us);
	else if (status.rounds)
		log_info(context->log,
			 "The copy of the master's records is %" PRIu64
			 " s old, and is not used; hosts will register again",
			 age_us / SECONDS(1));
	mirror_reset(standby->mirror);
	standby->has_stood_by = false;
	standby->rounds = 0;
	findings_close(context->findings, &mirror_incomplete, NO_INDEX);
	return true;
}

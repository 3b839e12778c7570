#include "support/stage.h"

static bool is_at(const struct stage *stage, uint32_t port, const char *node)
{
	return !node ||
	       (port != NO_INDEX &&
		sim_node(stage->sim, sim_port(stage->sim, port)->node) == stage_node(stage, node));
}

static bool matches(const struct cue *cue, const struct sim_transit *transit)
{
	const struct mad_header *header = &transit->header;

	if (cue->off || (cue->times && cue->hits == cue->times) || header->method & MAD_RESPONSE)
		return false;
	return header->mgmt_class == (cue->mgmt_class ? cue->mgmt_class : MAD_CLASS_SM_DIRECTED) &&
	       (!cue->method || header->method == cue->method) &&
	       (!cue->attribute || header->attribute == cue->attribute) &&
	       is_at(cue->stage, transit->from, cue->from) &&
	       is_at(cue->stage, transit->to, cue->to) &&
	       (!cue->when || cue->when(cue->stage, transit));
}

static void act(void *context)
{
	const struct cue *cue = context;
	g_auto(GStrv) commands = g_strsplit(cue->commands ? cue->commands : "", "; ", -1);

	for (char **command = commands; *command; command++)
		scenario_do(cue->stage->scenario, "%s", *command);
	if (cue->action)
		cue->action(cue->stage);
}

static bool is_fault(const struct sim_fault *fault)
{
	return fault->send_error || fault->lose || fault->duplicate || fault->delay_us ||
	       fault->lose_reply || fault->duplicate_reply || fault->reply_delay_us ||
	       fault->bad_status;
}

static struct sim_fault follow_cues(void *context, const struct sim_transit *transit)
{
	const struct stage *stage = context;
	struct sim_fault fault = { 0 };

	for (guint i = 0; i < stage->cues->len; i++) {
		struct cue *cue = stage->cues->pdata[i];

		if (!matches(cue, transit))
			continue;
		if (cue->skip) {
			cue->skip--;
			continue;
		}
		cue->hits++;
		/* Not here, since the core is in the middle of a call. */
		if (cue->commands || cue->action)
			sim_schedule(stage->sim, sim_now(stage->sim), act, cue);
		if (!is_fault(&fault))
			fault = cue->fault;
	}
	return fault;
}

static char *find_loop(const struct stage *stage)
{
	struct audit audit = path_sls_audit(stage->sls);
	char *complaint = audit_forwarding_loops(&audit);

	return complaint ? complaint : audit_credit_loops(&audit);
}

static bool steers_packets(const struct stage *stage, const struct sim_write *write)
{
	uint16_t attribute = write->request->attribute;

	if (attribute == ATTR_PORT_INFO || attribute == ATTR_SL2VL)
		return sim_port(stage->sim, write->port)->info.state == LINK_ACTIVE;
	return attribute == ATTR_LFT || attribute == ATTR_MFT || attribute == ATTR_SWITCH_INFO;
}

static void judge(void *context, const struct sim_write *write)
{
	const struct stage *stage = context;

	if (write->status)
		return;
	path_sls_refresh(stage->sls, write->from);

	g_autofree char *complaint = stage->check ? stage->check(stage, write) : NULL;

	if (!complaint && !stage->allows_loops && steers_packets(stage, write))
		complaint = find_loop(stage);
	if (complaint)
		fail_msg("%s after Set(%s) at %" PRIu64 " us %s", complaint,
			 smp_attribute_name(write->request->attribute), sim_now(stage->sim),
			 stage->story);
}

struct stage *stage_new(const char *fabric)
{
	struct stage *stage = g_new0(struct stage, 1);

	stage->scenario = scenario_new(fabric);
	stage->sim = stage->scenario->sim;
	stage->cues = g_ptr_array_new_with_free_func(g_free);
	stage->sls = path_sls_new(stage->scenario);
	sim_set_fault_hook(stage->sim, follow_cues, stage);
	sim_set_observer(stage->sim, judge, stage);
	return stage;
}

void stage_free(struct stage *stage)
{
	path_sls_free(stage->sls);
	scenario_free(stage->scenario);
	g_ptr_array_unref(stage->cues);
	g_free(stage);
}

struct manager *stage_start(struct stage *stage, const char *where, const char *config,
			    const char *partitions)
{
	g_autofree char *expanded = scenario_expand(stage->scenario, partitions);

	return scenario_start(stage->scenario, where, config, expanded);
}

struct manager *stage_bring_up(struct stage *stage, const char *where, const char *config,
			       const char *partitions)
{
	struct manager *manager = stage_start(stage, where, config, partitions);

	assert_settles(stage->scenario);
	scenario_run_for(stage->scenario, SECONDS(3));
	return manager;
}

struct cue *stage_cue(struct stage *stage, struct cue cue)
{
	cue.stage = stage;
	g_ptr_array_add(stage->cues, g_memdup2(&cue, sizeof(cue)));
	return stage->cues->pdata[stage->cues->len - 1];
}

static bool is_hit(void *cue)
{
	return ((struct cue *)cue)->hits;
}

bool stage_await(struct cue *cue, uint64_t limit_us)
{
	if (!cue->hits && !scenario_run_until(cue->stage->scenario, is_hit, cue, limit_us))
		return false;
	scenario_run_for(cue->stage->scenario, 0);
	return true;
}

void stage_recover(struct stage *stage, uint64_t limit_us)
{
	for (guint i = 0; i < stage->cues->len; i++)
		((struct cue *)stage->cues->pdata[i])->off = true;

	g_autofree char *complaint = scenario_converge(stage->scenario, limit_us);

	if (complaint)
		fail_msg("%s %s", complaint, stage->story);
}

struct sim_port *stage_port(const struct stage *stage, const char *name)
{
	return sim_port(stage->sim, scenario_port(stage->scenario, name));
}

struct sim_node *stage_node(const struct stage *stage, const char *name)
{
	return sim_node(stage->sim, scenario_node(stage->scenario, name));
}

bool stage_activates(G_GNUC_UNUSED const struct stage *stage, const struct sim_transit *transit)
{
	struct smp smp;
	struct port_info info;

	smp_decode(&smp, transit->mad);
	port_info_decode(&info, smp.data);
	return smp.method == MAD_SET && smp.attribute == ATTR_PORT_INFO &&
	       info.state == LINK_ACTIVE;
}

static bool on_switch(const struct sim *sim, uint32_t port)
{
	return sim_node(sim, sim_port(sim, port)->node)->info.type == NODE_SWITCH;
}

char *stage_check_enforcement(const struct stage *stage, const struct sim_write *write)
{
	const struct sim_port *port = sim_port(stage->sim, write->port);

	if (!port->number || port->info.state != LINK_ACTIVE ||
	    !on_switch(stage->sim, write->port) || on_switch(stage->sim, port->peer) ||
	    (port->info.enforce_inbound && port->info.enforce_outbound))
		return NULL;
	return audit_complain(stage->sim, write->port, "is Active and enforces no partition");
}

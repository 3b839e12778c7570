#include "plan/jobs/pattern.h"

#include "base/error.h"
#include "base/text.h"
#include "config/flows_file.h"

enum { PARTS_MAX = 16, SHOWN_BYTES = 40 };
enum part_kind { ALL_TO_ALL, RING, GRID };

struct part {
	enum part_kind kind;
	uint64_t width; /* a ring's stride, or the ranks in one stage of a grid's pipeline */
	double weight;
};

/* The members on one rail. */
struct rail {
	struct job_traffic *traffic;
	uint32_t *port_of_rank; /* NO_INDEX for a machine that lacks the rail */
	uint32_t rank_count;
	uint32_t *ring; /* scratch space */
};

static bool read_size(const GMatchInfo *match, const char *group, uint64_t *size)
{
	g_autofree char *digits = g_match_info_fetch_named(match, group);

	return digits && *digits && text_to_number(digits, UINT32_MAX, size);
}

static bool read_part(const char *text, uint32_t rank_count, struct part *part, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(
		"^\\s*(?:all[-_]?to[-_]?all|(?<ring>ring)(?::(?<stride>[1-9]\\d{0,8}))?|"
		"grid:(?<data>[1-9]\\d{0,8})x(?<stages>[1-9]\\d{0,8}))\\s*(?:=\\s*(?<weight>\\S+))?"
		"\\s*$",
		G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *shown = text_printable(text, SHOWN_BYTES);
	uint64_t stages = 0;

	if (!g_regex_match(form, text, 0, &match))
		return error_set_code(
			error, ERROR_USAGE,
			"'%s' is no pattern; use ring, ring:STRIDE, grid:DATAxPIPELINE or "
			"all-to-all, each with =WEIGHT if there are several",
			shown);

	g_autofree char *ring = g_match_info_fetch_named(match, "ring");
	g_autofree char *weight = g_match_info_fetch_named(match, "weight");

	*part = (struct part){ ring && *ring ? RING : ALL_TO_ALL, .width = 1, .weight = 1 };
	read_size(match, "stride", &part->width);
	if (read_size(match, "data", &part->width) && read_size(match, "stages", &stages))
		part->kind = GRID;
	if (part->kind == GRID && part->width * stages != rank_count)
		return error_set_code(error, ERROR_USAGE,
				      "%s needs %" PRIu64 " hosts, and the job has %u", shown,
				      part->width * stages, rank_count);
	if (part->kind == RING && rank_count > 1 && part->width % rank_count == 0)
		return error_set_code(error, ERROR_USAGE,
				      "in %s each of the %u hosts would send to itself", shown,
				      rank_count);
	return !weight || !*weight || flows_read_weight(weight, &part->weight) ||
	       error_set_code(error, ERROR_USAGE, "the weight in '%s' must be " FLOW_WEIGHT_RANGE,
			      shown);
}

static void add_flow(struct job_traffic *traffic, uint32_t source, uint32_t target, double weight)
{
	struct job_flow flow = { source, target, (float)weight };

	if (source != target && source != NO_INDEX && target != NO_INDEX)
		g_array_append_val(traffic->flows, flow);
}

/* A ring of the ranks from `first` up to `end` closes over those that lack the rail. */
static void add_ring(const struct rail *rail, uint32_t first, uint32_t end, uint32_t stride,
		     double weight)
{
	uint32_t count = 0;

	for (uint32_t rank = first; rank < end; rank++)
		if (rail->port_of_rank[rank] != NO_INDEX)
			rail->ring[count++] = rail->port_of_rank[rank];
	for (uint32_t i = 0; i < count; i++)
		add_flow(rail->traffic, rail->ring[i], rail->ring[(i + stride) % count], weight);
}

/* Half of the weight goes round each stage, and a quarter each way between stages. */
static void add_grid(const struct rail *rail, uint32_t width, double weight)
{
	for (uint32_t first = 0; first < rail->rank_count; first += width)
		add_ring(rail, first, first + width, 1, weight / 2);
	for (uint32_t rank = width; rank < rail->rank_count; rank++) {
		uint32_t near = rail->port_of_rank[rank - width], far = rail->port_of_rank[rank];

		add_flow(rail->traffic, near, far, weight / 4);
		add_flow(rail->traffic, far, near, weight / 4);
	}
}

/* Reads the lowest rail from `*number` up, and sets that to the next. False if there is none. */
static bool next_rail(struct rail *rail, unsigned *number)
{
	const struct job_traffic *traffic = rail->traffic;
	unsigned lowest = NO_INDEX;

	for (uint32_t i = 0; i < traffic->ports->len; i++)
		if (job_traffic_port(traffic, i)->member &&
		    job_traffic_port(traffic, i)->rail >= *number)
			lowest = MIN(lowest, job_traffic_port(traffic, i)->rail);
	memset(rail->port_of_rank, 0xff, rail->rank_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < traffic->ports->len; i++)
		if (job_traffic_port(traffic, i)->member &&
		    job_traffic_port(traffic, i)->rail == lowest)
			rail->port_of_rank[job_traffic_port(traffic, i)->rank] = i;
	*number = lowest + 1;
	return lowest != NO_INDEX;
}

static void add_part(struct job_traffic *traffic, uint32_t rank_count, const struct part *part)
{
	g_autofree uint32_t *port_of_rank = g_new(uint32_t, rank_count + 1);
	g_autofree uint32_t *ring = g_new(uint32_t, rank_count + 1);
	struct rail rail = { traffic, port_of_rank, rank_count, ring };

	if (part->kind == ALL_TO_ALL) {
		traffic->all_to_all += part->weight;
		return;
	}
	for (unsigned number = 0; next_rail(&rail, &number);) {
		if (part->kind == RING)
			add_ring(&rail, 0, rank_count, part->width, part->weight);
		else
			add_grid(&rail, part->width, part->weight);
	}
}

bool pattern_apply(const char *pattern, uint32_t rank_count, struct job_traffic *traffic,
		   GError **error)
{
	g_auto(GStrv) texts = g_strsplit_set(pattern, ",+", PARTS_MAX + 1);
	unsigned count = g_strv_length(texts);
	struct part parts[PARTS_MAX] = { 0 };
	double sum = 0;

	if (!count || count > PARTS_MAX)
		return error_set_code(error, ERROR_USAGE, "give 1 to %d patterns", PARTS_MAX);
	for (unsigned i = 0; i < count; i++) {
		if (!read_part(texts[i], rank_count, &parts[i], error))
			return false;
		sum += parts[i].weight;
	}
	for (unsigned i = 0; i < count; i++) {
		parts[i].weight /= sum;
		add_part(traffic, rank_count, &parts[i]);
	}
	return true;
}

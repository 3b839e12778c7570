/* Shows `weft drain` and `weft undrain`. */
#include "cli/text/durability.h"
#include "cli/text/renderers.h"

static void show_target(const json_t *target, struct output *out)
{
	const json_t *port = json_object_get(target, "port"),
		     *peer = json_object_get(target, "peer");

	output_text(out, STYLE_PLAIN, "%s %s%s%s",
		    member_integer(port, "port") ? "The link" : "Switch", show_port(port).text,
		    json_is_object(peer) ? " to " : "", show_port(peer).text);
}

/* Leaves the subject of a sentence at the end of the text. */
static void show_subject(const json_t *result, struct output *out)
{
	const json_t *targets = json_object_get(result, "targets");

	if (json_array_size(targets) <= 1) {
		show_target(result, out);
		return;
	}
	FOR_ITEMS(target, targets) {
		show_target(target, out);
		output_end_line(out);
	}
	output_text(out, STYLE_PLAIN, "All this");
}

static void render_batches(const json_t *result, struct output *out)
{
	const json_t *batches = json_object_get(result, "batches");

	FOR_ITEMS(batch, batches) {
		size_t count = json_array_size(json_object_get(batch, "switches"));

		output_text(out, member_flag(batch, "within") ? STYLE_HEADING : STYLE_BAD,
			    "# Batch %zu: %zu switch%s, leaving about %.0f%% of the bandwidth%s",
			    batch_index + 1, count, count == 1 ? "" : "es",
			    100 * member_number(batch, "bandwidth_kept"),
			    member_flag(batch, "within") ? "" : ", which is too little");
		output_end_line(out);
		if (member_flag(batch, "manager"))
			output_line(
				out,
				"# It cuts this manager off, so let a standby take over first.");
		else if (member_integer(batch, "hosts_cut_off"))
			output_line(out,
				    "# It cuts off %" PRId64
				    " hosts' ports, so idle these first: %s",
				    member_integer(batch, "hosts_cut_off"),
				    member_text(batch, "machines"));
		if (member_integer(batch, "nameless_ports") && !member_flag(batch, "manager"))
			output_line(out,
				    "# %" PRId64 " of those ports name no machine; 'weft links "
				    "SWITCH' shows them.",
				    member_integer(batch, "nameless_ports"));
		output_text(out, STYLE_PLAIN, "weft drain%s",
			    member_integer(batch, "hosts_cut_off") ? " --force" : "");
		FOR_ITEMS(sw, json_object_get(batch, "switches"))
			output_text(out, STYLE_PLAIN, " %s", member_text(sw, "word"));
		output_end_line(out);
	}
}

static void render_verdict(const json_t *result, struct output *out)
{
	bool cuts_off = json_array_size(json_object_get(result, "cut_off"));

	if (member_flag(result, "dry_run")) {
		output_text(out, STYLE_PLAIN,
			    " carries routes to %" PRId64
			    " hosts' LIDs. Unplugging it would cut off%s",
			    member_integer(result, "routes"), cuts_off ? ":" : " no host.");
		return;
	}
	output_text(out, STYLE_PLAIN, " is drained");
	if (member_flag(result, "safe"))
		output_text(out, STYLE_GOOD, ": it is safe to unplug.");
	else if (!member_flag(result, "installed"))
		output_text(out, STYLE_BAD,
			    ", but some switch has not taken the new routes; see 'weft status'.");
	else if (cuts_off)
		output_text(out, STYLE_WARNING, " as far as it can be. Unplugging it cuts off:");
	else
		output_text(out, STYLE_BAD,
			    ", but the routes to %" PRId64
			    " hosts' LIDs still use it; see 'weft status'.",
			    member_integer(result, "routes"));
}

void render_drain(const json_t *result, struct output *out)
{
	if (json_object_get(result, "batches")) {
		render_batches(result, out);
		return;
	}
	show_subject(result, out);
	render_verdict(result, out);
	output_end_line(out);
	FOR_ITEMS(host, json_object_get(result, "cut_off"))
		output_line(out, "  %s", show_port(host).text);
	if (json_object_get(result, "bandwidth_kept"))
		output_line(out, "The fabric %s about %.1f%% of its bandwidth.",
			    member_flag(result, "dry_run") ? "would keep" : "keeps",
			    100 * member_number(result, "bandwidth_kept"));
	if (*member_text(result, "refusal"))
		output_line(out, "The drain would be refused: %s.", member_text(result, "refusal"));
	show_durability(result, out);
}

void render_undrain(const json_t *result, struct output *out)
{
	show_subject(result, out);
	if (!member_flag(result, "installed"))
		output_line(out,
			    " is no longer drained, but some switch has not taken the new routes.");
	else if (!member_flag(result, "present"))
		output_line(out, " is no longer drained. It is not in the fabric now.");
	else
		output_line(out, " is back in use, and carries routes to %" PRId64 " hosts' LIDs.",
			    member_integer(result, "routes"));
	show_durability(result, out);
}

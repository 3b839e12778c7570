#include "cli/text/durability.h"

static const char *explain(const char *state)
{
	if (strcmp(state, "untrusted") == 0)
		return "it is not trusted; give both managers allowed_sm_guids, or one secret "
		       "sm_key";
	if (strcmp(state, "silent") == 0)
		return "it does not answer, has other keys, or is not Weft";
	return "it has not stored it yet";
}

void show_durability(const json_t *result, struct output *out)
{
	const char *failure = member_text(result, "store_failure");

	if (json_is_false(json_object_get(result, "stored"))) {
		output_text(out, STYLE_BAD, "Not stored yet, so a restart would undo it: %s",
			    *failure ? failure : "the disk is slow");
		output_end_line(out);
	}
	FOR_ITEMS(standby, json_object_get(result, "standbys")) {
		if (strcmp(member_text(standby, "state"), "stored") == 0)
			continue;
		output_text(out, STYLE_WARNING, "The manager at %s does not hold the change: %s",
			    member_text(standby, "guid"), explain(member_text(standby, "state")));
		output_end_line(out);
	}
}

#include "report/drain_notes.h"

#include "base/text.h"
#include "election/archive.h"
#include "fabric/nodes.h"
#include "state/records.h"

/* The value is the user, and after a line break the reason. */
#define DOCUMENT "drainnotes"

static char *key_of(const struct fabric *fabric, uint32_t port)
{
	return g_strdup_printf(LINK_END_FORMAT, fabric_node_of(fabric, port)->info.node_guid,
			       fabric->ports[port].number);
}

void drain_notes_set(struct sm *sm, uint32_t port, const char *who, const char *reason)
{
	const uint32_t ends[] = { port, port_far_end(sm_fabric(sm), port) };
	g_autofree char *printable = reason ? text_printable(reason, strlen(reason)) : NULL;
	g_autofree char *note = who ? g_strjoin("\n", who, printable, NULL) : NULL;

	for (unsigned i = 0; i < G_N_ELEMENTS(ends) && ends[i] != NO_INDEX; i++) {
		g_autofree char *key = key_of(sm_fabric(sm), ends[i]);

		if (note)
			documents_put(sm_archive(sm)->documents, DOCUMENT, key, note);
		else
			documents_remove(sm_archive(sm)->documents, DOCUMENT, key);
	}
}

void drain_notes_describe(const struct sm *sm, uint32_t port, json_t *object)
{
	g_autofree char *key = key_of(sm_fabric(sm), port);
	const char *note = documents_get(sm_archive(sm)->documents, DOCUMENT, key);
	g_auto(GStrv) parts = g_strsplit(note ? note : "", "\n", 2);

	if (parts[0])
		json_object_set_new(object, "who", describe_text(parts[0]));
	if (parts[0] && parts[1])
		json_object_set_new(object, "reason", describe_text(parts[1]));
}

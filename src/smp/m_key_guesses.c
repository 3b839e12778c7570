#include "smp/m_key_guesses.h"

#include "base/rng.h"
#include "base/text.h"

#define KEYED_DOCUMENT "keyed"

enum { GUESSES_MAX = 8 };

struct key_text {
	char text[sizeof("0x0123456789abcdef")];
};

static struct key_text key_of(uint64_t guid)
{
	struct key_text key;

	g_snprintf(key.text, sizeof(key.text), GUID_FORMAT, guid);
	return key;
}

bool m_key_guesses_note(struct documents *documents, const struct fabric *fabric, uint32_t end_port)
{
	struct key_text key = key_of(fabric_endpoint_at(fabric, end_port)->guid);

	if (documents_get(documents, KEYED_DOCUMENT, key.text))
		return false;
	documents_put(documents, KEYED_DOCUMENT, key.text,
		      fabric_on_switch(fabric, end_port) ? "switch" : "adapter");
	return true;
}

struct search {
	const struct fabric *fabric;
	uint32_t port;
	uint64_t former_guid;
	bool wants_switches;
	GArray *seen, *unseen; /* by this run of the manager */
};

static bool has_loose_cable(const struct search *search, uint32_t node)
{
	FOR_LINK_PORTS(port, search->fabric, node)
		if (port != search->port && port_is_up(search->fabric, port) &&
		    search->fabric->ports[port].peer == NO_INDEX)
			return true;
	return false;
}

static void consider(void *context, const char *key, const char *kind,
		     G_GNUC_UNUSED uint64_t time_us)
{
	struct search *search = context;
	const struct fabric *fabric = search->fabric;
	bool is_a_switch = strcmp(kind, "adapter") != 0;
	uint64_t guid;

	if ((is_a_switch && !search->wants_switches) || !text_to_number(key, UINT64_MAX, &guid) ||
	    guid == search->former_guid)
		return;

	uint32_t port = fabric_find_port(fabric, guid);

	if (port == NO_INDEX)
		g_array_append_val(search->unseen, guid);
	else if (!fabric->ports[port].known ||
		 (is_a_switch ? has_loose_cable(search, fabric->ports[port].node)
			      : fabric->ports[port].peer == NO_INDEX && port != fabric->own_port))
		g_array_append_val(search->seen, guid);
}

static void take_some(GArray *guesses, const GArray *from, unsigned limit, uint64_t seed)
{
	unsigned count = from->len, first = count ? rng_mix(seed) % count : 0;

	for (unsigned i = 0; i < count && i < limit; i++)
		g_array_append_val(guesses, g_array_index(from, uint64_t, (first + i) % count));
}

GArray *m_key_guesses(const struct documents *documents, const struct fabric *fabric, uint32_t port,
		      uint64_t former_guid, uint64_t seed)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GArray) unseen = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const char *former = documents_get(documents, KEYED_DOCUMENT, key_of(former_guid).text);
	struct search search = {
		fabric,	     port,
		former_guid, !fabric_on_switch(fabric, port) || g_strcmp0(former, "adapter") != 0,
		seen,	     unseen
	};
	GArray *guesses = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	documents_visit(documents, KEYED_DOCUMENT, consider, &search);
	take_some(guesses, seen, GUESSES_MAX - MIN(unseen->len, 2), seed);
	take_some(guesses, unseen, GUESSES_MAX - guesses->len, seed);
	return guesses;
}

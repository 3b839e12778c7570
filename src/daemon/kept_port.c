#include "daemon/kept_port.h"

#include "base/text.h"

#define FILE_VARIABLE "WEFT_PORT_FILE"

/* 0 if none is kept. */
static uint64_t read_guid(const char *path)
{
	g_autofree char *text = NULL;
	uint64_t guid;

	if (!path || !g_file_get_contents(path, &text, NULL, NULL))
		return 0;
	return text_to_number(g_strstrip(text), UINT64_MAX, &guid) ? guid : 0;
}

bool kept_port_choose(uint64_t guid, struct port_choice *choice, GError **error)
{
	const char *path = g_getenv(FILE_VARIABLE);
	g_autoptr(GArray) ports = umad_list_ports();
	uint64_t kept = guid ? 0 : read_guid(path);

	if (umad_choose_port((struct local_port *)ports->data, ports->len, guid ? guid : kept,
			     choice, error))
		return true;
	if (kept)
		g_prefix_error(error,
			       "waiting for the port that this service managed before (to take "
			       "another, set 'guid' or remove %s): ",
			       path);
	return false;
}

void kept_port_store(uint64_t guid, struct log *log)
{
	const char *path = g_getenv(FILE_VARIABLE);
	g_autofree char *text = g_strdup_printf(GUID_FORMAT "\n", guid);
	g_autoptr(GError) error = NULL;

	if (path && !g_file_set_contents(path, text, -1, &error))
		log_error(log, "A restart may choose another port than this: %s", error->message);
}

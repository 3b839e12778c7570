#include "api/exchange.h"

#include <microhttpd.h>

#include "config/words.h"
#include "rpc/protocol.h"
#include "wire/attributes.h"

struct reply reply_error(const GError *error)
{
	static const unsigned statuses[ERROR_CODES] = {
		[ERROR_USAGE] = MHD_HTTP_BAD_REQUEST,
		[ERROR_AMBIGUOUS] = MHD_HTTP_BAD_REQUEST,
		[ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
		[ERROR_REFUSED] = MHD_HTTP_CONFLICT,
	};
	unsigned status = statuses[error_code_of(error)];

	return (struct reply){ status ? status : MHD_HTTP_SERVICE_UNAVAILABLE,
			       describe_error(error) };
}

struct reply reply_refusal(unsigned status, enum error_code code, const char *message)
{
	g_autoptr(GError) error = NULL;

	error_set_code(&error, code, "%s", message);
	return (struct reply){ status, describe_error(error) };
}

bool exchange_read_pkey(const char *text, uint16_t *pkey, GError **error)
{
	uint64_t number;

	if (!text || g_ascii_strncasecmp(text, "0x", 2) != 0 || !words_to_hex(text, &number) ||
	    !number || number > PKEY_DEFAULT)
		return error_set_code(error, ERROR_USAGE,
				      "pkey must be a string from \"0x1\" to \"0x7fff\"");
	*pkey = number;
	return true;
}

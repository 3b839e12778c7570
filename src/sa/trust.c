#include "sa/trust.h"

#include "sa/values.h"

static bool is_restricted(const struct sa_request *request)
{
	return !request->trusted && sa_config(request->sa)->sa_enhanced_trust_model;
}

/* A virtual function is a virtual port, or shows itself by an alias in its source GID. */
static bool is_from_virtual_function(const struct sa_request *request)
{
	return fabric_is_guest(request->sa->view->fabric, request->endpoint) ||
	       (request->address.has_grh &&
		sa_endpoint_of_alias(request->sa, gid_guid(request->address.gid)) != NO_INDEX);
}

static bool is_needed_by_hosts(const struct sa_request *request)
{
	const struct config *config = sa_config(request->sa);
	uint64_t mask = request->header.mask;

	switch (request->header.attribute) {
	case SA_CLASS_PORT_INFO:
	case SA_MEMBER_RECORD:
	case SA_SERVICE_RECORD:
	case SA_INFORM_INFO:
		return true;
	case SA_PATH_RECORD:
		return mask & (PATH_MASK_SGID | PATH_MASK_SLID) &&
		       mask & (PATH_MASK_DGID | PATH_MASK_DLID);
	case SA_GUID_INFO_RECORD:
		return config->sa_etm_allow_untrusted_guidinfo_rec &&
		       (config->sa_etm_allow_guidinfo_rec_by_vf ||
			!is_from_virtual_function(request));
	default:
		return false;
	}
}

bool trust_admits(const struct sa_request *request)
{
	struct sa *sa = request->sa;

	if (!is_restricted(request) || is_needed_by_hosts(request))
		return true;
	sa_warn(sa, WARNING_DENIED,
		"SA: refused this %s request of %s, which needs sa_key under "
		"sa_enhanced_trust_model",
		sa_attribute_name(request->header.attribute),
		fabric_endpoint_label(sa->view->fabric, request->endpoint).text);
	return false;
}

bool trust_hides(const struct sa_request *request, uint32_t endpoint)
{
	return is_restricted(request) && !request_sees(request, endpoint);
}

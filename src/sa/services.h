/* ServiceRecords and their leases. A service belongs to the endpoint in its GID. */
#pragma once

#include "sa/table.h"

struct services *services_new(void);
void services_free(struct services *services);
void services_query(const struct sa_request *request);
void services_register(const struct sa_request *request);
void services_delete(const struct sa_request *request);
void services_release(struct sa *sa, struct sa_client *client);
uint64_t services_run(struct sa *sa);
void services_list(const struct sa *sa, GArray *list);
bool services_adopt(struct sa *sa, const struct service_record *record);

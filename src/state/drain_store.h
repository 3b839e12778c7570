/*
 * Drains as a document, so that standbys have them too. Once the document has been written it
 * decides, and the drain list only follows it.
 */
#pragma once

#include "state/documents.h"
#include "state/drain_list.h"

#define DRAINS_DOCUMENT "drains"

/* Makes the list agree with the document; or, if there is none yet, the document with the list. */
void drain_store_read(struct documents *documents, struct drain_list *list);

/* Changes both. */
void drain_store_set(struct documents *documents, struct drain_list *list, struct link_end end,
		     bool drained);

/* A job's flows, pattern and stored form: whatever is accepted survives packing and storing. */
#include "fuzz/fuzz.h"
#include "plan/jobs/stored.h"
#include "plan/offline.h"

static void reload(const struct documents *documents, unsigned least)
{
	g_autoptr(GPtrArray) beaten =
		g_ptr_array_new_with_free_func((GDestroyNotify)job_spec_unref);
	struct job_set *none = job_set_new(), *loaded = jobs_load(documents, none, beaten);

	INVARIANT(loaded->specs->len >= least);
	job_set_unref(loaded);
	job_set_unref(none);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	struct flows_file *flows = flows_file_parse("flows", text, NULL);
	struct topology *topology = topology_generate("fattree2 4", NULL);
	struct fabric *fabric = offline_fabric(topology, 0, NULL);
	struct job_order order = { "job", (const char *[]){ "H[0-5]", NULL }, flows ? NULL : text,
				   flows };
	struct job_spec *spec = job_spec_resolve(fabric, &order, NULL);
	struct documents *documents = documents_new(1);

	if (flows) {
		g_autofree char *packed = flows_file_pack(flows);

		flows_file_free(flows_file_parse("flows", packed, NULL));
	}
	if (spec)
		jobs_store(documents, spec);
	else if (size < DOCUMENT_VALUE_MAX)
		documents_put(documents, JOBS_DOCUMENT, "job", text);
	reload(documents, !!spec);
	documents_free(documents);
	job_spec_unref(spec);
	fabric_free(fabric);
	topology_free(topology);
	flows_file_free(flows);
	return 0;
}

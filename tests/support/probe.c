#include "support/probe.h"

static void receive(void *context, const struct packet *packet)
{
	struct probe *probe = context;

	probe->received++;
	probe->last = *packet;
	probe->last.mad = g_byte_array_append(g_byte_array_set_size(probe->bytes, 0), packet->mad,
					      packet->length)
				  ->data;
}

void probe_attach(struct probe *probe, struct sim *sim, const char *where)
{
	*probe = (struct probe){ sim,
				 sim_attach(sim, sim_find_port(sim, where, NULL), receive, probe),
				 .bytes = g_byte_array_new() };
}

void probe_detach(struct probe *probe)
{
	sim_detach(probe->client);
	g_byte_array_unref(probe->bytes);
}

struct smp probe_smp(struct probe *probe, const char *path, enum mad_method method,
		     uint16_t attribute, uint32_t modifier)
{
	struct smp smp = { .base_version = MAD_BASE_VERSION,
			   .mgmt_class = MAD_CLASS_SM_DIRECTED,
			   .class_version = SMP_CLASS_VERSION,
			   .method = method,
			   .hop_count = strlen(path),
			   .tid = ++probe->tid,
			   .attribute = attribute,
			   .modifier = modifier,
			   .m_key = probe->m_key,
			   .dr_slid = LID_PERMISSIVE,
			   .dr_dlid = LID_PERMISSIVE };

	memcpy(smp.initial_path + 1, path, smp.hop_count);
	return smp;
}

int probe_send(struct probe *probe, const struct mad_address *address, const uint8_t *mad,
	       size_t length, unsigned timeout_ms, unsigned retries)
{
	struct transport *transport = sim_transport(probe->client);

	return transport->send(transport, &(struct packet){ *address, false, length, mad },
			       timeout_ms, retries);
}

int probe_wait(struct probe *probe)
{
	uint64_t limit_us = sim_now(probe->sim) + SECONDS(10);
	unsigned before = probe->received;
	struct mad_header header;

	while (probe->received == before)
		if (!sim_step(probe->sim, limit_us))
			return PROBE_SILENCE;
	mad_header_decode(&header, probe->last.mad);
	return probe->last.timed_out ? PROBE_TIMED_OUT : header.status & ~MAD_STATUS_RETURNING;
}

int probe_ask(struct probe *probe, struct smp *smp, uint16_t lid)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	if (lid != LID_PERMISSIVE)
		smp->mgmt_class = MAD_CLASS_SM;
	smp_encode(smp, mad);
	if (probe_send(probe, &(struct mad_address){ .lid = lid }, mad, MAD_SIZE, 100, 0))
		return PROBE_NOT_SENT;

	int status = probe_wait(probe);

	if (status >= 0)
		smp_decode(smp, probe->last.mad);
	return status;
}

static int exchange(struct probe *probe, struct smp smp, uint8_t *data)
{
	if (smp.method == MAD_SET)
		memcpy(smp.data, data, SMP_DATA_SIZE);

	int status = probe_ask(probe, &smp, LID_PERMISSIVE);

	memcpy(data, smp.data, SMP_DATA_SIZE);
	return status;
}

int probe_get(struct probe *probe, const char *path, uint16_t attribute, uint32_t modifier,
	      uint8_t *data)
{
	return exchange(probe, probe_smp(probe, path, MAD_GET, attribute, modifier), data);
}

int probe_set(struct probe *probe, const char *path, uint16_t attribute, uint32_t modifier,
	      uint8_t *data)
{
	return exchange(probe, probe_smp(probe, path, MAD_SET, attribute, modifier), data);
}

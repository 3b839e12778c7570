#include "wire/sa_values.h"

#include <arpa/inet.h>

enum {
	FROM_XDR = CAP2_XDR,
	FROM_NDR = CAP2_NDR | FROM_XDR,
	FROM_HDR = CAP2_HDR | FROM_NDR,
};

/* Fastest first. */
static const struct {
	uint32_t mbps;
	uint8_t code;
	uint16_t known_with; /* any of these capabilities; 0 if every port knows the code */
} rates[] = {
	{ 1600000, 25, FROM_XDR },
	{ 1200000, 24, FROM_NDR },
	{ 800000, 23, FROM_NDR },
	{ 600000, 22, FROM_HDR },
	{ 400000, 21, FROM_HDR },
	{ 300000, 18 },
	{ 200000, 17 },
	{ 168000, 14 },
	{ 120000, 10 },
	{ 112000, 13 },
	{ 100000, 16 },
	{ 80000, 9 },
	{ 60000, 8 },
	{ 56000, 12 },
	{ 50000, 20, CAP2_WIDTH_2X | FROM_HDR },
	{ 40000, 7 },
	{ 30000, 4 },
	{ 28000, 19, CAP2_WIDTH_2X },
	{ 25000, 15 },
	{ 20000, 6 },
	{ 14000, 11 },
	{ 10000, 3 },
	{ 5000, 5 },
	{ 2500, 2 },
};

struct gid_text gid_format(const uint8_t *gid)
{
	struct gid_text formatted;

	inet_ntop(AF_INET6, gid, formatted.text, sizeof(formatted.text));
	return formatted;
}

uint32_t sa_rate_mbps(unsigned code)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
		if (rates[i].code == code)
			return rates[i].mbps;
	return 0;
}

uint8_t sa_rate_code(uint32_t mbps, uint16_t capabilities2)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
		if (rates[i].mbps <= mbps &&
		    (!rates[i].known_with || rates[i].known_with & capabilities2))
			return rates[i].code;
	return 0;
}

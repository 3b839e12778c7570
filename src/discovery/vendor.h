/*
 * This module reads what NVIDIA's devices add to the standard: their capabilities, whether a switch
 * routes adaptively, and the mark of an aggregation node. It writes none of it, and it reports what
 * Weft cannot manage. Every attribute is optional, so a device that will not give one lacks it.
 */
#pragma once

#include "discovery/survey.h"

struct vendor {
	struct survey *survey;
	struct fabric *fabric;
	struct vendor_marks {
		enum freshness general, ar;
		uint8_t misses; /* how often it was taken to lack GeneralInfo */
		uint8_t failures;
		bool mark_asked; /* of an adapter: its switch is to say what it is */
		bool rewritten;	 /* its table was written while it routed adaptively */
	} * nodes;
	bool *mark_due; /* by port */
	bool news;	/* the findings are out of date */
	bool dry_run;	/* writes are pretended, and so end no adaptive routing */
};

/* In the order in which they have to run. Their owner is the struct vendor. */
extern const struct source_kind general_info_source, ar_info_source, node_mark_source;

void vendor_init(struct vendor *vendor, struct survey *survey);

/* Brings the findings up to date. Call when everything has been read. */
void vendor_conclude(struct vendor *vendor);

/* Whether the switch's forwarding table is known to show where its packets go. */
bool vendor_trusts_lft(const struct vendor *vendor, uint32_t node);

/* The switch's whole table has been written, which should have ended its adaptive routing. */
void vendor_lft_rewritten(struct vendor *vendor, uint32_t node);

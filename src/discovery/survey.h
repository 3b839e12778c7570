/*
 * The survey records how far each fact in the fabric can be trusted. Whoever doubts a fact marks it
 * stale here, and discovery's walker then reads it again. The first survey, a trap and a periodic
 * check differ only in what they mark.
 */
#pragma once

#include "smp/walker.h"

/* A read clears only a doubt that was raised before the read was sent. */
enum freshness {
	STALE,
	READING,
	FRESH,
	STALE_IF_CHANGED, /* a PortInfo that holds as long as the port has its state; see
			     port_states.h */
};

struct survey {
	struct context *context;
	struct fabric *fabric;
	struct sender *sender;
	struct dr_paths *paths;
	struct walker *walker;

	struct node_marks {
		enum freshness description, identity;
	} * nodes;
	struct port_marks {
		bool ordered; /* an operator wants it set, so all its PortInfo is kept even if it is
				 Down */
		uint8_t info,
			link; /* the enum freshness of its PortInfo, and of who is behind it */
		uint8_t shown_state; /* by its switch's table, which PortInfo has yet to confirm; or
					0 */
		bool probe_due;
		bool distrusted;    /* its switch saw a link change: unless Active, it was reset */
		bool may_be_active; /* it was told to be, and has not shown its state since */
		bool names_us;	/* a switch's port 0 held our LID as its master's, as we planned */
		uint32_t claim; /* the port that last answered here, if the link is not recorded */
	} * ports;
	struct switch_marks {
		bool info_fresh, info_read; /* the second: at any time since it arrived */
		bool recheck;		    /* its PortStateChange is to be read */
		bool links_changed;	    /* it was set, and the ports are being read */
		bool check_owed;   /* it must be read again before the switch counts as calm */
		bool clear_failed; /* the last Set to clear it did */
		bool seen_blank;   /* it had no tables, and only we have written since */
	} * switches;

	bool is_master;		/* so discovery may clear PortStateChange, and heeds traps */
	bool written;		/* a pass has begun since we became master */
	uint64_t first_news_us; /* of a change that is not repaired yet, or NEVER */
};

void survey_init(struct survey *survey, struct sender *sender, struct walker *walker);

/* Nothing is known of a node that has just come or gone. */
void survey_reset_node(struct survey *survey, uint32_t node);

void survey_visit(struct survey *survey, uint32_t node);
void survey_reread_port(struct survey *survey, uint32_t port);
void survey_reread_node(struct survey *survey, uint32_t node);

/* Asks a switch whether any of its links changed, and if so reads its ports. */
void survey_check_switch(struct survey *survey, uint32_t node);

/* Another manager may have cleared the PortStateChange of a link that came up. */
void survey_reread_down_ports(struct survey *survey, uint32_t node);

/* Whether SMPs can leave by the port. */
bool survey_can_probe(const struct survey *survey, uint32_t port);

/* Has the port's link probed from this end, if SMPs can leave by it. */
void survey_probe(struct survey *survey, uint32_t port);

/* The same for every port that is linked to the node. */
void survey_probe_around(struct survey *survey, uint32_t node);

/* Reads each port that SMPs for this one leave by, since one of those links may have gone. */
void survey_suspect_way(struct survey *survey, uint32_t port);

void survey_note_news(struct survey *survey);

/* What writers tell discovery. Each sets the mark of that meaning, and starts no read. */
void survey_owe_check(struct survey *survey, uint32_t node);
void survey_note_activation(struct survey *survey, uint32_t port);
void survey_note_order(struct survey *survey, uint32_t port, bool ordered);
void survey_note_master_lid(struct survey *survey, uint32_t port, bool names_us);

static inline struct switch_marks *survey_switch(const struct survey *survey, uint32_t node)
{
	return &survey->switches[survey->fabric->nodes[node].sw];
}

/* Up, and nothing about it waits to be read again. */
bool survey_is_fresh(const struct survey *survey, uint32_t port);

/* Nothing is written to a port until both ends of its link are fresh. */
bool survey_is_ready(const struct survey *survey, uint32_t port);

/* Its PortStateChange was clear when last read, and no later reading is owed. */
bool survey_switch_is_calm(const struct survey *survey, uint32_t node);

/* Whether the switch has a link that is, or may be, Active. */
bool survey_switch_is_live(const struct survey *survey, uint32_t node);

/* Whether traffic may be using what an end port holds now. */
bool survey_end_is_live(const struct survey *survey, uint32_t port);

/* How the values that several commands share read as text. Any thread. */
#pragma once

#include "cli/text/output.h"
#include "fabric/fabric.h"
#include "rpc/json.h"

/* A port as commands take it: NAME:PORT. Empty for null. */
struct label show_port(const json_t *port);

/* The "port" of an object, after "guest on" if it says that it is a guest. */
struct label show_place(const json_t *endpoint);

/* Such as "3 min" and "1.2 GB/s"; the second is "-" for null. */
struct label show_age(double seconds);
struct label show_bytes_rate(const json_t *rate);

/* An ISO 8601 time as a short local one, such as "Jan 31 14:30:00". */
struct label show_time(const char *iso);

/* A bit error rate, or "-" for null. */
struct label show_rate(const json_t *rate);

enum style show_state_style(const char *state);
void show_findings(const json_t *findings, size_t most, struct output *out);

/* Each string of an array on a line of its own, after the prefix. */
void show_texts(const json_t *texts, const char *prefix, struct output *out);

/* A cell for each of the members "one|two|three", which are strings, integers or ports. */
void table_members(struct table *table, const json_t *row, const char *members);

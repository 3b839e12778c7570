/*
 * Takes tokens off a line of a topology file. Each scan_ function that takes `at` skips white
 * space first, needs none, ignores letter case, and moves on only if it matches. Any thread.
 */
#pragma once

#include "base/text.h"
#include "wire/link.h"

/* The next line without a terminal's colour and cursor codes; NULL at the end. */
char *scan_next_line(struct lines *lines);

bool scan_text(char **at, const char *text);

/* Base 16 allows a leading 0x. */
bool scan_number(char **at, unsigned base, uint64_t max, uint64_t *value);

/* What stands between double quotes, which it ends in place; or NULL. */
char *scan_quoted(char **at);

/* A width such as 4x, as an enum link_width; 0 if there is none or no link has that width. */
uint8_t scan_width(char **at);

/* A speed's name such as EDR; SPEED_UNKNOWN if there is none. */
enum link_speed scan_speed(char **at);

/* 0 if no link has that many lanes. */
uint8_t scan_width_of_lanes(uint64_t lanes);

/*
 * OpenSM's file grammars share their ways of writing numbers, names and lists, which are read here.
 * Any thread.
 */
#pragma once

#include "base/text.h"

/* Cuts a line at its '#' and strips it, in place. */
char *words_uncomment(char *line);

/* Splits off the first word, in place. The rest has no white space before it. */
char *words_take(char **rest);

bool words_equal(const char *a, const char *b); /* whatever the letter case */

/*
 * Decimal, or hexadecimal after 0x. Refuses a number such as 010, which OpenSM reads as octal and
 * people as decimal or hexadecimal.
 */
bool words_to_number(const char *word, uint64_t min, uint64_t max, uint64_t *value);

/* Hexadecimal, with or without 0x. */
bool words_to_hex(const char *word, uint64_t *value);

/* If the text is a list of several GUIDs, cuts it after the first and returns true. */
bool words_keep_first_guid(char *text);

#define WORDS_FIRST_GUID_NOTICE                                                                \
	"guid names several ports, and Weft uses only the first; for failover, start another " \
	"weftd on each of the others"

/* The specification's code for an MTU given as that code or in bytes. */
bool words_to_mtu(const char *word, uint8_t *code);
bool words_to_rate(const char *word, uint8_t *code);

#define WORDS_MTU_ALLOWED "1 to 5, for 256, 512, 1024, 2048 or 4096 bytes"
#define WORDS_RATE_ALLOWED "a rate code from 2 to 24, such as 3 for 10 Gb/s or 16 for 100 Gb/s"

/* A word from a file, made short and printable for a message. */
struct shown {
	char text[164];
};

struct shown words_show(const char *word);

#define SHOWN(word) (words_show(word).text)

/* Typing mistakes between two words: insertions, deletions, replacements and swaps. */
unsigned words_distance(const char *a, const char *b);

/* Appends to an array of strings, which may be NULL. */
void notices_add(GPtrArray *notices, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prometheus's text format. Any thread. */
#pragma once

#include "base/base.h"

/* A name that ends in _total is a counter, and any other a gauge. */
static inline void exposition_family(GString *out, const char *name, const char *help)
{
	g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* A label's value, in quotes. */
static inline void exposition_quote(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\' || *text == '\n')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *text == '\n' ? 'n' : *text);
	}
	g_string_append_c(out, '"');
}

static inline void exposition_labelled(GString *out, const char *name, const char *label,
				       const char *text, double value)
{
	g_string_append_printf(out, "%s{%s=", name, label);
	exposition_quote(out, text);
	g_string_append_printf(out, "} %.15g\n", value);
}

static inline void exposition_gauge(GString *out, const char *name, const char *help, double value)
{
	exposition_family(out, name, help);
	g_string_append_printf(out, "%s %.15g\n", name, value);
}

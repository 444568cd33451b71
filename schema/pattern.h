/* ECMA-262 regular expressions, through PCRE2. */
#ifndef HC_SCHEMA_PATTERN_H
#define HC_SCHEMA_PATTERN_H

#include "schema/meter.h"

typedef struct pcre2_real_code_8 hc_pattern;

hc_status hc_pattern_compile(const char *text, size_t size, hc_pattern **pattern, hc_error **error);
void hc_pattern_free(hc_pattern *pattern);
/* Whether it matches anywhere in the text. */
bool hc_pattern_matches(const hc_pattern *pattern, const char *text, size_t size, hc_meter *meter);

#endif

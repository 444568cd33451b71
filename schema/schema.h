/* JSON Schema 2020-12 and draft-07, so that a tool gets only arguments that fit its schema and a
 * model is told what to correct. It is our own because Debian packages no validator for C.
 *
 * A schema is compiled once (compile.c, keywords.c, link.c) and then checked from any thread
 * (evaluate.c, rules_*.c). The guest chooses the value, and a small one can take very long to
 * check, so every check has a budget of steps (meter.c). */
#ifndef HC_SCHEMA_SCHEMA_H
#define HC_SCHEMA_SCHEMA_H

#include <hostcall/value.h>

typedef struct hc_schema hc_schema;

/* `source` must outlive the schema. A keyword that cannot be checked is HC_ERR_INVALID, or with
 * `lenient` a warning in the log that names `tool`; it then refuses nothing.
 *
 * `lenient` is for the schema of a server, which checks its arguments again. Patterns are left to
 * it, since their dialect is unknown, and null passes wherever it is the default. */
hc_status hc_schema_compile(const hc_value *source, const char *tool, bool lenient,
                            hc_schema **schema, hc_error **error);
void hc_schema_free(hc_schema *schema);

/* A step is about the work of one keyword on one small value. */
typedef struct hc_schema_budget {
    uint64_t steps;
    bool (*is_abandoned)(void *user); /* asked now and then; may be NULL */
    void *user;
} hc_schema_budget;

/* HC_ERR_INVALID as "PATH: expected THIS, got THAT"; HC_ERR_LIMIT if no verdict was reached. */
hc_status hc_schema_check(const hc_schema *schema, const hc_value *value, hc_schema_budget budget,
                          hc_error **error);

#endif

/* What compile.c, which builds nodes, shares with link.c, which joins them. */
#ifndef HC_SCHEMA_COMPILER_H
#define HC_SCHEMA_COMPILER_H

#include "schema/node.h"

typedef struct hc_compiler {
    hc_schema *schema;
    const char *tool;
    bool lenient;
    hc_status status; /* the first failure, after which work stops */
    hc_error **error;
    unsigned depth;
    unsigned warnings;
    hc_value *resources; /* URI: index of a node */
    hc_value *addresses; /* address of its source: index of a node */
} hc_compiler;

/* Returns `made`, and fails the compilation if that is NULL. */
void *hc_compiler_need(hc_compiler *compiler, void *made);
/* Fails, or warns if lenient. `subject` is quoted before the problem; `path` may be NULL. */
void hc_compiler_report(hc_compiler *compiler, const hc_value_path *path, const char *subject,
                        const char *format, ...) HC_PRINTF(4);
/* NULL once the compilation has failed. */
hc_schema_node *hc_compile_node(hc_compiler *compiler, const hc_value *source,
                                const hc_schema_node *parent, const hc_value_path *path);

/* Records the dialect, $id and anchors of the newest node. */
void hc_link_identify(hc_compiler *compiler, hc_schema_node *node, const hc_value_path *path);
/* Gives each reference its target, and reports those that go round in a circle. */
void hc_link_references(hc_compiler *compiler);

#endif

/* A registry's tools as text for models, type checkers and operators. Each call seals it. */
#ifndef HOSTCALL_STUBS_H
#define HOSTCALL_STUBS_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

typedef enum hc_stub_format {
    HC_STUB_DECLARATIONS, /* host_tools.pyi or host_tools.d.ts; sh has none */
    HC_STUB_PROMPT,       /* how to call tools, an example, and the signatures */
    HC_STUB_SIGNATURES    /* the signatures alone, with their descriptions */
} hc_stub_format;

/* Covers the tool whose exact name is `only`, or all if that is NULL; HC_ERR_NOT_FOUND if there is
 * no such tool. Free `text` with hc_free. */
HC_API hc_status hc_registry_stubs(hc_registry *registry, hc_language language,
                                   hc_stub_format format, const char *only, char **text,
                                   hc_error **error);

/* {"tools", "aggregate"} as `hostcall tools --json` prints them, with `only` as above. */
HC_API hc_status hc_registry_describe(hc_registry *registry, const char *only,
                                      hc_value **description, hc_error **error);

HC_END_DECLS

#endif

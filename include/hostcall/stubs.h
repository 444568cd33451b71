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

/* HC_STUB_PROMPT in the language of `options`, and what else a model should know of hc_run_code
 * with these arguments: the limits, that no variable lasts, and the guest's well-known packages.
 * To find those it runs a short program, so keep the text. If `sandbox` is NULL or gives no answer
 * in 5 s, it names none. `options` and `cancel` may be NULL. Free `text` with hc_free. */
HC_API hc_status hc_run_prompt(hc_sandbox *sandbox, hc_registry *registry, const char *only,
                               const hc_run_options *options, hc_cancel *cancel, char **text,
                               hc_error **error);

/* {"tools", "aggregate"} as `hostcall tools --json` prints them, with `only` as above. */
HC_API hc_status hc_registry_describe(hc_registry *registry, const char *only,
                                      hc_value **description, hc_error **error);

HC_END_DECLS

#endif

/* The steps of hc_run_code, for a kind of workload that composes them itself: make a layout, write
 * the program and the shim into it, dispatch, collect what it needs, and reclaim. */
#ifndef HOSTCALL_KIND_H
#define HOSTCALL_KIND_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

typedef struct hc_layout hc_layout;

/* Names a fresh run directory under the absolute guest path `parent`, and touches no sandbox.
 * `program_name` may be NULL. Refuses names that would shadow the shim, the interpreter's start-up
 * or the transport's files. */
HC_API hc_status hc_guest_run_layout(const char *parent, hc_language language,
                                     const char *program_name, hc_layout **layout,
                                     hc_error **error);
/* Frees the names only; hc_reclaim_run removes the directory. */
HC_API void hc_layout_free(hc_layout *layout);
/* The directory that holds all of the run. Like the next three, an absolute guest path. */
HC_API const char *hc_layout_run_dir(const hc_layout *layout);
/* The program's working directory: the only place for files that a model names. */
HC_API const char *hc_layout_work_dir(const hc_layout *layout);
/* Where the kind writes the program. */
HC_API const char *hc_layout_program_path(const hc_layout *layout);
/* Where the kind writes the source that hc_host_tool_shim gives. */
HC_API const char *hc_layout_shim_path(const hc_layout *layout);

/* The guest's client for the registry's tools. Seals the registry. Free `source` with hc_free. */
HC_API hc_status hc_host_tool_shim(hc_registry *registry, hc_language language, char **source,
                                   hc_error **error);

/* The launcher that hc_dispatch_over_exec writes, for inspection. Free `script` with hc_free. */
HC_API hc_status hc_launcher_script(const hc_layout *layout, const hc_run_options *options,
                                    char **script, hc_error **error);

/* Starts the layout's program, serves its calls, stops what it started and removes all but the
 * work directory. A layout serves one run, and its language overrides that of `options`.
 * Otherwise as hc_run_code. */
HC_API hc_status hc_dispatch_over_exec(hc_sandbox *sandbox, hc_registry *registry,
                                       const hc_layout *layout, const hc_run_options *options,
                                       hc_cancel *cancel, hc_result **result, hc_error **error);

/* Removes the run's directory, unreadable parts included, and follows no link. A failure means
 * that later runs in this sandbox can read what is left. */
HC_API hc_status hc_reclaim_run(hc_sandbox *sandbox, const hc_layout *layout, hc_bound bound,
                                hc_error **error);

HC_END_DECLS

#endif

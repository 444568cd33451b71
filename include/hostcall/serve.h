/* hostcall as an MCP server. A model gets two tools in place of many: search_tools finds the host's
 * tools, and execute_code runs a program that calls them in a sandbox. */
#ifndef HOSTCALL_SERVE_H
#define HOSTCALL_SERVE_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

/* Both run on a worker thread, may block until `cancel`, and hand over what they make. A failure
 * is logged and shown to the model. Tools are loaded once. A sandbox is opened for each workspace
 * and for each execution that finds no spare one, on up to four threads at once. */
typedef hc_status (*hc_load_tools_fn)(hc_cancel *cancel, void *user, hc_registry **registry,
                                      hc_error **error);
typedef hc_status (*hc_open_sandbox_fn)(hc_cancel *cancel, void *user, hc_sandbox **sandbox,
                                        hc_error **error);

/* Serves one client, a message per line, until `input` ends, `output` is closed or `cancel` is
 * requested. It then cancels what runs and removes the workspaces.
 *
 * The descriptors may be pipes, sockets, terminals or regular files. They stay open, and their
 * flags are not changed.
 *
 * `options` and `cancel` may be NULL. The options' language is the default one, and the only one
 * to which their interpreter and "setup" apply. Their "idle_timeout" ends a workspace. Their
 * approver, outputs and output callback are not used. */
HC_API hc_status hc_mcp_serve(int input, int output, hc_load_tools_fn load_tools,
                              hc_open_sandbox_fn open_sandbox, void *user,
                              const hc_run_options *options, hc_cancel *cancel, hc_error **error);

HC_END_DECLS

#endif

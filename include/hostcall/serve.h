/* hostcall as an MCP server. A model gets two tools in place of many: search_tools finds the host's
 * tools, and execute_code runs a program that calls them in a sandbox. */
#ifndef HOSTCALL_SERVE_H
#define HOSTCALL_SERVE_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

/* Both run on a worker thread, may block until `cancel`, and hand over what they make. A failure
 * is logged and shown to the model. Tools are loaded once; see hc_registry_load_to_serve for
 * those that may change. A sandbox is opened for each workspace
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

/* Called once, when clients can connect to `url`. `token` is NULL if there is a token file. */
typedef void (*hc_listening_fn)(const char *url, const char *token, void *user);

/* As hc_mcp_serve, but for many clients, by Streamable HTTP at `address` (HOST:PORT; with port 0
 * the system chooses one), until `cancel` is requested. It needs libmicrohttpd at run time.
 *
 * Each line of `token_file` is a bearer token and the name of its tenant. A tenant has its own
 * sandboxes, workspaces and share of the limits, and all tenants call the same tools. If the file
 * is NULL, one token is made and given to `on_listening`, which may otherwise be NULL.
 *
 * `server_names` lists the DNS names by which clients reach the server, besides localhost and the
 * one in `address`. It ends with NULL, and may be NULL. */
HC_API hc_status hc_mcp_listen(const char *address, const char *token_file,
                               const char *const *server_names, hc_listening_fn on_listening,
                               hc_load_tools_fn load_tools, hc_open_sandbox_fn open_sandbox,
                               void *user, const hc_run_options *options, hc_cancel *cancel,
                               hc_error **error);

HC_END_DECLS

#endif

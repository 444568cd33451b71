/* The tools file: JSON that names commands and MCP servers to offer as tools, and their policy. */
#ifndef HOSTCALL_TOOLS_FILE_H
#define HOSTCALL_TOOLS_FILE_H

#include <hostcall/registry.h>

HC_BEGIN_DECLS

/* Adds all of the file's tools, or none of them. It starts the file's MCP servers to list their
 * tools, and each server runs until the registry has let go of those. */
HC_API hc_status hc_registry_load(hc_registry *registry, const char *path, hc_bound bound,
                                  hc_error **error);
/* Loads several files together: what one client's settings file restricts, such as a rule in
 * "permissions", holds for the servers of all. After a failure, free the registry. */
HC_API hc_status hc_registry_load_files(hc_registry *registry, const char *const *paths,
                                        size_t count, hc_bound bound, hc_error **error);
/* The same, for a registry that goes to hc_mcp_serve. It does not wait for the servers, and a bad
 * entry costs only itself: it is logged and named to the model. A server that does not work is
 * tried again with back-off, and one that changes its tools is followed. Only a fault of a whole
 * file fails. The servers' tools are never in `registry` itself, so only hc_mcp_serve has them.
 * After a failure, free the registry. */
HC_API hc_status hc_registry_load_to_serve(hc_registry *registry, const char *const *paths,
                                           size_t count, hc_bound bound, hc_error **error);

/* Gets the address that the user must open in a browser. It must not wait for them. */
typedef void (*hc_login_fn)(const char *url, void *user);

/* Signs in to an MCP server with OAuth, and stores the tokens for every later load by this user.
 * `server` is a name in the tools file at `path`, or else an address, and then `path` may be NULL.
 * `scope` is NULL, or more scopes to ask for, separated by spaces. It calls `visit` at most once,
 * on this thread, and then waits for the browser. HC_ERR_NOT_FOUND if there is no such server. */
HC_API hc_status hc_server_login(const char *path, const char *server, const char *scope,
                                 hc_login_fn visit, void *user, hc_bound bound, hc_error **error);
/* Deletes the server's tokens, if there are any, and asks their issuer to revoke them. */
HC_API hc_status hc_server_logout(const char *path, const char *server, hc_bound bound,
                                  hc_error **error);

HC_END_DECLS

#endif

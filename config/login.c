/* Signing in and out, for a server that is given by its name in a tools file or by its address. */
#include <hostcall/tools_file.h>

#include <string.h>

#include "config/tools_file.h"
#include "mcp/client/oauth/oauth.h"

static hc_status find_server(const char *path, const char *name, hc_bound bound,
                             hc_server_config *server, hc_error **error)
{
    if (strstr(name, "://")) {
        server->url = strdup(name);
        return server->url ? HC_OK : hc_fail_memory(error);
    }
    if (!path)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"%s\" is not an address; give the tools file that names it (--tools FILE)",
                       name);
    hc_status status = hc_tools_file_read_server(path, name, bound, server, error);
    if (status == HC_OK && !server->url)
        return hc_fail(error, HC_ERR_INVALID,
                       "server \"%s\" has no \"url\"; a \"command\" takes its credentials from "
                       "\"env\"",
                       name);
    return status;
}

/* Frees `server`. An address is not quoted, since it may hold a secret. */
static hc_status finish(hc_server_config *server, hc_status status, hc_error **error)
{
    if (status != HC_OK && server->name && server->url)
        hc_error_context(error, status, "server \"%s\"", server->name);
    hc_server_config_free(server);
    return status;
}

hc_status hc_server_login(const char *path, const char *server, const char *scope,
                          hc_login_fn visit, void *user, hc_bound bound, hc_error **error)
{
    hc_server_config config = {0};
    hc_status status = find_server(path, server, bound, &config, error);
    if (status == HC_OK)
        status = hc_oauth_login(&config, scope, visit, user, bound, error);
    return finish(&config, status, error);
}

hc_status hc_server_logout(const char *path, const char *server, hc_bound bound, hc_error **error)
{
    hc_server_config config = {0};
    hc_status status = find_server(path, server, bound, &config, error);
    if (status == HC_OK)
        status = hc_oauth_logout(&config, bound, error);
    return finish(&config, status, error);
}

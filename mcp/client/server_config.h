/* The MCP client makes other servers' tools into tools of a registry, so that a program calls them
 * like any other and passes the same gates. This header is its entrance. From the top down:
 *
 *   roster.c       for a host that runs for long: retries servers, and follows their lists
 *   tools.c        lists a server's tools, and forwards each call; result.c converts the answer
 *   restrictions.c which of those tools the user allows
 *   resources.c    the tools through which programs list and read a server's resources
 *   rounds.c       repeats a request for which a modern server needs more input
 *   input.c        gives a server its roots and the user's answers; callers.c finds that user
 *   upstream.c     keeps one server connected, and starts it again after it ends
 *   connection.c   the handshake, and requests in the form of the agreed protocol revision
 *   wire.h         how messages travel: stdio_wire.c or http_wire.c
 *   child.c        a stdio server's process; confined.c puts it in a sandbox
 *   oauth/         signs in to an HTTP server, and gives its requests their tokens
 *
 * Only the wires do I/O. The client knows no file format: config/ fills in hc_server_config. */
#ifndef HC_MCP_CLIENT_SERVER_CONFIG_H
#define HC_MCP_CLIENT_SERVER_CONFIG_H

#include <hostcall/registry.h>

#include "base/argv.h"
#include "registry/tool_policy.h"
#include "sandbox/confinement.h"

struct hc_server_config;

/* The first member of what config/ keeps of an entry that names something which is not there. */
typedef struct hc_unresolved {
    /* Tries again to fill in how the server is reached. Success frees this and sets it to NULL. */
    hc_status (*resolve)(struct hc_server_config *config, hc_bound bound, hc_error **error);
    void (*release)(struct hc_unresolved *self);
} hc_unresolved;

#define HC_PROXY_VARIABLES                                                                         \
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"

/* How to sign in. Any of the strings may be NULL. */
typedef struct hc_oauth_config {
    bool is_disabled;
    bool uses_client_credentials;
    char *client_id;
    char *client_secret;
    char *client_metadata_url;
    char *issuer;
    char *scope; /* separated by spaces */
    char *redirect_uri;
    char *login_command; /* what to tell the user to run */
} hc_oauth_config;

/* Start from {0}. It owns all that it points to, and its variables are already expanded. */
typedef struct hc_server_config {
    char *name;
    hc_argv command;            /* the program and its arguments; empty if there is a `url` */
    hc_argv environment;        /* NAME=VALUE, laid over the minimal environment */
    char *directory;            /* absolute; NULL is the host's */
    hc_confinement confinement; /* what it may reach, if `policy.confined` */
    char *url;
    hc_argv headers; /* "Name: value" */
    hc_oauth_config oauth;
    bool has_allow; /* if so, only the tools in `allow` are offered */
    hc_argv allow;
    hc_argv disabled;
    hc_argv approve;     /* tools that need approval, named as in `allow` */
    bool approve_writes; /* so do all without readOnlyHint */
    hc_argv deny_rules;  /* these two are in the form of tool_rules.h */
    hc_argv ask_rules;
    bool has_roots;
    hc_argv roots;             /* file URIs */
    bool resources;            /* whether programs may list and read them */
    bool may_elicit;           /* its calls may have a person behind them */
    hc_tool_policy policy;     /* for each of its tools */
    hc_unresolved *unresolved; /* only a roster takes a server that has this */
} hc_server_config;

/* Clears how the server is reached, and keeps its name and its restrictions. */
void hc_server_config_forget_transport(hc_server_config *config);
/* Leaves it as {0}. */
void hc_server_config_free(hc_server_config *config);
/* Of each call, in seconds. */
double hc_server_config_timeout(const hc_server_config *config);

/* Starts the servers in parallel and appends their tools to the `*tool_count` in `*tools`, an array
 * from malloc or NULL. On failure none is appended and no server is left running. A server lives
 * until its last tool is freed. Takes what `configs` hold whatever it returns, leaving each {0}. */
hc_status hc_servers_start(hc_server_config *configs, size_t count, hc_bound bound,
                           hc_tool ***tools, size_t *tool_count, hc_error **error);

#endif

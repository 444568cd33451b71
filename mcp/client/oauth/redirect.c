#include "mcp/client/oauth/redirect.h"

#include <errno.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/url.h"
#include "mcp/libmicrohttpd.h"

enum { TURN_MS = 100, IDLE_SECONDS = 10, MAX_CONNECTIONS = 32 };

struct hc_redirect {
    const hc_libmicrohttpd *mhd;
    struct MHD_Daemon *daemon;
    char *uri;
    const char *state;
    hc_value *query;
    bool arrived;
    bool answered; /* the browser has its page */
    bool lacks_memory;
};

static enum MHD_Result show(hc_redirect *self, struct MHD_Connection *connection, unsigned code,
                            const char *text)
{
    struct MHD_Response *page =
        self->mhd->create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    if (!page)
        return MHD_NO;
    self->mhd->add_response_header(page, "Content-Type", "text/plain; charset=utf-8");
    self->mhd->add_response_header(page, "Cache-Control", "no-store");
    enum MHD_Result queued = self->mhd->queue_response(connection, code, page);
    self->mhd->destroy_response(page);
    return queued;
}

static const char *argument(hc_redirect *self, struct MHD_Connection *connection, const char *name)
{
    return self->mhd->lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result on_request(void *user, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **request)
{
    static const char *const names[] = {"code", "iss", "error", "error_description"};
    (void)path;
    (void)version;
    (void)upload;
    (void)upload_size;
    hc_redirect *self = user;
    const char *state = argument(self, connection, "state");
    size_t size = strlen(self->state);
    if (self->arrived || strcmp(method, "GET") != 0 || !state || strlen(state) != size ||
        sodium_memcmp(state, self->state, size) != 0)
        return show(self, connection, MHD_HTTP_BAD_REQUEST,
                    "This is not the sign-in that hostcall is waiting for.\n");
    for (size_t i = 0; i < HC_COUNT(names); i++)
        self->lacks_memory |= hc_oauth_set(self->query, names[i],
                                           argument(self, connection, names[i]), NULL) != HC_OK;
    self->arrived = true;
    *request = self;
    return show(self, connection, MHD_HTTP_OK,
                "hostcall has the answer. Close this page, and see the result in the terminal.\n");
}

static void on_completed(void *user, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode reason)
{
    (void)connection;
    (void)reason;
    ((hc_redirect *)user)->answered |= *request != NULL;
}

static hc_status listen_on(hc_redirect *self, uint16_t port, hc_error **error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    errno = 0;
    self->daemon = self->mhd->start_daemon(
        MHD_USE_EPOLL, port, NULL, NULL, on_request, self, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, self, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_END);
    if (!self->daemon)
        return hc_fail_errno(error, errno, "cannot wait for the browser on 127.0.0.1:%u", port);
    return HC_OK;
}

static hc_status start(hc_redirect *self, const char *uri, hc_error **error)
{
    hc_url url = {0};
    hc_status status = hc_libmicrohttpd_load(&self->mhd, error);
    if (status == HC_OK && uri)
        status = hc_url_parse(uri, &url, error);
    if (status == HC_OK)
        status = listen_on(self, (uint16_t)url.port, error);
    hc_url_free(&url);
    if (status != HC_OK)
        return status;
    uint16_t port = self->mhd->get_daemon_info(self->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    self->uri = uri ? strdup(uri) : hc_format("http://127.0.0.1:%u/callback", port);
    self->query = hc_value_new_object();
    return self->uri && self->query ? HC_OK : hc_fail_memory(error);
}

hc_status hc_redirect_open(const char *uri, const char *state, hc_redirect **redirect,
                           hc_error **error)
{
    hc_redirect *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    self->state = state;
    hc_status status = start(self, uri, error);
    if (status == HC_OK)
        *redirect = self;
    else
        hc_redirect_free(self);
    return status;
}

const char *hc_redirect_uri(const hc_redirect *redirect)
{
    return redirect->uri;
}

hc_status hc_redirect_await(hc_redirect *redirect, hc_bound bound, const hc_value **query,
                            hc_error **error)
{
    while (!redirect->answered) {
        hc_status status = hc_bound_check(bound, error);
        if (status != HC_OK)
            return hc_error_context(error, status, "waiting for the browser");
        if (redirect->mhd->run_wait(redirect->daemon, TURN_MS) != MHD_YES)
            return hc_fail(error, HC_ERR_SYSTEM, "cannot wait for the browser");
    }
    *query = redirect->query;
    return redirect->lacks_memory ? hc_fail_memory(error) : HC_OK;
}

void hc_redirect_free(hc_redirect *redirect)
{
    if (!redirect)
        return;
    if (redirect->daemon)
        redirect->mhd->stop_daemon(redirect->daemon);
    hc_value_free(redirect->query);
    free(redirect->uri);
    free(redirect);
}

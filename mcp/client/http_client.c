#include "mcp/client/http_client.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/bound.h"
#include "mcp/client/libcurl.h"

enum {
    MAX_KEPT_CONNECTIONS = 32,
    /* Common servers close an idle connection after 5 s, and a call must not race with that. */
    MAX_IDLE_SECONDS = 3,
    /* How long a stream gets to end once it has given what was wanted, to keep its connection. */
    LINGER_MS = 20
};

struct hc_http_client {
    const hc_libcurl *curl;
    const char *url;
    pthread_mutex_t lock;
    /* Each holds a connection, and serves one thread at a time. */
    CURLM *idle[MAX_KEPT_CONNECTIONS];
    size_t idle_count;
};

typedef struct attempt {
    const hc_libcurl *curl;
    hc_http_transfer *transfer;
    CURL *easy;
    struct curl_slist *headers;
    size_t sent;
    hc_status fault;
} attempt;

hc_status hc_http_client_new(const char *url, hc_http_client **client, hc_error **error)
{
    const hc_libcurl *curl = NULL;
    *client = NULL;
    hc_status status = hc_libcurl_load(&curl, error);
    if (status != HC_OK)
        return status;
    *client = malloc(sizeof **client);
    if (!*client)
        return hc_fail_memory(error);
    **client = (hc_http_client){.curl = curl, .url = url, .lock = PTHREAD_MUTEX_INITIALIZER};
    return HC_OK;
}

void hc_http_client_free(hc_http_client *client)
{
    for (size_t i = 0; client && i < client->idle_count; i++)
        client->curl->multi_cleanup(client->idle[i]);
    free(client);
}

static CURLM *borrow_connection(hc_http_client *client)
{
    pthread_mutex_lock(&client->lock);
    CURLM *multi = client->idle_count > 0 ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);
    return multi ? multi : client->curl->multi_init();
}

static void return_connection(hc_http_client *client, CURLM *multi)
{
    pthread_mutex_lock(&client->lock);
    bool kept = multi && client->idle_count < MAX_KEPT_CONNECTIONS;
    if (kept)
        client->idle[client->idle_count++] = multi;
    pthread_mutex_unlock(&client->lock);
    if (multi && !kept)
        client->curl->multi_cleanup(multi);
}

static size_t send_body(char *out, size_t unit, size_t count, void *user)
{
    attempt *job = user;
    size_t left = job->transfer->body->size - job->sent;
    size_t size = left < unit * count ? left : unit * count;
    memcpy(out, job->transfer->body->data + job->sent, size);
    job->sent += size;
    return size;
}

/* libcurl sends a request again when a kept connection dies, unless it cannot rewind the body. */
static int refuse_rewind(void *user, curl_off_t offset, int origin)
{
    (void)offset;
    (void)origin;
    return ((attempt *)user)->sent == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static curl_socket_t open_socket(void *user, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)user;
    (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Moves past `prefix`, in any case, and the blanks after it. */
static bool take_prefix(const char **at, const char *end, const char *prefix)
{
    size_t size = strlen(prefix);
    if ((size_t)(end - *at) < size || strncasecmp(*at, prefix, size) != 0)
        return false;
    for (*at += size; *at < end && (**at == ' ' || **at == '\t');)
        ++*at;
    return true;
}

static size_t receive_header(const char *at, size_t unit, size_t count, void *user)
{
    attempt *job = user;
    hc_http_transfer *transfer = job->transfer;
    const char *end = at + unit * count;
    job->curl->easy_getinfo(job->easy, CURLINFO_RESPONSE_CODE, &transfer->code);
    if (take_prefix(&at, end, "Content-Type:")) {
        transfer->is_event_stream = take_prefix(&at, end, "text/event-stream");
    } else if (take_prefix(&at, end, "Mcp-Session-Id:")) {
        hc_buffer_truncate(&transfer->session, 0);
        for (; at<end && * at> ' ' && *at <= '~'; at++)
            hc_buffer_putc(&transfer->session, *at);
    }
    if (transfer->session.failed)
        job->fault = HC_ERR_NO_MEMORY;
    return job->fault == HC_OK ? unit * count : 0;
}

static size_t receive_body(const char *bytes, size_t unit, size_t count, void *user)
{
    attempt *job = user;
    if (job->transfer->receive)
        job->fault = job->transfer->receive(job->transfer, bytes, unit * count);
    return job->fault == HC_OK ? unit * count : 0;
}

static bool is_loopback(const char *url)
{
    static const char *const hosts[] = {"//localhost", "//127.0.0.1", "//[::1]"};
    for (size_t i = 0; i < HC_COUNT(hosts); i++) {
        const char *at = url + strcspn(url, "/");
        if (take_prefix(&at, at + strlen(at), hosts[i]) && strchr(":/?", *at))
            return true;
    }
    return false;
}

static bool add_headers(attempt *job)
{
    const hc_argv *headers = job->transfer->headers;
    for (size_t i = 0; i <= headers->count; i++) {
        const char *line = i < headers->count ? headers->words[i] : "Expect:";
        struct curl_slist *longer = job->curl->slist_append(job->headers, line);
        if (!longer)
            return false;
        job->headers = longer;
    }
    return !headers->failed;
}

/* False for want of memory. */
static bool prepare(attempt *job, const char *url)
{
    const hc_buffer *body = job->transfer->body;
    const char *authorities = getenv("SSL_CERT_FILE");
    bool ok = add_headers(job);
#define SET(option, value) (ok &= job->curl->easy_setopt(job->easy, option, value) == CURLE_OK)
    SET(CURLOPT_URL, url);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    SET(CURLOPT_PROTOCOLS_STR, "http,https");
#else
    SET(CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    SET(CURLOPT_USERAGENT, "hostcall");
    SET(CURLOPT_HTTPHEADER, job->headers);
    SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SET(CURLOPT_OPENSOCKETFUNCTION, open_socket);
    SET(CURLOPT_HEADERFUNCTION, receive_header);
    SET(CURLOPT_HEADERDATA, job);
    SET(CURLOPT_WRITEFUNCTION, receive_body);
    SET(CURLOPT_WRITEDATA, job);
    SET(CURLOPT_CUSTOMREQUEST, job->transfer->method);
    if (is_loopback(url))
        SET(CURLOPT_PROXY, "");
    if (authorities && *authorities)
        SET(CURLOPT_CAINFO, authorities);
    if (body) {
        SET(CURLOPT_POST, 1L);
        SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
        SET(CURLOPT_READFUNCTION, send_body);
        SET(CURLOPT_READDATA, job);
        SET(CURLOPT_SEEKFUNCTION, refuse_rewind);
        SET(CURLOPT_SEEKDATA, job);
    }
#undef SET
    return ok;
}

static hc_status explain(const attempt *job, CURLcode result, hc_error **error)
{
    if (job->fault == HC_ERR_NO_MEMORY || result == CURLE_OUT_OF_MEMORY)
        return hc_fail_memory(error);
    if (job->fault != HC_OK)
        return hc_fail(error, job->fault, "its response is %s",
                       job->fault == HC_ERR_LIMIT ? "too large or too deep" : "not JSON");
    if (result == CURLE_OK)
        return HC_OK;
    if (result == CURLE_SEND_FAIL_REWIND)
        return hc_fail(error, HC_ERR_BACKEND, "it closed the connection without answering");
    return hc_fail(error, HC_ERR_BACKEND, "the HTTP request failed (%s); check %s",
                   job->curl->easy_strerror(result),
                   result == CURLE_PEER_FAILED_VERIFICATION
                       ? "its certificate, or name your authority's file in SSL_CERT_FILE"
                       : "its \"url\", and that it is running");
}

static hc_status drive(attempt *job, CURLM *multi, hc_bound bound, hc_error **error)
{
    struct curl_waitfd cancel = {.fd = hc_cancel_fd(bound.cancel), .events = CURL_WAIT_POLLIN};
    hc_http_transfer *transfer = job->transfer;
    bool satisfied = false;
    for (;;) {
        hc_status status = hc_bound_check(bound, satisfied ? NULL : error);
        if (status != HC_OK)
            return satisfied ? HC_OK : status;
        int count = 0;
        if (job->curl->multi_perform(multi, &count) != CURLM_OK)
            return hc_fail_memory(error);
        if (!satisfied && transfer->attend && transfer->attend(transfer)) {
            satisfied = true;
            bound = hc_bound_at_most(bound, LINGER_MS);
        }
        const CURLMsg *done = job->curl->multi_info_read(multi, &count);
        if (done)
            return satisfied ? HC_OK : explain(job, done->data.result, error);
        if (job->curl->multi_poll(multi, &cancel, cancel.fd >= 0, hc_bound_remaining_ms(bound),
                                  NULL) != CURLM_OK)
            return hc_fail(error, HC_ERR_SYSTEM, "cannot wait for its response");
    }
}

hc_status hc_http_perform(hc_http_client *client, hc_http_transfer *transfer, hc_bound bound,
                          hc_error **error)
{
    const hc_libcurl *curl = client->curl;
    attempt job = {.curl = curl, .transfer = transfer, .easy = curl->easy_init()};
    CURLM *multi = borrow_connection(client);
    hc_status status;
    transfer->code = 0;
    transfer->is_event_stream = false;
    if (multi && job.easy && prepare(&job, client->url) &&
        curl->multi_add_handle(multi, job.easy) == CURLM_OK) {
        status = drive(&job, multi, bound, error);
        curl->multi_remove_handle(multi, job.easy);
    } else {
        status = hc_fail_memory(error);
    }
    curl->easy_cleanup(job.easy);
    curl->slist_free_all(job.headers);
    return_connection(client, multi);
    return status;
}

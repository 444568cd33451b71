#include "mcp/client/http_client.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/bound.h"
#include "mcp/client/http_redirect.h"

enum {
    MAX_KEPT_CONNECTIONS = 32,
    MAX_REDIRECTS = 5,
    /* Under a call's default timeout, which could not say that the call did not run. */
    CONNECT_SECONDS = 30,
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
    hc_buffer location;
    hc_status fault;
    char curl_message[CURL_ERROR_SIZE]; /* it can quote the address, so it is never passed on */
} attempt;

/* Whether the response asks for the same request at another address. */
static bool is_redirected(const attempt *job)
{
    return job->transfer->code == 307 || job->transfer->code == 308;
}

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
    } else if (transfer->challenge && take_prefix(&at, end, "WWW-Authenticate:")) {
        for (; at < end && *at != '\r' && *at != '\n'; at++)
            hc_buffer_putc(transfer->challenge, *at);
        hc_buffer_putc(transfer->challenge, ',');
    } else if (take_prefix(&at, end, "Location:")) {
        while (end > at && (unsigned char)end[-1] <= ' ')
            end--;
        hc_buffer_truncate(&job->location, 0);
        hc_buffer_append(&job->location, at, (size_t)(end - at));
    }
    if (transfer->session.failed || job->location.failed)
        job->fault = HC_ERR_NO_MEMORY;
    return job->fault == HC_OK ? unit * count : 0;
}

static size_t receive_body(const char *bytes, size_t unit, size_t count, void *user)
{
    attempt *job = user;
    if (job->transfer->receive && !is_redirected(job))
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

static bool add_header(attempt *job, const char *line)
{
    struct curl_slist *longer = line ? job->curl->slist_append(job->headers, line) : NULL;
    if (longer)
        job->headers = longer;
    return longer != NULL;
}

static bool add_headers(attempt *job)
{
    const hc_argv *headers = job->transfer->headers;
    bool ok = !headers->failed;
    for (size_t i = 0; ok && i < headers->count; i++) {
        const char *line = headers->words[i];
        size_t name_size = strcspn(line, ":");
        bool is_empty =
            line[name_size] && !line[name_size + 1 + strspn(line + name_size + 1, " \t")];
        /* To libcurl, "Name:" removes a header and "Name;" sends an empty one. */
        char *empty = is_empty ? hc_format("%.*s;", (int)name_size, line) : NULL;
        ok = add_header(job, is_empty ? empty : line);
        free(empty);
    }
    return ok && add_header(job, "Expect:");
}

/* Every option here is in libcurl 7.66, since the one that is loaded may be older than the headers.
 * None limits the protocol: an address is http or https, and redirects keep its scheme. */
static hc_status prepare(attempt *job, const char *url, hc_error **error)
{
    const hc_buffer *body = job->transfer->body;
    const char *authorities = getenv("SSL_CERT_FILE");
    CURLcode result = add_headers(job) ? CURLE_OK : CURLE_OUT_OF_MEMORY;
#define SET(option, value)                                                                         \
    (result = result ? result : job->curl->easy_setopt(job->easy, option, value))
    SET(CURLOPT_URL, url);
    SET(CURLOPT_ERRORBUFFER, job->curl_message);
    SET(CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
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
    if (result == CURLE_OK)
        return HC_OK;
    if (result == CURLE_OUT_OF_MEMORY)
        return hc_fail_memory(error);
    return hc_fail(error, HC_ERR_UNSUPPORTED,
                   "this libcurl refuses a setting (%s); install a full build of 7.66 or later",
                   job->curl->easy_strerror(result));
}

static const char *explain_certificate(const attempt *job)
{
    /* libcurl has one code for all of these. */
    if (strstr(job->curl_message, "subject name"))
        return "its TLS certificate is for another host name; check its \"url\"";
    if (strstr(job->curl_message, "expired"))
        return "its TLS certificate has expired; retry once it is renewed";
    return "its TLS certificate is not trusted; name its authority's file in SSL_CERT_FILE";
}

static hc_status explain_unsent(const attempt *job, CURLcode result, hc_error **error)
{
    const char *cause = job->curl->easy_strerror(result);
    long errno_value = 0;
    char text[128];
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "its host name cannot be resolved; check its \"url\", or retry once the "
                       "network is back");
    case CURLE_PEER_FAILED_VERIFICATION:
        return hc_fail(error, HC_ERR_UNSUPPORTED, "%s", explain_certificate(job));
    case CURLE_SSL_CACERT_BADFILE:
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the file of certificate authorities cannot be read; check SSL_CERT_FILE");
    case CURLE_SSL_CONNECT_ERROR:
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the TLS handshake failed; check that its \"url\" serves https");
    case CURLE_COULDNT_CONNECT:
        job->curl->easy_getinfo(job->easy, CURLINFO_OS_ERRNO, &errno_value);
        if (errno_value != 0)
            cause = hc_errno_text((int)errno_value, text, sizeof text);
        break;
    default:
        break;
    }
    return hc_fail(error, HC_ERR_UNSUPPORTED,
                   "the HTTP request could not be sent (%s); check its \"url\", and retry once "
                   "it is running",
                   cause);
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
    /* The code cannot tell: when a kept connection dies after the request, libcurl connects again,
     * and may report that as refused. */
    if (job->transfer->body && job->sent < job->transfer->body->size)
        return explain_unsent(job, result, error);
    if (result == CURLE_SEND_FAIL_REWIND)
        return hc_fail(error, HC_ERR_BACKEND, "it closed the connection without answering");
    return hc_fail(error, HC_ERR_BACKEND,
                   "the HTTP request failed (%s); check its \"url\", and that it is running",
                   job->curl->easy_strerror(result));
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
        if (!satisfied && !is_redirected(job) && transfer->attend && transfer->attend(transfer)) {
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

/* Sets `*next` to the address of a redirect that is to be followed, for the caller to free. */
static hc_status perform_at(hc_http_client *client, const char *url, hc_http_transfer *transfer,
                            hc_bound bound, char **next, hc_error **error)
{
    const hc_libcurl *curl = client->curl;
    attempt job = {.curl = curl, .transfer = transfer, .easy = curl->easy_init()};
    CURLM *multi = borrow_connection(client);
    curl_off_t retry_after = 0;
    transfer->code = 0;
    transfer->is_event_stream = false;
    hc_status status = multi && job.easy ? prepare(&job, url, error) : hc_fail_memory(error);
    if (status == HC_OK && curl->multi_add_handle(multi, job.easy) != CURLM_OK)
        status = hc_fail_memory(error);
    if (status == HC_OK) {
        status = drive(&job, multi, bound, error);
        curl->easy_getinfo(job.easy, CURLINFO_RETRY_AFTER, &retry_after);
        curl->multi_remove_handle(multi, job.easy);
    }
    transfer->retry_after_seconds = retry_after > 0 ? retry_after : 0;
    /* A server may redirect, and hang up, before it has read a long body. */
    if (is_redirected(&job) && job.location.size > 0 &&
        (status == HC_OK || status == HC_ERR_BACKEND || status == HC_ERR_UNSUPPORTED)) {
        hc_error_clear(error);
        status = hc_http_resolve_redirect(curl, url, job.location.data, next, error);
    }
    curl->easy_cleanup(job.easy);
    curl->slist_free_all(job.headers);
    hc_buffer_free(&job.location);
    return_connection(client, multi);
    return status;
}

hc_status hc_http_perform(hc_http_client *client, hc_http_transfer *transfer, hc_bound bound,
                          hc_error **error)
{
    char *next = NULL;
    hc_status status = perform_at(client, client->url, transfer, bound, &next, error);
    for (int count = 0; next && count < MAX_REDIRECTS; count++) {
        char *url = next;
        next = NULL;
        status = perform_at(client, url, transfer, bound, &next, error);
        client->curl->free(url);
    }
    if (next)
        status = hc_fail(error, HC_ERR_UNSUPPORTED,
                         "it redirected more than %d times; write the final address in \"url\"",
                         MAX_REDIRECTS);
    client->curl->free(next);
    return status;
}

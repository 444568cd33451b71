#include "mcp/server/http/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/token.h"
#include "mcp/server/job.h"
#include "mcp/server/messages.h"
#include "mcp/server/protocol.h"

/* Many clients leave without a DELETE. */
enum { MAX_NAMED_SESSIONS = 1024 };

struct hc_http_session {
    hc_http_sessions *set;
    hc_client *client;
    char name[HC_HANDLE_SIZE]; /* or empty */
    bool modern;
    bool may_have_jobs;
    LIST_ENTRY(hc_http_session) in_set;

    pthread_mutex_t lock; /* guards the rest; taken inside the server's lock, never around it */
    LIST_HEAD(, hc_post) posts;
    hc_post *arriving; /* while the loop's thread delivers it */
    pthread_t loop_thread;
};

/* ---- From the server to a post. These run on any thread. ---- */

static bool has_id(const hc_post *post, const hc_value *id)
{
    for (size_t i = 0; i < hc_value_count(post->ids); i++)
        if (hc_is_same_id(hc_value_at(post->ids, i), id))
            return true;
    return false;
}

/* Without an id, any stream will do. The oldest is taken, since a newer post with the same id is
 * about to be refused. */
static hc_post *find_stream(hc_http_session *self, const hc_value *id)
{
    hc_post *found = NULL;
    for (hc_post *post = LIST_FIRST(&self->posts); post; post = LIST_NEXT(post, in_session))
        if (!post->is_done && (id ? has_id(post, id) : hc_value_count(post->ids) > 0))
            found = post;
    return found;
}

static const hc_value *id_answered_by(const hc_value *response)
{
    const hc_value *id = hc_value_get(response, "id");
    for (size_t i = 0; !id && hc_value_type(response) == HC_ARRAY && i < hc_value_count(response);
         i++)
        id = hc_value_get(hc_value_at(response, i), "id");
    return id;
}

static bool write_message(hc_post *post, const hc_value *message, bool as_json)
{
    hc_buffer *out = &post->outbox;
    size_t start = out->size;
    hc_buffer_puts(out, as_json ? "" : "event: message\ndata: ");
    hc_status status = hc_rpc_write_line(message, out, NULL);
    hc_buffer_puts(out, as_json ? "" : "\n");
    if (status == HC_OK && !out->failed)
        return true;
    /* The earlier messages are whole, and a smaller one may still fit. */
    hc_buffer_truncate(out, start);
    out->failed = false;
    return false;
}

static bool route_response(hc_http_session *self, const hc_value *response)
{
    const hc_value *id = id_answered_by(response);
    hc_post *post = self->arriving;
    bool at_once =
        post && pthread_equal(pthread_self(), self->loop_thread) && (!id || has_id(post, id));
    if (!at_once)
        post = id ? find_stream(self, id) : NULL;
    if (!post)
        return true;
    bool as_json = at_once && post->outbox.size == 0;
    post->is_done = write_message(post, response, as_json);
    if (post->is_done && as_json) {
        post->is_json = true;
        (void)hc_value_int(hc_value_get(hc_value_get(response, "error"), "code"),
                           &post->error_code);
    }
    return post->is_done;
}

static bool route_call(hc_http_session *self, const hc_value *call)
{
    hc_post *post = find_stream(self, self->client->related_id);
    return !post || write_message(post, call, false);
}

/* A message whose stream has been closed is dropped. */
static bool route(const hc_value *message, void *session)
{
    hc_http_session *self = session;
    pthread_mutex_lock(&self->lock);
    bool sent = (hc_value_get(message, "method") ? route_call : route_response)(self, message);
    pthread_mutex_unlock(&self->lock);
    uv_async_send(self->set->wake);
    return sent;
}

/* ---- Sessions ---- */

hc_http_session *hc_http_session_new(hc_http_sessions *set, bool modern)
{
    hc_http_session *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (hc_http_session){.set = set,
                              .client = hc_client_new(set->tenant, route, self),
                              .modern = modern,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .loop_thread = pthread_self()};
    if (!self->client) {
        free(self);
        return NULL;
    }
    LIST_INSERT_HEAD(&set->list, self, in_set);
    return self;
}

static void free_session(hc_http_session *self)
{
    assert(LIST_EMPTY(&self->posts));
    LIST_REMOVE(self, in_set);
    hc_client_free(self->client);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static bool is_idle(const hc_http_session *self)
{
    return !self->may_have_jobs && LIST_EMPTY(&self->posts);
}

const char *hc_http_session_give_name(hc_http_session *session)
{
    size_t count = 0;
    hc_http_session *oldest = NULL;
    for (hc_http_session *at = LIST_FIRST(&session->set->list); at; at = LIST_NEXT(at, in_set)) {
        count += at->name[0] != '\0';
        oldest = at->name[0] && is_idle(at) ? at : oldest;
    }
    if (count >= MAX_NAMED_SESSIONS && oldest)
        free_session(oldest);
    hc_token_make(session->name, sizeof session->name);
    return session->name;
}

hc_http_session *hc_http_session_find(hc_http_sessions *set, const char *name)
{
    hc_http_session *found = LIST_FIRST(&set->list);
    while (found && (!found->name[0] || strcmp(found->name, name) != 0))
        found = LIST_NEXT(found, in_set);
    if (found) {
        LIST_REMOVE(found, in_set);
        LIST_INSERT_HEAD(&set->list, found, in_set);
    }
    return found;
}

static bool waits_for(const hc_http_session *self, const hc_value *state)
{
    const hc_job *job = LIST_FIRST(&self->client->jobs);
    return self->modern && job && job->question_id[0] && hc_rpc_is_text(state, job->question_id);
}

hc_http_session *hc_http_session_find_asker(hc_http_sessions *set, const hc_value *state)
{
    hc_server_lock(set->tenant->server);
    hc_http_session *found = LIST_FIRST(&set->list);
    while (found && !waits_for(found, state))
        found = LIST_NEXT(found, in_set);
    hc_server_unlock(set->tenant->server);
    return found;
}

void hc_http_session_end(hc_http_session *session)
{
    session->name[0] = '\0';
    if (session->may_have_jobs)
        hc_jobs_cancel(session->client);
}

/* A cancelled job has no id, but until it ends it holds back the responses of its batch. */
static bool has_job(const hc_post *post)
{
    const hc_client *client = post->session->client;
    for (hc_job *job = LIST_FIRST(&client->jobs); job; job = LIST_NEXT(job, in_client))
        if (has_id(post, job->id) ||
            (job->batch && has_id(post, id_answered_by(job->batch->responses))))
            return true;
    return false;
}

/* A cancelled request gets no response, so its stream is ended here. */
static void settle(hc_http_session *self)
{
    hc_server_lock(self->client->server);
    self->may_have_jobs = self->client->job_count > 0;
    pthread_mutex_lock(&self->lock);
    self->arriving = NULL;
    for (hc_post *post = LIST_FIRST(&self->posts); post; post = LIST_NEXT(post, in_session))
        post->is_done = post->is_done || !has_job(post);
    pthread_mutex_unlock(&self->lock);
    hc_server_unlock(self->client->server);
    uv_async_send(self->set->wake);
}

void hc_http_sessions_tick(hc_http_sessions *set)
{
    for (hc_http_session *next, *at = LIST_FIRST(&set->list); at; at = next) {
        next = LIST_NEXT(at, in_set);
        if (at->may_have_jobs)
            settle(at);
        if (at->may_have_jobs)
            hc_jobs_report_progress(at->client);
        else if (!at->name[0] && is_idle(at))
            free_session(at);
    }
}

void hc_http_sessions_end(hc_http_sessions *set)
{
    for (hc_http_session *at = LIST_FIRST(&set->list); at; at = LIST_NEXT(at, in_set))
        hc_http_session_end(at);
}

void hc_http_sessions_free(hc_http_sessions *set)
{
    for (hc_http_session *next, *at = LIST_FIRST(&set->list); at; at = next) {
        next = LIST_NEXT(at, in_set);
        free_session(at);
    }
}

/* ---- Posts ---- */

/* A response has an id too, but awaits nothing. */
static hc_value *with_id_of(hc_value *ids, const hc_value *message)
{
    const hc_value *id = hc_value_get(message, "id");
    hc_type type = hc_value_type(id);
    bool is_response = !hc_value_get(message, "method") &&
                       (hc_value_get(message, "result") || hc_value_get(message, "error")) &&
                       hc_rpc_is_text(hc_value_get(message, "jsonrpc"), "2.0");
    return (type == HC_STRING || type == HC_INT) && !is_response
               ? hc_with_item(ids, hc_value_copy(id))
               : ids;
}

bool hc_post_deliver(hc_post *post, hc_http_session *session, const hc_rpc_message *message,
                     const hc_buffer *text)
{
    const hc_value *document = message->document;
    post->ids = with_id_of(hc_value_new_array(), document);
    for (size_t i = 0; hc_value_type(document) == HC_ARRAY && i < hc_value_count(document); i++)
        post->ids = with_id_of(post->ids, hc_value_at(document, i));
    if (!post->ids)
        return false;
    post->session = session;
    pthread_mutex_lock(&session->lock);
    LIST_INSERT_HEAD(&session->posts, post, in_session);
    session->arriving = post;
    pthread_mutex_unlock(&session->lock);
    hc_client_receive(session->client, hc_buffer_text(text), text->size);
    settle(session);
    return true;
}

bool hc_post_take(hc_post *post, hc_buffer *out)
{
    pthread_mutex_lock(&post->session->lock);
    *out = hc_buffer_move(&post->outbox);
    bool is_last = post->is_done;
    pthread_mutex_unlock(&post->session->lock);
    return is_last;
}

bool hc_post_has_news(hc_post *post)
{
    pthread_mutex_lock(&post->session->lock);
    bool has_news = post->outbox.size > 0 || post->is_done;
    pthread_mutex_unlock(&post->session->lock);
    return has_news;
}

/* In the legacy era a lost stream is no cancellation, but no question can be put on it. */
static void abandon_jobs(hc_post *post)
{
    for (size_t i = 0; i < hc_value_count(post->ids); i++) {
        hc_job *job = hc_job_find(post->session->client, hc_value_at(post->ids, i));
        if (job)
            job->lost_stream = true;
        if (job && post->session->modern) {
            hc_job_detach(job);
            hc_cancel_request(job->cancel);
        }
    }
}

void hc_post_close(hc_post *post)
{
    hc_http_session *session = post->session;
    if (!session)
        return;
    /* Messages are routed under the server's lock, so none can come between these steps. */
    hc_server_lock(session->client->server);
    if (!post->is_done)
        abandon_jobs(post);
    LIST_REMOVE(post, in_session);
    session->may_have_jobs = session->client->job_count > 0;
    hc_server_unlock(session->client->server);
    hc_value_free(post->ids);
    hc_buffer_free(&post->outbox);
    *post = (hc_post){0};
    if (!session->name[0] && is_idle(session))
        free_session(session);
}

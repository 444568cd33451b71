#include "session/session.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/workers.h"
#include "sandbox/files/tree.h"

enum {
    REMOVE_SECONDS = 30,
    /* A condition cannot be woken by a cancel handle, so one who waits in a queue looks this often.
     */
    QUEUE_CHECK_MS = 20
};

/* ---- The queue ---- */

static void await_change(hc_members *members)
{
    HC_ASSERT_LOCKED(&members->lock);
    int64_t until_ms = hc_now_ms() + QUEUE_CHECK_MS;
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_cond_clockwait(&members->changed, &members->lock, CLOCK_MONOTONIC, &until);
}

static hc_status await_place(hc_session *session, hc_caller *caller, hc_bound bound,
                             hc_error **error)
{
    hc_status status = HC_OK;
    TAILQ_INSERT_TAIL(&session->queue, caller, link);
    while (TAILQ_FIRST(&session->queue) != caller &&
           (status = hc_bound_check(bound, error)) == HC_OK)
        await_change(session->members);
    return status;
}

hc_status hc_session_enter(hc_session *session, hc_caller *caller, hc_bound bound, hc_error **error)
{
    hc_members *members = session->members;
    if (members->fork_generation != hc_fork_generation())
        return hc_fail(error, HC_ERR_INVALID,
                       "the session was opened before this process forked, and belongs to the "
                       "parent; open one after the fork");
    pthread_mutex_lock(&members->lock);
    hc_status status = await_place(session, caller, bound, error);
    if (status == HC_OK && session->has_ended)
        status = hc_fail(error, HC_ERR_SANDBOX_GONE,
                         "the session was ended, with its variables and files, after %g s without "
                         "use; open a new one",
                         members->family.options->idle_timeout);
    pthread_mutex_unlock(&members->lock);
    if (status != HC_OK)
        hc_session_leave(session, caller);
    return status;
}

void hc_session_leave(hc_session *session, hc_caller *caller)
{
    pthread_mutex_lock(&session->members->lock);
    TAILQ_REMOVE(&session->queue, caller, link);
    session->used_ms = hc_now_ms();
    pthread_cond_broadcast(&session->members->changed);
    pthread_mutex_unlock(&session->members->lock);
}

/* ---- The end ---- */

static void forget_interpreter(hc_interpreter *interpreter)
{
    hc_monitor_release(interpreter->monitor);
    *interpreter = (hc_interpreter){0};
}

bool hc_session_drop_interpreter(hc_session *session, hc_language language, bool is_closing)
{
    hc_interpreter *interpreter = &session->interpreters[language];
    bool removed = false;
    if (interpreter->has_started) {
        hc_operation operation;
        const hc_member members[] = {
            {"directory", hc_value_new_string(is_closing ? session->directory : "")}};
        if (hc_operation_init(&operation, interpreter->monitor, "close", interpreter->id,
                              hc_object_of(members, HC_COUNT(members)), NULL) == HC_OK)
            hc_operation_perform(&operation, NULL, NULL);
        removed = hc_value_bool(hc_value_get(operation.done, "removed"));
        hc_operation_clear(&operation);
    }
    forget_interpreter(interpreter);
    return removed;
}

static hc_status remove_own_part(hc_session *session, hc_error **error)
{
    bool removed = false;
    for (unsigned language = 0; language < HC_LANGUAGE_COUNT; language++)
        removed |= hc_session_drop_interpreter(session, (hc_language)language, true);
    hc_sandbox *sandbox = session->members->family.sandbox;
    if (removed || hc_sandbox_is_known_gone(sandbox))
        return HC_OK;
    return hc_sandbox_remove_tree(sandbox, session->directory, hc_within(REMOVE_SECONDS, NULL),
                                  error);
}

static void stop_timekeeper(hc_members *members)
{
    hc_cancel_request(members->closing);
    if (members->has_timekeeper && !pthread_equal(members->timekeeper, pthread_self())) {
        pthread_join(members->timekeeper, NULL);
        members->has_timekeeper = false;
    }
}

/* By whoever is first in its queue. */
static hc_status end_session(hc_session *session, hc_error **error)
{
    hc_members *members = session->members;
    pthread_mutex_lock(&members->lock);
    bool had_ended = session->has_ended;
    bool is_alone = members->live_count == 1;
    session->has_ended = true;
    pthread_mutex_unlock(&members->lock);
    if (had_ended)
        return HC_OK;
    hc_status status = is_alone ? HC_OK : remove_own_part(session, error);
    for (size_t i = 0; i < HC_LANGUAGE_COUNT; i++)
        forget_interpreter(&session->interpreters[i]);

    pthread_mutex_lock(&members->lock);
    bool was_last = --members->live_count == 0;
    pthread_mutex_unlock(&members->lock);
    if (!was_last)
        return status;
    hc_error_clear(error);
    stop_timekeeper(members);
    return hc_family_end(&members->family, error);
}

static void free_members(hc_members *members)
{
    stop_timekeeper(members);
    hc_family_clear(&members->family);
    hc_buffer_free(&members->setup);
    for (size_t i = 0; i < HC_LANGUAGE_COUNT; i++)
        free(members->packages[i]);
    hc_cancel_free(members->closing);
    pthread_cond_destroy(&members->changed);
    pthread_mutex_destroy(&members->lock);
    free(members);
}

hc_status hc_session_close(hc_session *session, hc_error **error)
{
    /* A fork of the host has none of the threads, and must not end what its parent owns. */
    if (!session || session->members->fork_generation != hc_fork_generation())
        return HC_OK;
    hc_members *members = session->members;
    hc_caller caller;
    pthread_mutex_lock(&members->lock);
    await_place(session, &caller, (hc_bound){INT64_MAX, NULL}, NULL);
    pthread_mutex_unlock(&members->lock);
    hc_status status = end_session(session, error);

    pthread_mutex_lock(&members->lock);
    LIST_REMOVE(session, link);
    bool was_last = LIST_EMPTY(&members->list);
    pthread_mutex_unlock(&members->lock);
    free(session->directory);
    free(session);
    if (was_last)
        free_members(members);
    return status;
}

/* ---- The idle time and the leases ---- */

/* Puts `caller` first in the queue of a session that has been idle too long, and returns that. If
 * there is none, it brings *next_ms forward to when there may be. */
static hc_session *claim_expired(hc_members *members, hc_caller *caller, int64_t *next_ms)
{
    int64_t idle_ms = (int64_t)(members->family.options->idle_timeout * 1000) + 1;
    int64_t now = hc_now_ms();
    hc_session *session;
    pthread_mutex_lock(&members->lock);
    LIST_FOREACH(session, &members->list, link) {
        bool is_idle = !session->has_ended && TAILQ_EMPTY(&session->queue);
        int64_t expires_ms = (is_idle ? session->used_ms : now) + idle_ms;
        if (expires_ms <= now) {
            TAILQ_INSERT_TAIL(&session->queue, caller, link);
            break;
        }
        if (expires_ms < *next_ms)
            *next_ms = expires_ms;
    }
    pthread_mutex_unlock(&members->lock);
    return session;
}

static void expire(hc_session *session, hc_caller *caller)
{
    hc_error *error = NULL;
    if (end_session(session, &error) != HC_OK)
        hc_log(HC_LOG_WARNING, "an idle session was not removed: %s", hc_error_message(error));
    hc_error_free(error);
    hc_session_leave(session, caller);
}

static void *keep_time(void *argument)
{
    hc_members *members = argument;
    int64_t interval_ms = hc_family_renewal_ms(&members->family);
    int64_t renewal_ms = interval_ms ? members->family.launched_ms + interval_ms : INT64_MAX;
    while (!hc_cancel_requested(members->closing)) {
        if (hc_now_ms() >= renewal_ms) {
            renewal_ms = hc_now_ms() + interval_ms;
            hc_family_renew_leases(&members->family, members->closing);
        }
        hc_caller caller;
        hc_bound pause = {renewal_ms, members->closing};
        hc_session *expired = claim_expired(members, &caller, &pause.deadline_ms);
        if (expired)
            expire(expired, &caller);
        else
            hc_bound_wait(pause, -1, 0, NULL);
    }
    return NULL;
}

bool hc_session_has_expired(hc_session *session)
{
    pthread_mutex_lock(&session->members->lock);
    bool has_ended = session->has_ended;
    pthread_mutex_unlock(&session->members->lock);
    return has_ended;
}

/* ---- The beginning ---- */

hc_session *hc_session_new(hc_members *members, char *directory)
{
    hc_session *session = directory ? malloc(sizeof *session) : NULL;
    if (!session) {
        free(directory);
        return NULL;
    }
    *session = (hc_session){.members = members, .directory = directory, .used_ms = hc_now_ms()};
    TAILQ_INIT(&session->queue);
    pthread_mutex_lock(&members->lock);
    LIST_INSERT_HEAD(&members->list, session, link);
    members->live_count++;
    pthread_mutex_unlock(&members->lock);
    return session;
}

static hc_status check_options(const hc_run_options **options, hc_error **error)
{
    hc_status status = hc_run_options_resolve(options, error);
    if (status == HC_OK && (*options)->outputs.count)
        return hc_fail(error, HC_ERR_INVALID,
                       "a session has no outputs of its own; name them for one of its executions");
    return status;
}

hc_status hc_session_open_lazily(hc_sandbox *sandbox, hc_registry *registry, const char *setup,
                                 size_t setup_size, const hc_run_options *options,
                                 hc_cancel *cancel, hc_session **session, hc_error **error)
{
    *session = NULL;
    hc_status status = check_options(&options, error);
    if (status != HC_OK)
        return status;
    hc_members *members = malloc(sizeof *members);
    if (!members)
        return hc_fail_memory(error);
    *members = (hc_members){.fork_generation = hc_fork_generation(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    status = hc_family_init(&members->family, sandbox, registry, options, cancel, error);
    if (status == HC_OK && !(members->closing = hc_cancel_new()))
        status = hc_fail_exhausted(error);
    hc_buffer_append(&members->setup, setup ? setup : "", setup ? setup_size : 0);
    if (status == HC_OK &&
        (members->setup.failed ||
         !(*session = hc_session_new(members, strdup(members->family.home->work_dir)))))
        status = hc_fail_memory(error);
    if (status != HC_OK) {
        free_members(members);
        return status;
    }
    /* The lock keeps the thread from expiring a session before its own id is known. */
    pthread_mutex_lock(&members->lock);
    status = hc_thread_start(keep_time, members, &members->timekeeper, error);
    members->has_timekeeper = status == HC_OK;
    pthread_mutex_unlock(&members->lock);
    if (status != HC_OK) {
        hc_session_close(*session, NULL);
        *session = NULL;
    }
    return status;
}

const hc_registry *hc_session_registry(const hc_session *session)
{
    return session->members->family.registry;
}

const char *hc_session_home(const hc_session *session)
{
    return session->members->family.home->run_dir;
}

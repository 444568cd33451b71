/* An agent works in many short steps, and starting an interpreter for each is slow and forgets all.
 * A session keeps one. Each file uses only those below it:
 *
 *   execute.c   opening a session, and one execution from its options to its result
 *   prompt.c    what a model is told of it
 *   fork.c      copying a session
 *   session.c   its life: the queue of callers, the idle time and the end
 *   family.c    what it shares with its forks
 *   monitor.c   the guest that holds their interpreters
 *
 * This header also has what the MCP server needs beyond the public functions. */
#ifndef HC_SESSION_SESSION_H
#define HC_SESSION_SESSION_H

#include <hostcall/session.h>

#include "session/family.h"

/* As hc_session_open, but no interpreter starts until a program needs it. `setup` runs when the one
 * for the language of `options` does. */
hc_status hc_session_open_lazily(hc_sandbox *sandbox, hc_registry *registry, const char *setup,
                                 size_t setup_size, const hc_run_options *options,
                                 hc_cancel *cancel, hc_session **session, hc_error **error);
/* As hc_session_run, but `options` are complete and inherit nothing. With `final` the interpreter
 * ends as a plain program would, with all that it started, and the state is HC_STATE_NONE. Only
 * hc_session_close may then follow. A `registry` that is not NULL takes the place of the session's
 * for this execution. */
hc_status hc_session_execute(hc_session *session, const char *code, size_t size,
                             const hc_run_options *options, hc_registry *registry, bool final,
                             hc_cancel *cancel, hc_result **result, hc_error **error);
/* The one that it was opened with. */
const hc_registry *hc_session_registry(const hc_session *session);
/* Whether it has been ended for being idle. */
bool hc_session_has_expired(hc_session *session);
/* The directory under the work root that holds all of the family, its guests included. */
const char *hc_session_home(const hc_session *session);

/* ---- For this folder ---- */

/* A family with its members, and the thread that renews its leases and ends its idle members. */
typedef struct hc_members {
    hc_family family;
    hc_buffer setup;
    unsigned fork_generation;
    atomic_uint_fast64_t last_id; /* of an interpreter or a fork's directory */
    pthread_t timekeeper;
    bool has_timekeeper;
    hc_cancel *closing; /* ends that thread */

    pthread_mutex_t lock; /* guards the rest, and the members' queues */
    pthread_cond_t changed;
    LIST_HEAD(, hc_session) list;      /* those that are not closed; the last frees all this */
    size_t live_count;                 /* those that have not ended; the last ends the family */
    char *packages[HC_LANGUAGE_COUNT]; /* the prompt's line; set once, and NULL until then */
} hc_members;

typedef struct hc_interpreter {
    hc_monitor *monitor; /* NULL if there is no interpreter */
    uint64_t id;
    bool has_started;
} hc_interpreter;

/* A place in a session's queue. */
typedef struct hc_caller {
    TAILQ_ENTRY(hc_caller) link;
} hc_caller;

struct hc_session {
    hc_members *members;
    char *directory;

    /* These belong to whoever is first in the queue. */
    hc_interpreter interpreters[HC_LANGUAGE_COUNT];
    hc_registry *registry; /* of this execution, where it is not the family's */
    bool is_set_up;
    uint64_t execution_count;

    /* Under the members' lock. */
    LIST_ENTRY(hc_session) link;
    TAILQ_HEAD(, hc_caller) queue;
    int64_t used_ms;
    bool has_ended;
};

/* Takes `directory`. NULL means no memory. */
hc_session *hc_session_new(hc_members *members, char *directory);
/* Waits until `caller` is first in the queue. Success must be paired with hc_session_leave.
 * HC_ERR_SANDBOX_GONE if the session has expired. */
hc_status hc_session_enter(hc_session *session, hc_caller *caller, hc_bound bound,
                           hc_error **error);
void hc_session_leave(hc_session *session, hc_caller *caller);
/* Ends the language's interpreter, if there is one. With `is_closing`, an empty working directory
 * goes with it. Says whether it did. */
bool hc_session_drop_interpreter(hc_session *session, hc_language language, bool is_closing);

#endif

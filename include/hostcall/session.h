/* Sessions: an interpreter that lasts, so that each program finds the variables, imports and files
 * that earlier ones left. */
#ifndef HOSTCALL_SESSION_H
#define HOSTCALL_SESSION_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

typedef struct hc_session hc_session;

/* What an execution left of the session's variables. Files and tool calls are never undone. */
typedef enum hc_state {
    HC_STATE_NONE,        /* the result is a plain run's */
    HC_STATE_KEPT,        /* they are as the program left them */
    HC_STATE_ROLLED_BACK, /* they are as they were before this execution */
    HC_STATE_LOST         /* they are gone, and the next execution starts a new interpreter */
} hc_state;

/* Starts an interpreter for the language of `options`, puts their inputs in its working directory,
 * and runs `setup`, which may be NULL. It fails unless that program exits with 0. A NULL `sandbox`
 * opens the default one, which shows the guest the interpreter and ends with the session.
 *
 * It borrows `registry` and `options`, which may be NULL, until the session and all its forks are
 * closed. The option "idle_timeout" of hc_run_options_set ends a session that has been unused for
 * that many seconds; the default is 1800. */
HC_API hc_status hc_session_open(hc_sandbox *sandbox, hc_registry *registry, const char *setup,
                                 size_t setup_size, const hc_run_options *options,
                                 hc_cancel *cancel, hc_session **session, hc_error **error);

/* Runs one program, after those that other threads asked for earlier. Its timeout counts from when
 * it starts. What `options` leaves unset comes from the session's, except inputs and outputs. The
 * interpreter, the environment and the channel are the session's alone. Each language has an
 * interpreter of its own, in the same directory. Otherwise as hc_run_code. */
HC_API hc_status hc_session_run(hc_session *session, const char *code, size_t size,
                                const hc_run_options *options, hc_cancel *cancel,
                                hc_result **result, hc_error **error);

/* A session with a copy of this one's variables and working directory, in the same sandbox. It may
 * outlive this one. HC_ERR_UNSUPPORTED once JavaScript has run in the session. */
HC_API hc_status hc_session_fork(hc_session *session, hc_bound bound, hc_session **fork,
                                 hc_error **error);

/* As hc_run_prompt, for hc_session_run with these `options`, which may be NULL. The guest is asked
 * for its packages once for each language. */
HC_API hc_status hc_session_prompt(hc_session *session, const hc_run_options *options,
                                   hc_cancel *cancel, char **text, hc_error **error);

/* Stops the session's processes, removes its files and frees it, whatever the status. A failure
 * means that something may be left in the sandbox. Call it only after the session's other calls
 * have returned. Accepts NULL. */
HC_API hc_status hc_session_close(hc_session *session, hc_error **error);

/* What the execution left of its session's variables. */
HC_API hc_state hc_result_state(const hc_result *result);

HC_END_DECLS

#endif

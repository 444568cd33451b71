/* One thread (serve.c) does all the I/O and hands each message to protocol.c. A request that may
 * block becomes a job on a worker of its own. "The lock" is the server's. */
#ifndef HC_MCP_SERVER_SERVER_H
#define HC_MCP_SERVER_SERVER_H

#include <hostcall/serve.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/buffer.h"
#include "mcp/jsonrpc.h"
#include "run/options.h"

enum { HC_HANDLE_SIZE = 33 };

typedef struct hc_job hc_job;
typedef struct hc_workspace hc_workspace;

typedef struct hc_server {
    hc_load_tools_fn load_tools;
    hc_open_sandbox_fn open_sandbox;
    void *user;
    const hc_run_options *options;
    hc_value *schemas; /* of our own tools' arguments, by name */
    hc_cancel *stopping;
    int wake[2];

    pthread_mutex_t lock;
    pthread_cond_t changed; /* also broadcast each second */
    hc_buffer outbox;
    LIST_HEAD(, hc_job) jobs;
    size_t job_count;
    size_t thread_count;
    size_t running_count;
    bool session_can_elicit; /* as `initialize` declared */
    bool tools_settled;      /* the next two are then fixed */
    hc_registry *registry;
    hc_error *tools_error;
    LIST_HEAD(, hc_workspace) workspaces; /* the most recently used first */

    pthread_mutex_t sandbox_lock; /* held while one opens, and never with the lock */
    hc_sandbox *sandbox;
    uint64_t sandbox_generation;
} hc_server;

/* A request, borrowed from its message. */
typedef struct hc_incoming {
    const hc_value *id;
    const hc_value *params;
    bool modern; /* it names its protocol version, as each does from 2026-07-28 */
    bool can_elicit;
} hc_incoming;

/* Returns the request's result, or NULL for want of memory. */
typedef hc_value *(*hc_job_fn)(hc_job *job);

struct hc_job {
    hc_server *server;
    hc_job_fn work;
    hc_value *arguments;
    hc_cancel *cancel;
    bool modern;
    _Atomic uint64_t calls_answered;

    /* Under the lock. */
    hc_value *id; /* NULL after an input-required result until the retry, and once cancelled */
    hc_value *progress_token;
    int64_t progress;
    bool can_elicit;
    char ticket[HC_HANDLE_SIZE]; /* by which the client answers a question; else empty */
    hc_cancel *answered;         /* while the approver waits */
    hc_answer answer;
    LIST_ENTRY(hc_job) in_server;
};

/* ---- serve.c ---- */

void hc_server_lock(hc_server *server);
/* Also wakes all who wait for a change. */
void hc_server_unlock(hc_server *server);
void hc_server_wake(hc_server *server);
/* Under the lock. The server outlives `body`, whose last act is hc_server_thread_done. */
hc_status hc_server_spawn(hc_server *server, void (*body)(void *), void *argument,
                          hc_error **error);
void hc_server_thread_done(hc_server *server);

/* ---- protocol.c, under the lock ---- */

void hc_server_receive(hc_server *server, const char *line, size_t size);

/* ---- job.c, under the lock ---- */

void hc_job_start(hc_server *server, const hc_incoming *request, hc_job_fn work);
/* Makes `request` the one that the job's progress and result go to. False means no memory. */
bool hc_job_attach(hc_job *job, const hc_incoming *request);
void hc_job_detach(hc_job *job);
hc_job *hc_job_find(hc_server *server, const hc_value *id);
void hc_job_report_progress(hc_job *job);
/* Waits for a change. False once the job is cancelled or the deadline has passed. */
bool hc_job_wait(hc_job *job, int64_t deadline_ms);

/* ---- approval.c ---- */

void hc_job_approve(hc_question *question, void *user);
/* Under the lock: the response to an elicitation/create, and a retry with its requestState. */
void hc_approval_take_response(hc_server *server, const hc_rpc_message *message);
void hc_approval_take_retry(hc_server *server, const hc_incoming *request);

/* ---- The jobs: describe.c, search.c and execute.c ---- */

hc_value *hc_job_list_tools(hc_job *job);
hc_value *hc_job_search_tools(hc_job *job);
hc_value *hc_job_execute_code(hc_job *job);

/* ---- arguments.c ---- */

/* Checks the job's arguments against the schema of `tool`, and finds the language they ask for. */
hc_status hc_job_check_arguments(const hc_job *job, const char *tool, hc_language *language,
                                 hc_error **error);

/* ---- supplies.c ---- */

/* Under the lock: starts to load the tools and open the sandbox. */
hc_status hc_supplies_start(hc_server *server, hc_error **error);
/* After success the server's registry may be used. */
hc_status hc_supplies_await_tools(hc_job *job, int64_t deadline_ms, hc_error **error);
/* The caller owns a sandbox that has just been seen to work. */
hc_status hc_supplies_take_sandbox(hc_job *job, hc_sandbox **sandbox, hc_error **error);

#endif

#include "base/workers.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"

enum { IDLE_SECONDS = 2 };

typedef struct worker {
    struct worker *next_idle;
    sem_t wake;
    void (*job)(void *);
    void *argument;
} worker;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
/* A stack, so that steady work stays on one warm thread and the others time out. */
static worker *idle;

static void lock_pool(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child has none of the parent's threads, so a job given to one would never run. */
static void forget_threads(void)
{
    idle = NULL;
    unlock_pool();
}

static void install_fork_handlers(void)
{
    pthread_atfork(lock_pool, unlock_pool, forget_threads);
}

static bool leave_idle_stack(const worker *self)
{
    lock_pool();
    worker **link = &idle;
    while (*link && *link != self)
        link = &(*link)->next_idle;
    bool found = *link != NULL;
    if (found)
        *link = self->next_idle;
    unlock_pool();
    return found;
}

static bool await_job(worker *self)
{
    lock_pool();
    self->next_idle = idle;
    idle = self;
    unlock_pool();
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += IDLE_SECONDS;
        if (sem_timedwait(&self->wake, &until) == 0)
            return true;
        /* A worker that is no longer on the stack has just been chosen, and its job is coming. */
        if (errno == ETIMEDOUT && leave_idle_stack(self))
            return false;
    }
}

static void *work(void *argument)
{
    worker *self = argument;
    do
        self->job(self->argument);
    while (await_job(self));
    sem_destroy(&self->wake);
    free(self);
    return NULL;
}

hc_status hc_thread_start(void *(*body)(void *), void *argument, pthread_t *thread,
                          hc_error **error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? hc_fail_errno(error, failure, "cannot start a thread") : HC_OK;
}

static hc_status start_worker(void (*job)(void *), void *argument, hc_error **error)
{
    worker *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return hc_fail_memory(error);
    *fresh = (worker){.job = job, .argument = argument};
    sem_init(&fresh->wake, 0, 0);
    pthread_t thread;
    hc_status status = hc_thread_start(work, fresh, &thread, error);
    if (status != HC_OK) {
        free(fresh);
        return status;
    }
    pthread_detach(thread);
    return HC_OK;
}

hc_status hc_workers_run(void (*job)(void *argument), void *argument, hc_error **error)
{
    pthread_once(&fork_handlers, install_fork_handlers);
    lock_pool();
    worker *chosen = idle;
    if (chosen)
        idle = chosen->next_idle;
    unlock_pool();
    if (!chosen)
        return start_worker(job, argument, error);
    chosen->job = job;
    chosen->argument = argument;
    sem_post(&chosen->wake);
    return HC_OK;
}

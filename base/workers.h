/* Threads for blocking work, shared by the process. The pool grows so that no job waits for
 * another, idle threads end, and all signals are blocked on them. */
#ifndef HC_BASE_WORKERS_H
#define HC_BASE_WORKERS_H

#include <pthread.h>

#include <hostcall/base.h>

hc_status hc_workers_run(void (*job)(void *argument), void *argument, hc_error **error);
/* A thread outside the pool, for an owner that joins it. */
hc_status hc_thread_start(void *(*body)(void *), void *argument, pthread_t *thread,
                          hc_error **error);

#endif

/* Threads for blocking work, shared by the process. A tool may block for as long as it likes, so
 * the pool grows and no job waits for another; libuv's pool has four threads, and `exit` waits for
 * them. Idle threads end. All signals are blocked on them, so the host's handlers never run there.
 */
#ifndef HC_BASE_WORKERS_H
#define HC_BASE_WORKERS_H

#include <pthread.h>

#include <hostcall/base.h>

hc_status hc_workers_run(void (*job)(void *argument), void *argument, hc_error **error);
/* A thread outside the pool, for an owner that joins it. */
hc_status hc_thread_start(void *(*body)(void *), void *argument, pthread_t *thread,
                          hc_error **error);

#endif

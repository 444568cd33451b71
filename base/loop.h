/* A libuv loop with one alarm, and a queue of tasks that other threads post to it. */
#ifndef HC_BASE_LOOP_H
#define HC_BASE_LOOP_H

#include <pthread.h>
#include <uv.h>

#include <hostcall/base.h>

/* The first member of a larger struct. `run` is called once on the loop's thread, and frees it. */
typedef struct hc_task {
    void (*run)(struct hc_task *task);
    struct hc_task *next;
} hc_task;

typedef struct hc_loop_callbacks {
    void (*on_alarm)(void *owner);
    void (*on_cancel)(void *owner);
    void (*on_no_memory)(void *owner);
} hc_loop_callbacks;

typedef struct hc_loop {
    uv_loop_t uv;
    uv_async_t wakeup;
    uv_timer_t alarm;
    uv_poll_t cancel_watch;
    int64_t alarm_ms;
    bool is_open;
    bool stopped;
    hc_loop_callbacks callbacks;
    void *owner;
    pthread_mutex_t lock;
    hc_task *first;
    hc_task *last;
    bool task_lost;
    bool expects_task;
    bool is_looking; /* so a task that is posted needs no wake-up */
} hc_loop;

/* `loop` starts zeroed, and must be closed whatever the status. */
hc_status hc_loop_open(hc_loop *loop, hc_loop_callbacks callbacks, void *owner, hc_cancel *cancel,
                       hc_error **error);
void hc_loop_run(hc_loop *loop);
void hc_loop_stop(hc_loop *loop);
/* Runs the tasks that are left. No thread may post any more. */
void hc_loop_close(hc_loop *loop);

/* Brings the alarm forward, if it is set for later. */
void hc_loop_wake_at(hc_loop *loop, int64_t when_ms);
void hc_loop_start_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms);

/* Says that another thread is about to post a task. The loop then looks for it for some
 * microseconds before it sleeps, since falling asleep and being woken takes longer than a small
 * tool. */
void hc_loop_expect_task(hc_loop *loop);

/* From any thread. */
void hc_loop_post(hc_loop *loop, hc_task *task);
void hc_loop_post_no_memory(hc_loop *loop);

/* Whether `count` more descriptors could be opened now: 0, or a negated errno. */
int hc_check_descriptor_room(unsigned count);

#endif

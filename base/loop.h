/* A run's event loop, with one alarm and a mailbox for other threads. */
#ifndef HC_BASE_LOOP_H
#define HC_BASE_LOOP_H

#include <pthread.h>
#include <uv.h>

#include <hostcall/base.h>

/* The first member of a message. `open` runs once on the loop's thread, and frees the message. */
typedef struct hc_mail {
    void (*open)(struct hc_mail *mail, void *owner);
    struct hc_mail *next;
} hc_mail;

typedef struct hc_loop_callbacks {
    void (*on_alarm)(void *owner);
    void (*on_cancel)(void *owner);
    void (*on_no_memory)(void *owner);
} hc_loop_callbacks;

typedef struct hc_loop {
    uv_loop_t uv;
    uv_async_t doorbell;
    uv_timer_t alarm;
    uv_poll_t cancel_watch;
    int64_t alarm_ms;
    bool is_open;
    bool stopped;
    hc_loop_callbacks callbacks;
    void *owner;
    pthread_mutex_t lock;
    hc_mail *first;
    hc_mail *last;
    bool mail_lost;
} hc_loop;

/* `loop` starts zeroed, and must be closed whatever the status. */
hc_status hc_loop_open(hc_loop *loop, hc_loop_callbacks callbacks, void *owner, hc_cancel *cancel,
                       hc_error **error);
void hc_loop_run(hc_loop *loop);
void hc_loop_stop(hc_loop *loop);
/* Opens the mail that is left. No thread may post any more. */
void hc_loop_close(hc_loop *loop);

/* Brings the alarm forward, if it is set for later. */
void hc_loop_wake_at(hc_loop *loop, int64_t when_ms);
void hc_loop_start_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms);

/* From any thread. */
void hc_loop_post(hc_loop *loop, hc_mail *mail);
void hc_loop_post_no_memory(hc_loop *loop);

#endif

#include "base/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/error.h"

/* The first loop of a process takes 6 descriptors, or 7 where libuv uses io_uring. */
enum { FIRST_LOOP_FDS = 7 };
enum { EXPECTED_WITHIN_NS = 40 * 1000 };

static void run_tasks(hc_loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    hc_task *task = loop->first;
    bool lost = loop->task_lost;
    loop->first = loop->last = NULL;
    pthread_mutex_unlock(&loop->lock);
    while (task) {
        hc_task *next = task->next;
        task->run(task);
        task = next;
    }
    if (lost)
        loop->callbacks.on_no_memory(loop->owner);
}

static void on_wakeup(uv_async_t *wakeup)
{
    run_tasks(wakeup->loop->data);
}

static void on_alarm(uv_timer_t *alarm)
{
    hc_loop *loop = alarm->loop->data;
    loop->alarm_ms = INT64_MAX;
    loop->callbacks.on_alarm(loop->owner);
}

static void on_cancel(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    hc_loop *loop = watch->loop->data;
    uv_poll_stop(watch);
    loop->callbacks.on_cancel(loop->owner);
}

/* ---- Making a loop without libuv's aborts and leaks. These return 0 or a negated errno. ---- */

/* Reading or writing it fails with EBADF, as on a closed descriptor. */
static int open_placeholder(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/* libuv aborts when it closes a descriptor of its own that is 0, 1 or 2. The placeholders stay,
 * since another thread may be making a loop at any moment. */
static int occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) >= 0)
            continue;
        int fd = open_placeholder();
        if (fd < 0)
            return -errno;
        if (fd > STDERR_FILENO)
            close(fd);
    }
    return 0;
}

int hc_check_descriptor_room(unsigned count)
{
    if (count == 0)
        return 0;
    int fd = open_placeholder();
    if (fd < 0)
        return -errno;
    int failure = hc_check_descriptor_room(count - 1);
    close(fd);
    return failure;
}

static int init_or_undo(uv_loop_t *uv)
{
    int failure = uv_loop_init(uv);
    /* libuv 1.44 leaves its epoll descriptor open. A version that closes it sets it to -1. */
    if (failure && uv->backend_fd > STDERR_FILENO)
        close(uv->backend_fd);
    return failure;
}

/* With its first loop libuv makes a pipe for the whole process, and aborts if it cannot. Threads
 * take turns until then, so that one's check does not use up the room that another has found. */
static int init_loop(uv_loop_t *uv)
{
    static pthread_mutex_t first_loop = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool has_pipe;
    int failure = occupy_closed_streams();
    if (failure || has_pipe)
        return failure ? failure : init_or_undo(uv);
    pthread_mutex_lock(&first_loop);
    failure = has_pipe ? 0 : hc_check_descriptor_room(FIRST_LOOP_FDS);
    if (!failure)
        failure = init_or_undo(uv);
    if (!failure)
        has_pipe = true;
    pthread_mutex_unlock(&first_loop);
    return failure;
}

hc_status hc_loop_open(hc_loop *loop, hc_loop_callbacks callbacks, void *owner, hc_cancel *cancel,
                       hc_error **error)
{
    int failure = init_loop(&loop->uv);
    if (!failure) {
        loop->is_open = true;
        loop->uv.data = loop;
        loop->callbacks = callbacks;
        loop->owner = owner;
        loop->alarm_ms = INT64_MAX;
        pthread_mutex_init(&loop->lock, NULL);
        uv_timer_init(&loop->uv, &loop->alarm);
        failure = uv_async_init(&loop->uv, &loop->wakeup, on_wakeup);
    }
    if (!failure && cancel)
        failure = uv_poll_init(&loop->uv, &loop->cancel_watch, hc_cancel_fd(cancel));
    if (!failure && cancel)
        failure = uv_poll_start(&loop->cancel_watch, UV_READABLE, on_cancel);
    return failure ? hc_fail_errno(error, -failure, "cannot make an event loop") : HC_OK;
}

static bool look_again(hc_loop *loop, bool may_go_on)
{
    pthread_mutex_lock(&loop->lock);
    bool looks = loop->is_looking = may_go_on && !loop->first;
    pthread_mutex_unlock(&loop->lock);
    return looks;
}

static void take_expected_task(hc_loop *loop)
{
    loop->expects_task = false;
    uint64_t until = uv_hrtime() + EXPECTED_WITHIN_NS;
    while (look_again(loop, uv_hrtime() < until))
        sched_yield();
    run_tasks(loop);
}

void hc_loop_expect_task(hc_loop *loop)
{
    loop->expects_task = true;
}

void hc_loop_run(hc_loop *loop)
{
    while (!loop->stopped) {
        uv_run(&loop->uv, UV_RUN_ONCE);
        if (loop->expects_task)
            take_expected_task(loop);
    }
}

void hc_loop_stop(hc_loop *loop)
{
    if (!loop->stopped)
        uv_stop(&loop->uv);
    loop->stopped = true;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void hc_loop_close(hc_loop *loop)
{
    if (!loop->is_open)
        return;
    loop->stopped = true;
    run_tasks(loop);
    uv_walk(&loop->uv, close_handle, NULL);
    while (uv_loop_close(&loop->uv) == UV_EBUSY)
        uv_run(&loop->uv, UV_RUN_NOWAIT);
    pthread_mutex_destroy(&loop->lock);
    loop->is_open = false;
}

void hc_loop_start_timer(uv_timer_t *timer, uv_timer_cb callback, int64_t delay_ms)
{
    /* libuv counts from a cached time, which a blocking call may have left far behind. */
    uv_update_time(timer->loop);
    uv_timer_start(timer, callback, delay_ms > 0 ? (uint64_t)delay_ms : 1, 0);
}

void hc_loop_wake_at(hc_loop *loop, int64_t when_ms)
{
    if (when_ms >= loop->alarm_ms)
        return;
    loop->alarm_ms = when_ms;
    hc_loop_start_timer(&loop->alarm, on_alarm, when_ms - hc_now_ms());
}

void hc_loop_post(hc_loop *loop, hc_task *task)
{
    task->next = NULL;
    pthread_mutex_lock(&loop->lock);
    *(loop->last ? &loop->last->next : &loop->first) = task;
    loop->last = task;
    bool needs_wakeup = !loop->is_looking;
    pthread_mutex_unlock(&loop->lock);
    if (needs_wakeup)
        uv_async_send(&loop->wakeup);
}

void hc_loop_post_no_memory(hc_loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    loop->task_lost = true;
    pthread_mutex_unlock(&loop->lock);
    uv_async_send(&loop->wakeup);
}

#include "console.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "status.h"

enum { PATIENCE_SECONDS = 2 };

typedef struct chunk {
    struct chunk *next;
    hc_output_stream stream;
    size_t size;
    char bytes[];
} chunk;

/* The run's limits on output and calls bound the queue. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t writer;
    hc_cancel *cancel; /* set while the writer runs */
    chunk *first, *last;
    bool finishing;
    bool hold_wanted;
    bool holding;
    bool stderr_mid_line;
    int stdout_errno;
    uint64_t chunks_written;
} console = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Returns 0 or an errno. */
static int write_all(hc_output_stream stream, const char *bytes, size_t size)
{
    struct pollfd target = {stream == HC_STDOUT ? STDOUT_FILENO : STDERR_FILENO, POLLOUT, 0};
    while (size > 0) {
        ssize_t written = write(target.fd, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            /* The descriptor is inherited, and another process may have made it non-blocking. */
            poll(&target, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Needs the lock. */
static void record_outcome(hc_output_stream stream, int failure)
{
    if (failure && stream == HC_STDOUT)
        console.stdout_errno = failure;
    if (console.cancel && failure && (stream == HC_STDOUT || failure == EPIPE))
        hc_cancel_request(console.cancel);
}

/* Needs the lock. False if the time ran out. */
static bool await_change(int seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += seconds;
    return pthread_cond_timedwait(&console.changed, &console.lock, &until) == 0;
}

/* Needs the lock, and lets go of it meanwhile, since a terminal can block. */
static void update_status(void (*update)(void))
{
    pthread_mutex_unlock(&console.lock);
    update();
    pthread_mutex_lock(&console.lock);
}

/* Needs the lock. Leaves the terminal to an approval question until console_release. */
static void pause_writer(void)
{
    update_status(status_erase);
    console.holding = true;
    pthread_cond_broadcast(&console.changed);
    while (console.hold_wanted)
        pthread_cond_wait(&console.changed, &console.lock);
    console.holding = false;
}

static void *write_queue(void *unused)
{
    pthread_mutex_lock(&console.lock);
    while (console.first || !console.finishing) {
        chunk *next = console.first;
        if (console.hold_wanted) {
            pause_writer();
            continue;
        }
        if (!next) {
            if (!await_change(1))
                update_status(status_draw);
            continue;
        }
        pthread_mutex_unlock(&console.lock);
        status_make_way(next->stream, next->bytes, next->size);
        int failure = write_all(next->stream, next->bytes, next->size);
        pthread_mutex_lock(&console.lock);
        record_outcome(next->stream, failure);
        assert(console.first == next); /* others only append while the lock is released */
        console.first = next->next;
        console.chunks_written++;
        free(next);
    }
    status_erase();
    console.cancel = NULL;
    pthread_cond_broadcast(&console.changed);
    pthread_mutex_unlock(&console.lock);
    return unused;
}

hc_status console_start(hc_cancel *cancel, hc_error **error)
{
    pthread_mutex_lock(&console.lock);
    assert(!console.cancel); /* one writer owns the queue */
    int failure = pthread_create(&console.writer, NULL, write_queue, NULL);
    if (!failure) {
        pthread_detach(console.writer);
        console.cancel = cancel;
    }
    pthread_mutex_unlock(&console.lock);
    if (failure)
        return hc_fail(error, HC_ERR_SYSTEM, "cannot start a thread: %s", strerror(failure));
    return HC_OK;
}

void console_hold(void)
{
    pthread_mutex_lock(&console.lock);
    console.hold_wanted = true;
    pthread_cond_broadcast(&console.changed);
    /* A writer that is stuck on a full pipe must not keep the question from being put. */
    while (console.cancel && !console.holding)
        if (!await_change(PATIENCE_SECONDS) && !isatty(STDOUT_FILENO))
            break;
    pthread_mutex_unlock(&console.lock);
}

void console_release(void)
{
    pthread_mutex_lock(&console.lock);
    console.hold_wanted = false;
    pthread_cond_broadcast(&console.changed);
    pthread_mutex_unlock(&console.lock);
}

int console_finish(void)
{
    pthread_mutex_lock(&console.lock);
    console.finishing = true;
    pthread_cond_broadcast(&console.changed);
    while (console.cancel) {
        uint64_t written = console.chunks_written;
        bool cancelled = hc_cancel_requested(console.cancel);
        bool timed_out = !await_change(PATIENCE_SECONDS);
        if (cancelled && timed_out && written == console.chunks_written)
            break;
    }
    int failure = console.stdout_errno;
    pthread_mutex_unlock(&console.lock);
    return failure;
}

/* Needs the lock. */
static void emit(hc_output_stream stream, const char *bytes, size_t size)
{
    if (size == 0)
        return;
    if (stream == HC_STDERR)
        console.stderr_mid_line = bytes[size - 1] != '\n';
    if (!console.cancel) {
        record_outcome(stream, write_all(stream, bytes, size));
        return;
    }
    chunk *added = malloc(sizeof *added + size);
    if (!added) {
        record_outcome(stream, ENOMEM);
        return;
    }
    *added = (chunk){.stream = stream, .size = size};
    memcpy(added->bytes, bytes, size);
    *(console.first ? &console.last->next : &console.first) = added;
    console.last = added;
    pthread_cond_broadcast(&console.changed);
}

void console_write(hc_output_stream stream, const char *bytes, size_t size)
{
    pthread_mutex_lock(&console.lock);
    emit(stream, bytes, size);
    pthread_mutex_unlock(&console.lock);
}

void console_note(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);

    const char *message = text ? text : "out of memory";
    pthread_mutex_lock(&console.lock);
    const char *prefix = console.stderr_mid_line ? "\nhostcall: " : "hostcall: ";
    emit(HC_STDERR, prefix, strlen(prefix));
    emit(HC_STDERR, message, strlen(message));
    emit(HC_STDERR, "\n", 1);
    pthread_mutex_unlock(&console.lock);
    free(text);
}

static void log_all(hc_log_level level, const char *message, void *user)
{
    (void)level;
    (void)user;
    console_note("%s", message);
}

static void log_warnings(hc_log_level level, const char *message, void *user)
{
    if (level >= HC_LOG_WARNING)
        log_all(level, message, user);
}

void console_show_log(bool verbose)
{
    hc_set_log(verbose ? log_all : log_warnings, NULL);
}

/* The library never prints. Its messages go to the one callback that the host sets here. */
#include <pthread.h>
#include <string.h>

#include "base/buffer.h"
#include "base/fork.h"

enum { MAX_MESSAGE_BYTES = 8192 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hc_log_fn sink;
static void *sink_user;

/* A fork cannot wait for the lock: the callback may be waiting for the thread that forks. */
static void reset_lock(void *mutex)
{
    pthread_mutex_init(mutex, NULL);
}

static void add_fork_hook(void)
{
    static hc_fork_hook hook;
    hc_fork_hook_add(&hook, reset_lock, &lock);
}

static void lock_log(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_hook);
    pthread_mutex_lock(&lock);
}

void hc_set_log(hc_log_fn log, void *user)
{
    lock_log();
    sink = log;
    sink_user = user;
    pthread_mutex_unlock(&lock);
}

void hc_log(hc_log_level level, const char *format, ...)
{
    hc_buffer raw = {0};
    hc_buffer safe = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    hc_buffer_append_printable(&safe, raw.data, raw.size, MAX_MESSAGE_BYTES);

    lock_log();
    if (sink && !raw.failed && !safe.failed)
        sink(level, hc_buffer_text(&safe), sink_user);
    pthread_mutex_unlock(&lock);
    hc_buffer_free(&raw);
    hc_buffer_free(&safe);
}

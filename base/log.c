/* The library never prints. Its messages go to the one callback that the host sets here. */
#include <pthread.h>
#include <string.h>

#include "base/buffer.h"

enum { MAX_MESSAGE_BYTES = 8192 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hc_log_fn sink;
static void *sink_user;

void hc_set_log(hc_log_fn log, void *user)
{
    pthread_mutex_lock(&lock);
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

    pthread_mutex_lock(&lock);
    if (sink && !raw.failed && !safe.failed)
        sink(level, hc_buffer_text(&safe), sink_user);
    pthread_mutex_unlock(&lock);
    hc_buffer_free(&raw);
    hc_buffer_free(&safe);
}

#include "transport/direct_io.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "transport/run_files.h"

static int open_fifo(const hc_session *session, const char *prefix, const char *name)
{
    char *path = hc_format("%s/%s%s", session->launch.layout->tools_dir, prefix, name);
    int fd =
        path ? hc_sandbox_open_fifo(session->launch.sandbox, path, hc_session_bound(session)) : -1;
    free(path);
    return fd;
}

static void on_bell(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    hc_shortcut *self = watch->data;
    ssize_t size =
        read(self->bell, self->heard + self->heard_size, sizeof self->heard - self->heard_size);
    if (size <= 0)
        return;
    const char *line = self->heard;
    const char *end = self->heard + self->heard_size + size;
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        if (newline > line)
            self->on_ring(self->user, (hc_span){line, (size_t)(newline - line)});
    }
    /* Anything longer is no ring. */
    self->heard_size = end - line <= HC_MAX_RING_BYTES ? (size_t)(end - line) : 0;
    memmove(self->heard, line, self->heard_size);
    self->on_ring(self->user, (hc_span){"", 0});
}

void hc_shortcut_open(hc_shortcut *shortcut, hc_session *session, hc_ring_fn on_ring, void *user)
{
    int bell = open_fifo(session, ".bell", "");
    if (bell < 0)
        return;
    if (uv_poll_init(&session->loop.uv, &shortcut->watch, bell) != 0) {
        hc_descriptor_close(&bell);
        return;
    }
    shortcut->session = session;
    shortcut->on_ring = on_ring;
    shortcut->user = user;
    shortcut->bell = bell;
    shortcut->watch.data = shortcut;
    uv_poll_start(&shortcut->watch, UV_READABLE, on_bell);
}

static size_t open_count(const hc_shortcut *self)
{
    return self->lines_opened < HC_SHORTCUT_LINES ? self->lines_opened : HC_SHORTCUT_LINES;
}

static int line_named(hc_shortcut *self, const char *name)
{
    for (size_t i = 0; i < open_count(self); i++) {
        if (strcmp(self->lines[i].name, name) == 0)
            return self->lines[i].fd;
    }
    struct hc_open_line *oldest = &self->lines[self->lines_opened % HC_SHORTCUT_LINES];
    if (self->lines_opened++ >= HC_SHORTCUT_LINES)
        hc_descriptor_close(&oldest->fd);
    memcpy(oldest->name, name, sizeof oldest->name);
    oldest->fd = open_fifo(self->session, ".line.", name);
    return oldest->fd;
}

bool hc_shortcut_answer(hc_shortcut *shortcut, const hc_parcel *parcel)
{
    if (!shortcut->session || parcel->line[0] == '-')
        return false;
    hc_buffer ring = {0};
    hc_buffer_printf(&ring, HC_NUMBER_FORMAT " ", parcel->number);
    /* Within PIPE_BUF a write is whole or fails, and the host's own end keeps it from SIGPIPE. */
    bool sent = hc_parcel_append_ascii(parcel, HC_MAX_RING_BYTES - 32, &ring);
    hc_buffer_putc(&ring, '\n');
    int line = sent && !ring.failed ? line_named(shortcut, parcel->line) : -1;
    sent = line >= 0 && write(line, ring.data, ring.size) == (ssize_t)ring.size;
    hc_buffer_free(&ring);
    return sent;
}

/* Without retries, since the relay does whatever fails here. */
static hc_run_files files_of(const hc_session *session, hc_error **error)
{
    return (hc_run_files){session, hc_session_bound(session), 0, error};
}

bool hc_shortcut_fetch(hc_shortcut *shortcut, uint64_t number)
{
    hc_session *session = shortcut->session;
    if (!hc_session_is_serving(session) || hc_number_set_has(&session->supervisor.seen, number))
        return true;
    hc_error *cause = NULL;
    hc_run_files files = files_of(session, &cause);
    hc_file_info info;
    hc_request request;
    bool fetched = hc_run_files_stat(files, hc_call_file(number, "request.json"), &info) == HC_OK &&
                   info.type != HC_FILE_ABSENT &&
                   hc_run_files_read_request(files, number, info, &request) == HC_OK;
    hc_error_free(cause);
    if (fetched)
        hc_session_request(session, number, request);
    return fetched;
}

bool hc_shortcut_go_ahead(hc_shortcut *shortcut)
{
    const hc_session *session = shortcut->session;
    if (!session)
        return false;
    char attempt[16];
    (void)snprintf(attempt, sizeof attempt, "%u", session->launch.attempt);
    hc_buffer line = {0};
    hc_buffer_printf(&line, "%s %s\n", attempt, hc_channel_name(HC_CHANNEL_STREAM));
    bool given = !line.failed &&
                 hc_run_files_write(files_of(session, NULL), (hc_file_name){".go"}, &line) == HC_OK;
    int fifo = given ? open_fifo(session, ".go.", attempt) : -1;
    if (fifo >= 0 && write(fifo, "go\n", 3) != 3)
        hc_log(HC_LOG_DEBUG, "the go-ahead is left for the relay to ring");
    hc_descriptor_close(&fifo);
    hc_buffer_free(&line);
    return given;
}

bool hc_shortcut_store(hc_shortcut *shortcut, hc_parcel *parcel)
{
    const hc_session *session = shortcut->session;
    return session && hc_run_files_store(files_of(session, NULL), parcel) == HC_OK;
}

void hc_shortcut_close(hc_shortcut *shortcut)
{
    if (!shortcut->session)
        return;
    shortcut->session = NULL;
    uv_close((uv_handle_t *)&shortcut->watch, NULL);
    hc_descriptor_close(&shortcut->bell);
    for (size_t i = 0; i < open_count(shortcut); i++)
        hc_descriptor_close(&shortcut->lines[i].fd);
}

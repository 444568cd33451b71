#include "status.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUIET_SECONDS = 2, LINE_BYTES = 128 };

static const char erase_line[] = "\r\033[K";

static _Atomic int64_t began_ms; /* 0 while there is no line to draw */
static _Atomic uint64_t calls_in_flight;
static _Atomic uint64_t calls_done;
static bool is_drawn;
static bool is_mid_line;
static bool fed_a_pipe; /* whose reader may write to the terminal at any time */

static void *count_begin(const hc_call *call, void *user)
{
    (void)call;
    calls_in_flight++;
    return user;
}

static void count_end(const hc_call *call, hc_refusal refusal, void *span, void *user)
{
    (void)call, (void)refusal, (void)span, (void)user;
    calls_in_flight--;
    calls_done++;
}

hc_status status_watch(hc_registry *registry, hc_error **error)
{
    const char *term = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (term && strcmp(term, "dumb") == 0))
        return HC_OK;
    began_ms = hc_now_ms();
    return hc_registry_set_observer(registry, count_begin, count_end, NULL, NULL, error);
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void status_draw(void)
{
    int64_t seconds = began_ms ? (hc_now_ms() - began_ms) / 1000 : 0;
    if (seconds < QUIET_SECONDS || is_mid_line || fed_a_pipe || is_in_background())
        return;
    char line[LINE_BYTES];
    int length = snprintf(line, sizeof line,
                          "hostcall: %" PRId64 " s, calls: %" PRIu64 " done, %" PRIu64 " in flight",
                          seconds, (uint64_t)calls_done, (uint64_t)calls_in_flight);
    /* A line that wraps cannot be erased. */
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col && length >= window.ws_col)
        length = window.ws_col - 1;
    dprintf(STDERR_FILENO, "%s%.*s", erase_line, length, line);
    is_drawn = true;
}

void status_erase(void)
{
    if (is_drawn)
        dprintf(STDERR_FILENO, "%s", erase_line);
    is_drawn = false;
}

void status_make_way(hc_output_stream stream, const char *bytes, size_t size)
{
    struct stat target;
    status_erase();
    if (stream == HC_STDERR || isatty(STDOUT_FILENO))
        is_mid_line = bytes[size - 1] != '\n';
    else if (fstat(STDOUT_FILENO, &target) == 0)
        fed_a_pipe = S_ISFIFO(target.st_mode) || S_ISSOCK(target.st_mode);
}

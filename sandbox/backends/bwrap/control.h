/* The host's end of init_protocol.h. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_CONTROL_H
#define HC_SANDBOX_BACKENDS_BWRAP_CONTROL_H

#include "base/error.h"
#include "sandbox/agent/init_protocol.h"

typedef struct hc_bwrap_request {
    hc_init_operation operation;
    const char *text;
    int stdio[3];
    size_t stdio_count;
    const char *id; /* only where the operation has a text before the other */
} hc_bwrap_request;

/* On success the caller owns `answers`, the socket on which the answer comes. */
hc_status hc_bwrap_ask(int control, const hc_bwrap_request *request, hc_bound bound, int *answers,
                       hc_error **error);
/* Unless `fd` is NULL, the caller owns the descriptor that came with the answer, or gets -1. */
hc_status hc_bwrap_await(int answers, hc_bound bound, hc_init_answer *answer, int *fd,
                         hc_error **error);

/* Writes all of `bytes` at the start of a regular file, or sets errno. */
bool hc_bwrap_fill(int fd, const void *bytes, size_t size);
/* An anonymous file that holds `bytes` and that nobody can change; or -1, with errno set. */
int hc_bwrap_sealed_file(const void *bytes, size_t size);
/* Closes those that are open, and sets them to -1. */
void hc_bwrap_close(int *fds, size_t count);

#endif

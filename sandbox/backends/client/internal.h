/* What the parts of the client layer share. */
#ifndef HC_SANDBOX_BACKENDS_CLIENT_INTERNAL_H
#define HC_SANDBOX_BACKENDS_CLIENT_INTERNAL_H

#include "base/process.h"
#include "sandbox/backends/client.h"

/* The random part of a mark, with its NUL. */
enum { HC_CLIENT_MARK_SIZE = 33 };
/* What the marks add to an exec's stdout, at most. */
enum { HC_CLIENT_FRAMING_BYTES = 2 * (HC_CLIENT_MARK_SIZE + 8) };

typedef struct hc_client_exec {
    const char *script;
    const void *input;
    size_t input_size;
    bool counts_input; /* for a client that may never close the guest's stdin */
    size_t max_out;
    size_t max_err;

    hc_buffer out; /* the guest's own, or as much of it as came */
    hc_buffer err;
    hc_buffer complaint; /* printable; what a client that failed said */
    int exit_code;
    size_t noise_size; /* of stdout before the guest's */
    bool adds_returns; /* the client turned LF into CRLF, which is undone here */
} hc_client_exec;

/* HC_ERR_BACKEND unless the script's exit code came back. Clear `exec` whatever the status. */
hc_status hc_client_run(const hc_client *client, hc_client_exec *exec, hc_bound bound,
                        hc_error **error);
void hc_client_exec_clear(hc_client_exec *exec);

/* Starts the client with `sh -c SCRIPT`, and three descriptors as for hc_process_start. */
hc_status hc_client_start(const hc_client *client, const char *script, const int *fds,
                          hc_process **process, hc_error **error);
/* Appends the end of what a client printed, on one line. */
void hc_client_quote(hc_buffer *quoted, const char *text, size_t size);

/* Narrows the flags, streaming and output cap of `ops` to what the client is seen to carry. */
hc_status hc_client_probe(const hc_client *client, hc_bound bound, hc_sandbox_ops *ops,
                          hc_error **error);

hc_status hc_client_open_stream(void *client, const char *script, hc_bound bound, hc_stream *stream,
                                hc_error **error);

#endif

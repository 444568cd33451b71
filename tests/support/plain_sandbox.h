/* A sandbox on this machine with no more than a provider's bare primitives, and a chosen guest. */
#ifndef HC_TESTS_PLAIN_SANDBOX_H
#define HC_TESTS_PLAIN_SANDBOX_H

#include <hostcall/backend.h>

typedef enum plain_op { PLAIN_EXEC, PLAIN_STAT, PLAIN_READ, PLAIN_WRITE, PLAIN_STREAM } plain_op;

typedef struct plain_event {
    plain_op op;
    bool after;       /* false: the operation has not run yet */
    const char *text; /* its script or path */
    hc_bound bound;
} plain_event;

/* Called on any thread, before each operation and after each that succeeds. Any status but HC_OK
 * becomes the operation's: before, it does not run; after, it has run and its reply is lost. */
typedef hc_status (*plain_hook)(void *user, const plain_event *event, hc_error **error);

typedef struct plain_config {
    const char *shell;    /* the guest's sh, such as "busybox"; NULL: dash */
    const char *programs; /* all on its PATH but sh, with spaces between; NULL: /usr/bin and /bin */
    bool exec_only;       /* no stat, read or write */
    bool streams;         /* has open_stream */
    unsigned flags;       /* without HC_EXEC_BINARY, NUL and non-ASCII output become '?' */
    size_t max_exec_output; /* stdout is silently cut there */
    plain_hook hook;
    void *user;
    void (*dispose)(void *self); /* makes the sandbox hostcall's to dispose of */
} plain_config;

/* The shells that a guest may have, ending with NULL. */
extern const char *const plain_shells[];

/* Fails the test if a program is not installed. The work root is empty and private, is the same
 * path on the host, and is removed with the sandbox. */
hc_sandbox *plain_sandbox_new(plain_config config);

#endif

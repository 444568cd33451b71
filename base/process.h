/* Child processes, for a library that lives in somebody else's program. They start by vfork,
 * because fork is slow in a large host, and the host's signal handlers stay untouched; uv_spawn
 * fails on both counts. A child leads its own session, so that it can be killed with its group. It
 * has default signal handling, and inherits no descriptor that it is not given. */
#ifndef HC_BASE_PROCESS_H
#define HC_BASE_PROCESS_H

#include <sys/types.h>

#include "base/buffer.h"

typedef struct hc_process hc_process;

typedef struct hc_command {
    const char *const *argv;        /* argv[0] is searched for on the host's PATH */
    const char *const *environment; /* NULL: the host's */
    const char *directory;          /* NULL: the host's */
} hc_command;

/* fds[i] becomes the child's descriptor i; -1 gives /dev/null. HC_ERR_NOT_FOUND if there is no
 * such program. */
hc_status hc_process_start(const hc_command *command, const int *fds, size_t fd_count,
                           hc_process **process, hc_error **error);
pid_t hc_process_id(const hc_process *process);
/* The exit code is 128+N for signal N. */
hc_status hc_process_wait(hc_process *process, hc_bound bound, int *exit_code, hc_error **error);
/* Kills the child's group unless the child was waited for, and reaps it. */
void hc_process_free(hc_process *process);

typedef struct hc_capture {
    const void *input;
    size_t input_size;
    size_t max_out;  /* past it the child is killed, with HC_ERR_LIMIT */
    size_t max_err;  /* past it stderr is dropped */
    bool ends_group; /* kill what the child leaves in its group, also if the host dies */
    /* If set, hc_capture_pump also returns once stdout holds this text. */
    const char *until;
    hc_buffer out; /* the caller frees these two, whatever the status */
    hc_buffer err;
    int exit_code;
} hc_capture;

/* Runs a child to its exit. A grandchild that holds the pipes does not hold the call, and input
 * that is not read is no error. At the bound the group is killed. */
hc_status hc_process_capture(const hc_command *command, hc_capture *capture, hc_bound bound,
                             hc_error **error);

/* A pipe that neither a child nor a fork inherits: see hc_private_pipe. */
hc_status hc_pipe_open(int ends[2], hc_error **error);
/* Closes *fd unless it is -1, and makes it -1. */
void hc_descriptor_close(int *fd);

/* The steps of a capture, for a child that something else starts. Start `fds` and `child_fds` as
 * -1, and close them afterwards. Without input there is no pipe for stdin. */
typedef struct hc_capture_pipes {
    hc_capture *capture;
    int fds[3]; /* our ends of the child's stdin, stdout and stderr */
    size_t sent;
} hc_capture_pipes;

hc_status hc_capture_open(hc_capture_pipes *state, int *child_fds, hc_error **error);
/* Returns once `exit_fd` is readable and the pipes are drained. */
hc_status hc_capture_pump(hc_capture_pipes *state, int exit_fd, hc_bound bound, hc_error **error);

/* write(2) to a pipe or socket that gives EPIPE, and never SIGPIPE, when the reader is gone. */
ssize_t hc_write_quietly(int fd, const void *bytes, size_t size);

#endif

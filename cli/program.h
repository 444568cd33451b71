/* The program that the command line names. */
#ifndef HC_CLI_PROGRAM_H
#define HC_CLI_PROGRAM_H

#include <hostcall/base.h>

typedef struct cli_program {
    char *code; /* the caller frees it, also after a failure */
    size_t size;
} cli_program;

/* `path` is "-" for stdin, or NULL for a stdin that is not a terminal. */
hc_status program_read(const char *path, cli_program *program, hc_error **error);

#endif

/* The command line that makes the sandbox: all that a guest can see is listed there. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_COMMAND_H
#define HC_SANDBOX_BACKENDS_BWRAP_COMMAND_H

#include "sandbox/agent/init_protocol.h"
#include "sandbox/backends/bwrap/config.h"

/* A file that replaces the host's. The command reads file i from HC_BWRAP_FIRST_FILE_FD + i. */
typedef struct hc_bwrap_file {
    const char *path;
    const char *content;
} hc_bwrap_file;

enum {
    HC_BWRAP_FILTER_FD = HC_INIT_PROGRAM_FD + 1,
    HC_BWRAP_FIRST_FILE_FD,
    HC_BWRAP_FILE_COUNT = 3,
    HC_BWRAP_FD_COUNT = HC_BWRAP_FIRST_FILE_FD + HC_BWRAP_FILE_COUNT
};
extern const hc_bwrap_file hc_bwrap_files[HC_BWRAP_FILE_COUNT];

/* The system-call filter, for the command to read from HC_BWRAP_FILTER_FD; or -1, with errno. */
int hc_bwrap_open_filter(void);

#define HC_BWRAP_NO_NESTING_OPTION "--disable-userns"

/* Whether `path` is among what the command shows so that the host's programs can start at all. */
bool hc_bwrap_holds_programs(const char *path);

/* An argv in one allocation, or NULL for want of memory. */
const char **hc_bwrap_command(const hc_bwrap_config *config, bool forbid_nesting);

#endif

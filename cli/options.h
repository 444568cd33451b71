/* The table of options, which drives the parser, --help and the manual page. */
#ifndef HC_CLI_OPTIONS_H
#define HC_CLI_OPTIONS_H

#include "settings.h"

/* A subcommand takes whole groups. */
enum {
    OPTIONS_TOOLS = 1 << 0,
    OPTIONS_STUBS = 1 << 15,
    OPTIONS_PROGRAM = 1 << 1,
    OPTIONS_SANDBOX = 1 << 2,
    OPTIONS_LIMITS = 1 << 3,
    OPTIONS_RESULT = 1 << 4,
    OPTIONS_GENERAL = 1 << 5,
    OPTIONS_FILES = 1 << 6,
    OPTIONS_HTTP = 1 << 13,
    OPTIONS_JOURNAL = 1 << 14,
    OPTIONS_CHECK = 1 << 7,
    OPTIONS_SERVER = 1 << 11,
    OPTIONS_LOGIN = 1 << 12,
    OPTIONS_GC = 1 << 8,
    OPTIONS_SESSIONS = 1 << 9
};

typedef struct cli_option {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    /* `value` is NULL for a switch. The parser puts the option's name before an error. */
    hc_status (*apply)(cli_settings *settings, const char *value, size_t detail, hc_error **error);
    size_t detail; /* tells apart the options that share an `apply` */
    /* For a flag whose text goes straight to hc_run_options_set, in place of `apply`. */
    const char *run_option;
} cli_option;

typedef struct cli_option_group {
    unsigned id;
    const char *title;
    const cli_option *options; /* ends with a NULL name */
} cli_option_group;

/* Ends with a NULL title. */
extern const cli_option_group option_groups[];

#endif

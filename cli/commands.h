/* The `hostcall` command lets a person, a script or an MCP client use the library without writing a
 * host. It uses the public API alone, so a host can do whatever it does. It also does what a
 * library must not: it prints, handles signals and chooses an exit status.
 *
 * main.c finds the subcommand, parse.c fills a cli_settings from the table in options.c, and the
 * subcommand's `execute` does the work. */
#ifndef HC_CLI_COMMANDS_H
#define HC_CLI_COMMANDS_H

#include "settings.h"

typedef struct cli_command {
    const char *name;
    const char *operand; /* as the usage line shows it; NULL if there is none */
    const char *summary;
    const char *details; /* the end of its --help */
    unsigned option_groups;
    int (*execute)(const cli_settings *settings); /* returns the exit status */
} cli_command;

extern const cli_command run_command;
extern const cli_command serve_command;
extern const cli_command tools_command;
extern const cli_command check_command;
extern const cli_command gc_command;
extern const cli_command trace_command;
extern const cli_command login_command;
extern const cli_command logout_command;

/* Ends with NULL. */
extern const cli_command *const commands[];

#endif

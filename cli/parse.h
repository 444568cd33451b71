/* The parser of a subcommand's arguments. */
#ifndef HC_CLI_PARSE_H
#define HC_CLI_PARSE_H

#include "commands.h"

/* Stops at the first fault. `arguments` ends with NULL. */
hc_status parse_arguments(const cli_command *command, char **arguments, cli_settings *settings,
                          hc_error **error);

/* Finds a switch without parsing, so that it holds even when the rest is wrong. */
bool has_switch(char **arguments, const char *name);

#endif

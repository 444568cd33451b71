/* --help, drawn from the tables of commands and options. */
#ifndef HC_CLI_HELP_H
#define HC_CLI_HELP_H

#include "commands.h"

void print_overview(void);
void print_command_help(const cli_command *command);

#endif

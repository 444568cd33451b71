#include "commands.h"

const cli_command *const commands[] = {
    &run_command,   &serve_command, &tools_command, &login_command, &logout_command,
    &check_command, &trace_command, &gc_command,    NULL,
};

/* The hostcall command: picks a subcommand and runs it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "console.h"
#include "help.h"
#include "parse.h"
#include "report.h"
#include "signals.h"

static const cli_command *find_command(const char *name)
{
    for (size_t i = 0; name && commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

/* Otherwise a descriptor that we open later would take a closed stream's number, and its output. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(EXIT_REFUSED);
}

static hc_status execute(const cli_command *command, char **arguments, int *exit_status,
                         hc_error **error)
{
    cli_settings settings;
    hc_status status = settings_init(&settings, error);
    if (status == HC_OK)
        status = parse_arguments(command, arguments, &settings, error);
    if (status == HC_OK && settings.help) {
        print_command_help(command);
    } else if (status == HC_OK) {
        console_show_log(settings.verbose);
        *exit_status = command->execute(&settings);
    }
    settings_release(&settings);
    return status;
}

static hc_status dispatch(char **arguments, int *exit_status, hc_error **error)
{
    const char *word = arguments[0];
    if (!word)
        return hc_fail(error, HC_ERR_INVALID, "no command given; see 'hostcall --help'");
    const cli_command *command = find_command(word);
    if (command)
        return execute(command, arguments + 1, exit_status, error);
    if (strcmp(word, "--version") == 0) {
        puts("hostcall " HC_VERSION);
        return HC_OK;
    }
    if (strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0 && strcmp(word, "help") != 0)
        return hc_fail(error, HC_ERR_INVALID, "'%s' is not a command; see 'hostcall --help'", word);
    command = find_command(arguments[1]);
    if (command)
        print_command_help(command);
    else
        print_overview();
    return HC_OK;
}

int main(int argc, char **argv)
{
    hc_raise_file_limit();
    fill_closed_streams();
    survive_closed_pipes();

    char **arguments = argv + (argc > 0);
    int exit_status = 0;
    hc_error *error = NULL;
    if (dispatch(arguments, &exit_status, &error) != HC_OK)
        exit_status = report_error(error, has_switch(arguments, "--json"));
    hc_error_free(error);

    int failure = console_finish();
    if (fflush(stdout) != 0)
        failure = errno;
    /* A reader that left chose to; any other failure lost output that was wanted. */
    if (failure == 0 || failure == EPIPE)
        return exit_status;
    console_note("cannot write to stdout: %s", strerror(failure));
    return EXIT_REFUSED;
}

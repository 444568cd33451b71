/* hostcall login, and hostcall logout */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "commands.h"
#include "console.h"
#include "options.h"
#include "report.h"
#include "signals.h"

enum { PATIENCE_SECONDS = 600, MAX_BROWSER_WORDS = 64 };

/* The address takes the place of %s in `command`, or else comes last. No shell ever reads it. */
static bool start_browser(const char *command, const char *url)
{
    wordexp_t parsed = {0};
    char *argv[MAX_BROWSER_WORDS + 2] = {(char *)command, (char *)url};
    char *filled = NULL;
    if (access(command, X_OK) != 0) {
        if (wordexp(command, &parsed, WRDE_NOCMD) != 0)
            return false;
        size_t count = 0;
        for (; count < parsed.we_wordc && count < MAX_BROWSER_WORDS; count++) {
            char *word = parsed.we_wordv[count];
            char *mark = filled ? NULL : strstr(word, "%s");
            if (mark && asprintf(&filled, "%.*s%s%s", (int)(mark - word), word, url, mark + 2) < 0)
                filled = NULL;
            argv[count] = mark && filled ? filled : word;
        }
        argv[count] = filled || count == 0 ? NULL : (char *)url;
    }
    pid_t browser;
    bool started = argv[0] && posix_spawnp(&browser, argv[0], NULL, NULL, argv, environ) == 0;
    free(filled);
    wordfree(&parsed);
    return started;
}

static void visit(const char *url, void *user)
{
    (void)user;
    fprintf(stderr, "To sign in, open this address in a browser:\n\n  %s\n\n", url);
    const char *chosen = getenv("BROWSER");
    if (!chosen) {
        if (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY"))
            (void)start_browser("xdg-open", url);
        return;
    }
    char *list = strdup(chosen);
    bool started = !*chosen;
    for (char *rest = list; rest && !started;)
        started = start_browser(strsep(&rest, ":"), url);
    if (!started)
        console_note("cannot start the browser that BROWSER names; open the address yourself");
    free(list);
}

static int act(const cli_settings *settings, bool signs_in)
{
    const char *server = settings->operand;
    hc_cancel *cancel = NULL;
    hc_error *error = NULL;
    hc_status status = server ? cancel_on_signals(&cancel, &error)
                              : hc_fail(&error, HC_ERR_INVALID,
                                        "name a server of the tools file, or give its address");
    hc_bound bound = hc_within(PATIENCE_SECONDS, cancel);
    for (size_t i = 0; status == HC_OK; i++) {
        const char *file = settings->tools_files[i];
        status = signs_in
                     ? hc_server_login(file, server, settings->scope, visit, NULL, bound, &error)
                     : hc_server_logout(file, server, bound, &error);
        if (status != HC_ERR_NOT_FOUND || i + 1 >= settings->tools_file_count)
            break;
        hc_error_free(error);
        error = NULL;
        status = HC_OK;
    }
    if (status == HC_OK)
        puts(signs_in ? "Signed in." : "Signed out.");
    int exit_status = status == HC_OK ? 0 : report_error(error, false);
    hc_error_free(error);
    return exit_status;
}

static int sign_in(const cli_settings *settings)
{
    return act(settings, true);
}

static int sign_out(const cli_settings *settings)
{
    return act(settings, false);
}

const cli_command login_command = {
    .name = "login",
    .operand = "SERVER",
    .summary = "Sign in to an MCP server that uses OAuth",
    .details = "SERVER is a name in the tools file, or an address. The command prints an address\n"
               "to open, starts $BROWSER with it, and waits up to ten minutes.\n"
               "\n"
               "Examples:\n"
               "  hostcall login tracker --tools tools.json\n"
               "  hostcall login https://mcp.example.com/mcp --scope 'read write'\n"
               "\n"
               "Exit status: 0, or 124 at the timeout, 130 when cancelled, 125 when hostcall\n"
               "refuses or fails.\n",
    .option_groups = OPTIONS_SERVER | OPTIONS_LOGIN | OPTIONS_GENERAL,
    .execute = sign_in,
};

const cli_command logout_command = {
    .name = "logout",
    .operand = "SERVER",
    .summary = "Delete and revoke the tokens for an MCP server",
    .details = "SERVER is a name in the tools file, or an address.\n"
               "\n"
               "Examples:\n"
               "  hostcall logout tracker --tools tools.json\n"
               "\n"
               "Exit status: 0, or 125 when hostcall refuses or fails.\n",
    .option_groups = OPTIONS_SERVER | OPTIONS_GENERAL,
    .execute = sign_out,
};

#include "signals.h"

#include <errno.h>
#include <signal.h>

static hc_cancel *interrupted;

static void request_cancel(int number)
{
    (void)number;
    int saved = errno;
    hc_cancel_request(interrupted);
    errno = saved;
}

static void do_nothing(int number)
{
    (void)number;
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

void survive_closed_pipes(void)
{
    /* Children would inherit SIG_IGN, but not a handler. */
    handle(SIGPIPE, do_nothing);
}

hc_status cancel_on_signals(hc_cancel **cancel, hc_error **error)
{
    *cancel = interrupted = hc_cancel_new();
    if (!interrupted)
        return hc_fail(error, HC_ERR_SYSTEM, "%s",
                       errno == ENOMEM ? "out of memory"
                                       : "the host has too many open files; raise `ulimit -n`");
    handle(SIGINT, request_cancel);
    handle(SIGTERM, request_cancel);
    /* nohup's choice stands. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        handle(SIGHUP, request_cancel);
    return HC_OK;
}

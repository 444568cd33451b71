/* Signals that would end the command cancel its work instead, so that it can clean up. */
#ifndef HC_CLI_SIGNALS_H
#define HC_CLI_SIGNALS_H

#include <hostcall/base.h>

/* Makes a write to a closed pipe fail rather than end the process. */
void survive_closed_pipes(void);

/* The handle that SIGINT, SIGTERM and SIGHUP request from now on. It lasts as long as the process,
 * since a signal can come at any time. */
hc_status cancel_on_signals(hc_cancel **cancel, hc_error **error);

#endif

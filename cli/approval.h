/* Asking the person at the controlling terminal whether a call may run. */
#ifndef HC_CLI_APPROVAL_H
#define HC_CLI_APPROVAL_H

#include <hostcall/policy.h>

/* Sets the approver, if there is a terminal. */
void approval_ask_on_terminal(hc_run_options *options);

#endif

/* Tells the user how things ended. */
#ifndef HC_CLI_REPORT_H
#define HC_CLI_REPORT_H

#include <hostcall/run.h>

enum { EXIT_TIMEOUT = 124, EXIT_REFUSED = 125, EXIT_CANCELLED = 130 };

/* These two return the exit status. Without `json`, the program's output has been shown. */
int report_result(const hc_result *result, bool json);
int report_error(const hc_error *error, bool json);

hc_status fail_memory(hc_error **error);
/* Puts text around the message of *error, and returns its status. */
hc_status reword(hc_error **error, const char *before, const char *after);

#endif

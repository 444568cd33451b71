/* Errors that repeat what a provider said. Those words are not to be trusted: a guest can write its
 * container's termination message, for one. So they are escaped and cut as they enter the error.
 * A client's stderr, which is many lines, goes through hc_client_quote instead. */
#ifndef HC_SANDBOX_BACKENDS_PROVIDER_ERROR_H
#define HC_SANDBOX_BACKENDS_PROVIDER_ERROR_H

#include "base/error.h"

/* As hc_fail, for a message with a provider's words among its arguments. */
hc_status hc_fail_provider(hc_error **error, hc_status status, const char *format, ...)
    HC_PRINTF(3);

#endif

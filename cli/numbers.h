/* Numbers on the command line. Each is finite and above zero. */
#ifndef HC_CLI_NUMBERS_H
#define HC_CLI_NUMBERS_H

#include <hostcall/base.h>

hc_status parse_count(const char *text, uint64_t *count, hc_error **error);
/* A count that may end in K, M or G, for powers of 1024. */
hc_status parse_size(const char *text, uint64_t *bytes, hc_error **error);
hc_status parse_seconds(const char *text, double *seconds, hc_error **error);

#endif

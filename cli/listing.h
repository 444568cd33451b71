/* The --json object of a subcommand whose result is a list. */
#ifndef HC_CLI_LISTING_H
#define HC_CLI_LISTING_H

#include <hostcall/value.h>

bool set_text(hc_value *object, const char *key, const char *text);
/* Prints {"status", "error", KEY}, and says whether it could. `error` and `items` may be NULL. */
bool print_listing(const char *status, const hc_error *error, const char *key,
                   const hc_value *items);
/* Sets the status word for an error, and returns the exit status. */
int error_ending(const hc_error *error, const char **status);

#endif

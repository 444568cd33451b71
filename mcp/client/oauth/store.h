/* The user's records: a file for each server in $XDG_STATE_HOME/hostcall/oauth. A file is named by
 * the digest of the server's whole address, so no other address ever finds its tokens.
 *
 * A file is replaced by a rename, so reading takes no lock. Changing one does: a refresh token may
 * be good only once, and using it twice can end the sign-in. */
#ifndef HC_MCP_CLIENT_OAUTH_STORE_H
#define HC_MCP_CLIENT_OAUTH_STORE_H

#include <hostcall/value.h>

/* *record is NULL if there is none, or if it is damaged. */
hc_status hc_token_store_read(const char *url, hc_value **record, hc_error **error);

/* Changes whenever the record does. 0 if there is none, or if `url` is NULL. */
uint64_t hc_token_store_version(const char *url);

/* Shuts out other threads and processes. *lock is -1 on failure, which unlocking accepts. */
hc_status hc_token_store_lock(const char *url, hc_bound bound, int *lock, hc_error **error);
void hc_token_store_unlock(int lock);
/* The caller holds the lock. A NULL record deletes the file. */
hc_status hc_token_store_write(const char *url, const hc_value *record, hc_error **error);

#endif

/* What a server asks for in WWW-Authenticate, and the lists of scopes that it names there. */
#ifndef HC_MCP_CLIENT_OAUTH_CHALLENGE_H
#define HC_MCP_CLIENT_OAUTH_CHALLENGE_H

#include "base/buffer.h"

/* Start from {0}. */
typedef struct hc_challenge {
    bool is_bearer;
    hc_buffer resource_metadata;
    hc_buffer scope;
    hc_buffer error;
} hc_challenge;

/* Takes the Bearer challenge from the header's value. False for want of memory. */
bool hc_challenge_read(const char *header, hc_challenge *challenge);
void hc_challenge_free(hc_challenge *challenge);

/* Adds those of the space-separated `more` that are new, and valid as scopes. Accepts NULL. */
void hc_scopes_add(hc_buffer *scopes, const char *more);

#endif

#include "mcp/client/secrets.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_SECRET_BYTES = 6 };

/* Piece by piece, since a log has one line of a key at a time, or a token without its "Bearer". */
static void mask_pieces(const char *value, const char *separators, char *text, size_t size)
{
    while (*(value += strspn(value, separators))) {
        size_t length = strcspn(value, separators);
        char *found = text;
        while (length >= MIN_SECRET_BYTES &&
               (found = memmem(found, size - (size_t)(found - text), value, length))) {
            memset(found, '*', length);
            found += length;
        }
        value += length;
    }
}

/* A server inherits these, and their addresses may hold USER:PASSWORD@. */
static void mask_proxy_logins(char *text, size_t size)
{
    static const char *const names[] = {HC_PROXY_VARIABLES};
    for (size_t i = 0; size > 0 && i < HC_COUNT(names); i++) {
        const char *address = getenv(names[i]);
        if (address && strchr(address, '@'))
            mask_pieces(address, ":/@", text, size);
    }
}

void hc_mask_secrets(const hc_server_config *config, char *text, size_t size)
{
    mask_proxy_logins(text, size);
    for (size_t i = 0; size > 0 && i < config->environment.count; i++) {
        const char *value = strchr(config->environment.words[i], '=');
        if (value && value[1] != '/')
            mask_pieces(value + 1, "\r\n", text, size);
    }
    for (size_t i = 0; size > 0 && i < config->headers.count; i++) {
        const char *value = strchr(config->headers.words[i], ':');
        if (value)
            mask_pieces(value + 1, " ", text, size);
    }
}

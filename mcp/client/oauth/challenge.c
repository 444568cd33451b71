#include "mcp/client/oauth/challenge.h"

#include <string.h>

#define BLANKS " \t"

enum { MAX_SCOPES_BYTES = 16 << 10 };

static bool is_word(const char *at, size_t size, const char *word)
{
    return size == strlen(word) && strncasecmp(at, word, size) == 0;
}

/* Reads a token or a quoted string into `out`, which may be NULL. Returns where it ends. */
static const char *read_value(const char *at, hc_buffer *out)
{
    bool quoted = *at == '"';
    for (at += quoted; *at && !strchr(quoted ? "\"" : "," BLANKS, *at); at++) {
        at += quoted && *at == '\\' && at[1];
        if (out)
            hc_buffer_putc(out, *at);
    }
    return at + (quoted && *at);
}

static hc_buffer *find_parameter(hc_challenge *challenge, const char *name, size_t size)
{
    if (is_word(name, size, "resource_metadata"))
        return &challenge->resource_metadata;
    if (is_word(name, size, "scope"))
        return &challenge->scope;
    return is_word(name, size, "error") ? &challenge->error : NULL;
}

bool hc_challenge_read(const char *header, hc_challenge *challenge)
{
    bool in_bearer = false;
    for (const char *at = header; *(at += strspn(at, "," BLANKS));) {
        const char *name = at;
        size_t size = strcspn(at, "=," BLANKS);
        at += size + strspn(at + size, BLANKS);
        if (*at != '=') {
            in_bearer = is_word(name, size, "Bearer");
            challenge->is_bearer |= in_bearer;
            continue;
        }
        hc_buffer *value = in_bearer ? find_parameter(challenge, name, size) : NULL;
        at = read_value(at + 1 + strspn(at + 1, BLANKS), value && value->size == 0 ? value : NULL);
    }
    return !challenge->resource_metadata.failed && !challenge->scope.failed &&
           !challenge->error.failed;
}

void hc_challenge_free(hc_challenge *challenge)
{
    hc_buffer_free(&challenge->resource_metadata);
    hc_buffer_free(&challenge->scope);
    hc_buffer_free(&challenge->error);
    challenge->is_bearer = false;
}

static bool is_new_scope(const char *scopes, const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (name[i] <= ' ' || name[i] > '~' || name[i] == '"' || name[i] == '\\')
            return false;
    for (const char *at = scopes; *(at += strspn(at, " ")); at += strcspn(at, " "))
        if (strcspn(at, " ") == size && memcmp(at, name, size) == 0)
            return false;
    return true;
}

void hc_scopes_add(hc_buffer *scopes, const char *more)
{
    for (const char *at = more ? more : ""; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (scopes->size + size > MAX_SCOPES_BYTES)
            return;
        if (!is_new_scope(hc_buffer_text(scopes), at, size))
            continue;
        hc_buffer_puts(scopes, scopes->size > 0 ? " " : "");
        hc_buffer_append(scopes, at, size);
    }
}

#include "schema/uri.h"

#include <sodium.h>
#include <string.h>

/* With its colon; 0 if there is none. */
static size_t scheme_size(const char *uri)
{
    size_t size = strcspn(uri, ":/?#");
    return uri[size] == ':' ? size + 1 : 0;
}

static size_t path_start(const char *uri)
{
    size_t at = scheme_size(uri);
    return strncmp(uri + at, "//", 2) == 0 ? at + 2 + strcspn(uri + at + 2, "/?#") : at;
}

/* How much of `base` goes before `reference`. */
static size_t inherited_size(const char *base, const char *reference)
{
    if (scheme_size(reference))
        return 0;
    if (reference[0] == '/')
        return reference[1] == '/' ? scheme_size(base) : path_start(base);
    if (reference[0] == '\0' || reference[0] == '#')
        return strlen(base);
    size_t size = strcspn(base, "?");
    size_t start = path_start(base);
    while (reference[0] != '?' && size > start && base[size - 1] != '/')
        size--;
    return size;
}

static void drop_last_segment(hc_buffer *out, size_t root)
{
    size_t size = out->size > root ? out->size - 1 : out->size;
    while (size > root && out->data[size - 1] != '/')
        size--;
    hc_buffer_truncate(out, size);
}

static void append_without_dot_segments(hc_buffer *out, const char *uri)
{
    size_t root = path_start(uri);
    root += uri[root] == '/';
    hc_buffer_append(out, uri, root);
    const char *at = uri + root;
    while (*at && *at != '?') {
        size_t size = strcspn(at, "/?");
        size_t with_slash = size + (at[size] == '/');
        if (size == 2 && at[0] == '.' && at[1] == '.')
            drop_last_segment(out, root);
        else if (size != 1 || at[0] != '.')
            hc_buffer_append(out, at, with_slash);
        at += with_slash;
    }
    hc_buffer_puts(out, at);
}

char *hc_uri_resolve(const char *base, const char *reference)
{
    hc_buffer joined = {0};
    size_t inherited = inherited_size(base, reference);
    hc_buffer_append(&joined, base, inherited);
    bool host_only = inherited > scheme_size(base) && inherited == path_start(base);
    if (host_only && strcspn(reference, "/?#") > 0)
        hc_buffer_putc(&joined, '/');
    hc_buffer_append(&joined, reference, strcspn(reference, "#"));
    hc_buffer clean = {0};
    append_without_dot_segments(&clean, hc_buffer_text(&joined));
    clean.failed |= joined.failed;
    hc_buffer_free(&joined);
    return hc_buffer_take(&clean, NULL);
}

void hc_uri_fragment(const char *reference, hc_buffer *out)
{
    const char *mark = strchr(reference, '#');
    for (const char *at = mark ? mark + 1 : ""; *at; at++) {
        unsigned char byte = 0;
        if (at[0] == '%' && at[1] && at[2] &&
            sodium_hex2bin(&byte, 1, at + 1, 2, NULL, NULL, NULL) == 0)
            at += 2;
        else
            byte = (unsigned char)*at;
        hc_buffer_putc(out, (char)byte);
    }
}

#include "config/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/byte_order_mark.h"
#include "base/utf16.h"

#define BLANKS " \t\n"

enum { MAX_FILE_MIB = 16, READ_BYTES = 65536 };

static hc_status read_to_end(int fd, hc_bound bound, hc_buffer *text, hc_error **error)
{
    while (text->size <= (size_t)MAX_FILE_MIB << 20) {
        hc_status status = hc_bound_wait(bound, fd, POLLIN, error);
        if (status != HC_OK)
            return status;
        if (!hc_buffer_reserve(text, READ_BYTES))
            return hc_fail_memory(error);
        ssize_t got = read(fd, text->data + text->size, READ_BYTES);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return hc_fail_errno(error, errno, "cannot read it");
        hc_buffer_commit(text, got > 0 ? (size_t)got : 0);
        if (got == 0)
            return HC_OK;
    }
    return hc_fail(error, HC_ERR_LIMIT, "it is larger than %d MiB; check the path", MAX_FILE_MIB);
}

static void drop_byte_order_mark(hc_buffer *text)
{
    size_t size = text->size;
    hc_skip_byte_order_mark(hc_buffer_text(text), &size);
    hc_buffer_drop_front(text, text->size - size);
}

static void unify_line_ends(hc_buffer *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++) {
        if (text->data[i] != '\r')
            text->data[kept++] = text->data[i];
        else if (text->data[i + 1] != '\n')
            text->data[kept++] = '\n';
    }
    hc_buffer_truncate(text, kept);
}

hc_status hc_config_read_text(const char *path, hc_bound bound, hc_buffer *text, hc_error **error)
{
    /* Opening a pipe must not block past the bound. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno == ENOENT)
        return hc_fail(error, HC_ERR_NOT_FOUND, "there is no such file; check the path");
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot open it");
    hc_status status = read_to_end(fd, bound, text, error);
    close(fd);
    if (status == HC_OK)
        status = hc_convert_utf16(text, "it", error);
    if (status != HC_OK)
        return status;
    drop_byte_order_mark(text);
    unify_line_ends(text);
    if (strlen(hc_buffer_text(text)) != text->size)
        return hc_fail(error, HC_ERR_INVALID, "it " HC_ZERO_BYTE_ADVICE);
    return HC_OK;
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Of the string that starts at `at`, or else 1. */
static size_t token_size(const char *at)
{
    if (*at != '"')
        return 1;
    size_t size = 1;
    while (at[size] && at[size] != '"')
        size += at[size] == '\\' && at[size + 1] ? 2 : 1;
    return size + (at[size] == '"');
}

/* A comment that never closes takes the rest of the text, as in editors. */
static size_t comment_size(const char *at)
{
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
        return 0;
    if (at[1] == '/')
        return strcspn(at, "\n");
    const char *end = strstr(at + 2, "*/");
    return end ? (size_t)(end + 2 - at) : strlen(at);
}

static void blank_comments(hc_buffer *text)
{
    char *out = text->data;
    for (const char *at = text->data; *at;) {
        size_t comment = comment_size(at);
        for (const char *end = at + (comment ? comment : token_size(at)); at < end; at++) {
            if (!comment || *at == '\n')
                *out++ = *at;
            else if (starts_character(*at))
                *out++ = ' ';
        }
    }
    hc_buffer_truncate(text, (size_t)(out - text->data));
}

static bool closes_next(const char *at)
{
    at += strspn(at, BLANKS);
    return *at == '}' || *at == ']';
}

void hc_config_make_strict(hc_buffer *text)
{
    if (text->size == 0)
        return;
    blank_comments(text);
    char previous = ',';
    for (char *at = text->data; *at; at += token_size(at)) {
        if (*at == ',' && !strchr("{[,", previous) && closes_next(at + 1))
            *at = ' ';
        if (!strchr(BLANKS, *at))
            previous = *at;
    }
}

bool hc_config_is_toml(const char *text)
{
    static const char key_bytes[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.\"'$ \t";
    while (*(text += strspn(text, BLANKS)) == '#')
        text += strcspn(text, "\n");
    size_t brackets = strspn(text, "[");
    size_t key = strspn(text + brackets, key_bytes);
    return key > 0 && text[brackets + key] == (brackets ? ']' : '=');
}

hc_position hc_config_locate(const char *json, size_t ordinal)
{
    /* Parsed values carry no positions. Each item follows one of "{[,", so count those. */
    const char *target = json;
    for (; ordinal > 0 && *target; target += token_size(target))
        ordinal -= strchr("{[,", *target) && !closes_next(target + 1);
    target += strspn(target, BLANKS);
    hc_position position = {1, 1};
    for (const char *at = json; at < target; at++) {
        position.line += *at == '\n';
        position.column = *at == '\n' ? 1 : position.column + starts_character(*at);
    }
    return position;
}

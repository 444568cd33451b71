#include "sandbox/files/exec_files.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "sandbox/call.h"
#include "sandbox/files/names.h"

enum {
    EXIT_ABSENT = 44,
    FRAMING_BYTES = 16, /* the closing dot, line ends and base64 padding */
    SHORT_REPLY_BYTES = 4096,
    QUOTED_BYTES = 300,
    MAX_READ_CHUNK = 1 << 30,
    /* With base64, files.sh and the longest quoted path, this stays within one argument. */
    SCRIPT_CHUNK = 60 * 1024
};

static size_t trimmed_size(const hc_buffer *text)
{
    size_t size = text->size;
    while (size > 0 && isspace((unsigned char)text->data[size - 1]))
        size--;
    return size;
}

hc_status hc_fail_exec(hc_error **error, hc_status status, const char *verb, const char *path,
                       const hc_exec_result *result)
{
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, path, strlen(path), QUOTED_BYTES);
    hc_buffer_puts(&text, ": ");
    size_t size = trimmed_size(&result->err);
    if (size > 0)
        hc_buffer_append_printable(&text, result->err.data, size, QUOTED_BYTES);
    else if (result->exit_code != 0)
        hc_buffer_printf(&text, "the guest's sh exited with %d", result->exit_code);
    else
        hc_buffer_puts(&text, "the exec's output is cut short or garbled");
    hc_fail(error, status, "cannot %s %s", verb, hc_buffer_text(&text));
    hc_buffer_free(&text);
    return status;
}

static hc_buffer begin_script(const char *function, const char *path)
{
    hc_buffer script = {0};
    hc_buffer_printf(&script, "%s%s ", hc_embedded_files_sh, function);
    hc_buffer_append_shell_word(&script, path);
    return script;
}

/* Frees `script`. */
static hc_status run_script(hc_sandbox *sandbox, hc_buffer *script, const char *input,
                            size_t input_size, size_t max_out, hc_bound bound,
                            hc_exec_result *result, hc_error **error)
{
    *result = (hc_exec_result){0};
    hc_status status = script->failed ? hc_fail_memory(error)
                                      : hc_sandbox_run(sandbox, script->data, input, input_size,
                                                       max_out, bound, result, error);
    hc_buffer_free(script);
    return status;
}

static int64_t parse_size(const char *text)
{
    text += strspn(text, " ");
    if (!isdigit((unsigned char)*text))
        return -1;
    char *end = NULL;
    errno = 0;
    int64_t size = strtoll(text, &end, 10);
    return errno == 0 && (!*end || isspace((unsigned char)*end)) ? size : -1;
}

static bool parse_info(const char *text, hc_file_info *info)
{
    static const char *const names[] = {"absent", "regular", "directory", "link", "other"};
    size_t size = strcspn(text, " \r\n");
    for (size_t type = 0; type < HC_COUNT(names); type++) {
        if (strlen(names[type]) == size && memcmp(text, names[type], size) == 0) {
            *info = (hc_file_info){(hc_file_type)type, parse_size(text + size)};
            return true;
        }
    }
    return false;
}

hc_status hc_stat_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_file_info *info,
                          hc_error **error)
{
    hc_buffer script = begin_script("stat_file", path);
    hc_exec_result result;
    hc_status status =
        run_script(sandbox, &script, NULL, 0, SHORT_REPLY_BYTES, bound, &result, error);
    if (status == HC_OK && (result.exit_code || !parse_info(hc_buffer_text(&result.out), info)))
        status = hc_fail_exec(error, HC_ERR_BACKEND, "stat", path, &result);
    hc_exec_result_clear(&result);
    return status;
}

hc_status hc_descend_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, size_t *steps,
                             hc_file_info *info, hc_error **error)
{
    const char *root = hc_sandbox_work_root(sandbox);
    const char *rest = path + strlen(root);
    hc_buffer script = begin_script("descend", root);
    hc_buffer_putc(&script, ' ');
    hc_buffer_append_shell_word(&script, rest + (*rest == '/'));
    hc_exec_result result;
    hc_status status =
        run_script(sandbox, &script, NULL, 0, SHORT_REPLY_BYTES, bound, &result, error);
    const char *text = hc_buffer_text(&result.out);
    const char *second_line = strchr(text, '\n');
    int64_t count = parse_size(text);
    if (status == HC_OK &&
        (result.exit_code || count < 0 || !second_line || !parse_info(second_line + 1, info)))
        status = hc_fail_exec(error, HC_ERR_BACKEND, "stat", path, &result);
    *steps = status == HC_OK ? (size_t)count : 0;
    hc_exec_result_clear(&result);
    return status;
}

/* Appends the content in read_file's output, unless that is malformed or over `max_size`. A lack
 * of memory is left in `bytes`. */
static bool decode_content(const hc_buffer *output, bool raw, size_t max_size, hc_buffer *bytes)
{
    size_t size = trimmed_size(output);
    if (size == 0 || hc_buffer_text(output)[--size] != '.')
        return false;
    if (raw) {
        hc_buffer_append(bytes, output->data, size);
        return size <= max_size;
    }
    size_t room = size < max_size ? size : max_size;
    if (!hc_buffer_reserve(bytes, room + 1))
        return true;
    size_t decoded = 0;
    bool valid =
        sodium_base642bin((unsigned char *)bytes->data + bytes->size, room, output->data, size,
                          "\r\n", &decoded, NULL, sodium_base64_VARIANT_ORIGINAL) == 0;
    hc_buffer_commit(bytes, valid ? decoded : 0);
    return valid;
}

/* A function of files.sh that prints a range of bytes. */
typedef struct source {
    const char *function;
    const char *verb;
    const char *path;
} source;

static hc_status read_chunk(hc_sandbox *sandbox, source from, uint64_t offset, size_t size,
                            hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    bool raw = hc_sandbox_backend_ops(sandbox)->flags & HC_EXEC_BINARY;
    hc_buffer script = begin_script(from.function, from.path);
    hc_buffer_printf(&script, " %" PRIu64 " %zu %s", offset + 1, size, raw ? "raw" : "base64");
    hc_exec_result result;
    hc_status status = run_script(sandbox, &script, NULL, 0, size + size / 2 + FRAMING_BYTES, bound,
                                  &result, error);
    if (status == HC_OK && result.exit_code == EXIT_ABSENT)
        status =
            hc_fail(error, HC_ERR_NOT_FOUND, "cannot %s %s: no such file", from.verb, from.path);
    if (status == HC_OK && (result.exit_code || !decode_content(&result.out, raw, size, bytes)))
        status =
            hc_fail_exec(error, result.exit_code || result.err.size ? HC_ERR_GUEST : HC_ERR_BACKEND,
                         from.verb, from.path, &result);
    if (status == HC_OK && bytes->failed)
        status = hc_fail_memory(error);
    hc_exec_result_clear(&result);
    return status;
}

static size_t read_chunk_size(const hc_sandbox_ops *ops)
{
    if (!ops->max_exec_output || ops->max_exec_output > MAX_READ_CHUNK)
        return MAX_READ_CHUNK / 2;
    size_t room = ops->max_exec_output - FRAMING_BYTES;
    /* Ten bytes of base64 carry at least seven, line ends included. */
    return ops->flags & HC_EXEC_BINARY ? room : room / 10 * 7;
}

static hc_status read_range(hc_sandbox *sandbox, source from, uint64_t offset, size_t size,
                            hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    size_t chunk = read_chunk_size(hc_sandbox_backend_ops(sandbox));
    for (;; offset += chunk, size -= chunk) {
        size_t before = bytes->size;
        hc_status status =
            read_chunk(sandbox, from, offset, size < chunk ? size : chunk, bound, bytes, error);
        if (status != HC_OK || size <= chunk || bytes->size - before < chunk)
            return status;
    }
}

hc_status hc_read_by_exec(hc_sandbox *sandbox, const char *path, uint64_t offset, size_t size,
                          hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    return read_range(sandbox, (source){"read_file", "read", path}, offset, size, bound, bytes,
                      error);
}

/* Says whether print_entries' output is whole and well formed. */
static bool parse_entries(const hc_buffer *output, hc_reply *entries)
{
    const char *text = hc_buffer_text(output);
    const char *end = text + output->size;
    hc_file_info heading = {HC_FILE_ABSENT, -1};
    while (text < end && strcmp(text, "end\n") != 0) {
        bool is_name = strncmp(text, "./", 2) == 0;
        if (is_name)
            (void)hc_reply_add_entry(entries, text + 2, heading.type);
        else if (!parse_info(text, &heading))
            return false;
        size_t size = strcspn(text, is_name ? "" : "\n");
        if (text + size == end)
            return false;
        text += size + 1;
    }
    return text < end;
}

hc_status hc_list_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_reply *entries,
                          hc_error **error)
{
    /* An entry is printed in less than twice the room that it takes in a reply. */
    size_t room = 2 * entries->limit + SHORT_REPLY_BYTES;
    hc_buffer output = {0};
    hc_status status = read_range(sandbox, (source){"list_directory", "list", path}, 0, room, bound,
                                  &output, error);
    if (status == HC_OK && output.size == room)
        entries->overflowed = true;
    else if (status == HC_OK && !parse_entries(&output, entries))
        status = hc_fail_path(error, HC_ERR_GUEST, path, "could not be listed to its end");
    hc_buffer_free(&output);
    return status == HC_OK && entries->bytes.failed ? hc_fail_memory(error) : status;
}

hc_status hc_unlink_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_error **error)
{
    hc_buffer script = begin_script("rm -f", path);
    hc_exec_result result;
    hc_status status =
        run_script(sandbox, &script, NULL, 0, SHORT_REPLY_BYTES, bound, &result, error);
    if (status == HC_OK && result.exit_code != 0)
        status = hc_fail_exec(error, HC_ERR_NOT_RECLAIMED, "remove", path, &result);
    hc_exec_result_clear(&result);
    return status;
}

static void append_base64(hc_buffer *text, const char *bytes, size_t size)
{
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    if (!hc_buffer_reserve(text, room))
        return;
    sodium_bin2base64(text->data + text->size, room, (const unsigned char *)bytes, size,
                      sodium_base64_VARIANT_ORIGINAL);
    hc_buffer_commit(text, room - 1);
}

void hc_append_write_command(hc_buffer *script, const char *path, const char *bytes, size_t size)
{
    hc_buffer_puts(script, "write_text ");
    hc_buffer_append_shell_word(script, path);
    hc_buffer_puts(script, " replace '");
    append_base64(script, bytes, size);
    hc_buffer_puts(script, "' || exit\n");
}

static hc_status run_write(hc_sandbox *sandbox, const char *path, hc_buffer *script,
                           const char *input, size_t input_size, hc_bound bound, hc_error **error)
{
    hc_exec_result result;
    hc_status status =
        run_script(sandbox, script, input, input_size, SHORT_REPLY_BYTES, bound, &result, error);
    if (status == HC_OK && result.exit_code != 0)
        status = hc_fail_exec(error, HC_ERR_GUEST, "write", path, &result);
    hc_exec_result_clear(&result);
    return status;
}

static hc_status write_in_scripts(hc_sandbox *sandbox, const char *path, const char *bytes,
                                  size_t size, hc_bound bound, hc_error **error)
{
    hc_status status = HC_OK;
    for (size_t sent = 0; status == HC_OK && (sent == 0 || sent < size); sent += SCRIPT_CHUNK) {
        hc_buffer script = begin_script("write_text", path);
        hc_buffer_puts(&script, sent == 0 ? " replace '" : " append '");
        append_base64(&script, bytes + sent,
                      size - sent < SCRIPT_CHUNK ? size - sent : SCRIPT_CHUNK);
        hc_buffer_putc(&script, '\'');
        status = run_write(sandbox, path, &script, NULL, 0, bound, error);
    }
    return status;
}

hc_status hc_write_by_exec(hc_sandbox *sandbox, const char *path, const char *bytes, size_t size,
                           hc_bound bound, hc_error **error)
{
    unsigned flags = hc_sandbox_backend_ops(sandbox)->flags;
    if (!(flags & HC_EXEC_STDIN))
        return write_in_scripts(sandbox, path, bytes, size, bound, error);
    hc_buffer script = begin_script("write_file", path);
    hc_buffer_puts(&script, flags & HC_EXEC_BINARY ? " replace raw" : " replace base64");
    if (flags & HC_EXEC_BINARY)
        return run_write(sandbox, path, &script, bytes, size, bound, error);
    hc_buffer text = {0};
    append_base64(&text, bytes, size);
    script.failed |= text.failed;
    hc_status status = run_write(sandbox, path, &script, text.data, text.size, bound, error);
    hc_buffer_free(&text);
    return status;
}

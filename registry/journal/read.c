/* Verifying a journal, one line in memory at a time. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/process.h"
#include "registry/journal/journal.h"

enum { BLOCK_BYTES = 16384 };

typedef struct journal_reader {
    hc_record_fn on_record;
    void *user;
    hc_buffer line;
    uint64_t line_number;
    hc_digest head;
} journal_reader;

static hc_status check_line(journal_reader *reader, hc_error **error)
{
    const hc_buffer *line = &reader->line;
    hc_digest hash;
    if (line->size < HC_SEAL_SIZE || !hc_seal_parse(line->data + line->size - HC_SEAL_SIZE, &hash))
        return hc_fail(error, HC_ERR_INVALID, "it does not end with a hash");
    hc_digest actual = hc_digest_of(line->data, line->size - HC_SEAL_SIZE);
    if (strcmp(hash.hex, actual.hex) != 0)
        return hc_fail(error, HC_ERR_INVALID, "it does not match its hash, so it was changed");
    hc_value *record = NULL;
    if (hc_json_read(line->data, line->size, HC_MAX_NESTING, &record, NULL) == HC_ERR_NO_MEMORY)
        return hc_fail_memory(error);
    const char *prev = hc_value_string(hc_value_get(record, "prev"), NULL);
    hc_status status = HC_OK;
    if (!prev)
        status = hc_fail(error, HC_ERR_INVALID, "it is not a JSON object with a \"prev\"");
    else if (strcmp(prev, reader->head.hex) != 0)
        status = hc_fail(error, HC_ERR_INVALID,
                         "it does not continue the chain, so lines were removed, added or moved");
    else if (reader->on_record)
        status = reader->on_record(record, reader->user, error);
    reader->head = hash;
    hc_value_free(record);
    return status;
}

static hc_status take_block(journal_reader *reader, const char *at, const char *end,
                            hc_error **error)
{
    hc_buffer *line = &reader->line;
    while (at < end) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((newline ? newline + 1 : end) - at);
        hc_buffer_append(line, at, size);
        at += size;
        if (line->failed)
            return hc_fail_memory(error);
        if (line->size > HC_MAX_RECORD_SIZE || !hc_record_may_begin(line->data, line->size))
            return hc_fail(error, HC_ERR_INVALID, "it is not a journal record of version 1");
        if (!newline)
            break;
        hc_status status = check_line(reader, error);
        if (status != HC_OK)
            return status;
        reader->line_number++;
        hc_buffer_truncate(line, 0);
    }
    return HC_OK;
}

hc_status hc_journal_read(const char *path, hc_record_fn on_record, void *user,
                          uint64_t *torn_bytes, hc_error **error)
{
    if (sodium_init() < 0)
        return hc_fail(error, HC_ERR_SYSTEM, "libsodium cannot start");
    /* Only the opening is not to block, so that a FIFO without a writer cannot hold it. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot open the journal %s", path);
    (void)fcntl(fd, F_SETFL, 0);
    journal_reader reader = {on_record, user, .line_number = 1, .head = hc_digest_of_no_record()};
    hc_status status = HC_OK;
    char block[BLOCK_BYTES];
    for (ssize_t size; status == HC_OK && (size = read(fd, block, sizeof block)) != 0;) {
        if (size > 0)
            status = take_block(&reader, block, block + size, error);
        else if (errno != EINTR)
            status = hc_fail_errno(error, errno, "cannot read");
    }
    if (torn_bytes)
        *torn_bytes = status == HC_OK ? reader.line.size : 0;
    hc_buffer_free(&reader.line);
    hc_descriptor_close(&fd);
    if (status != HC_OK)
        return hc_error_context(error, status, "%s, line %" PRIu64, path, reader.line_number);
    return HC_OK;
}

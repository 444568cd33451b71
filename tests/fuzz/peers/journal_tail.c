/* Opening changes nothing, and appending keeps every whole line. A ~ stands for many bytes, so that
 * the search for the last line takes several reads. */
#include <fcntl.h>
#include <unistd.h>

#include "registry/journal/journal.h"
#include "tests/fuzz/peers/peers.h"

enum { FILLER_BYTES = 1000, MAX_FILLED_BYTES = 20000 };

static void require_front(int fd, const char *bytes, size_t size)
{
    char *found = malloc(size + 1);
    REQUIRE(found && pread(fd, found, size, 0) == (ssize_t)size && memcmp(found, bytes, size) == 0);
    free(found);
}

static void append_twice(hc_journal *journal)
{
    for (int i = 0; i < 2; i++) {
        hc_buffer record = {0};
        hc_buffer_puts(&record, HC_RECORD_OPENING "\"type\":\"start\"");
        REQUIRE(hc_journal_append(journal, &record, NULL) == HC_OK);
    }
}

void check_journal_tail(hc_span contents)
{
    hc_buffer file = {0};
    for (size_t i = 0; i < contents.size; i++) {
        if (contents.data[i] == '~' && file.size < MAX_FILLED_BYTES)
            hc_buffer_printf(&file, "%*s", FILLER_BYTES, "");
        else
            hc_buffer_putc(&file, contents.data[i]);
    }
    const char *text = hc_buffer_text(&file);
    /* A journal must have a name, which a file in memory lacks. */
    char path[] = "/tmp/hostcall-fuzz-XXXXXX";
    int fd = mkostemp(path, O_CLOEXEC);
    REQUIRE(fd >= 0 && write(fd, text, file.size) == (ssize_t)file.size);

    hc_journal *journal = NULL;
    hc_error *error = NULL;
    bool opened = fuzz_succeeded(hc_journal_open(path, 0, &journal, &error), &error);
    require_front(fd, text, file.size);
    if (opened) {
        REQUIRE(hc_record_may_begin(text, file.size));
        append_twice(journal);
        const char *newline = memrchr(text, '\n', file.size);
        if (newline)
            require_front(fd, text, (size_t)(newline + 1 - text));
        else
            REQUIRE(hc_journal_read(path, NULL, NULL, &(uint64_t){0}, NULL) == HC_OK);
    }
    hc_journal_free(journal);
    unlink(path);
    close(fd);
    hc_buffer_free(&file);
}

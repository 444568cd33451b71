/* Lines that start with + are sealed into the chain, since no fuzzer finds a hash. Other lines go
 * in as they are. Only sealed lines verify, and a changed byte never goes unnoticed. */
#include "registry/journal/journal.h"

#include "tests/fuzz/support/fuzz.h"

static void seal(hc_span members, hc_digest *head, hc_buffer *file)
{
    size_t start = file->size;
    hc_buffer_puts(file, HC_RECORD_OPENING);
    hc_buffer_append(file, members.data, members.size);
    hc_buffer_printf(file, HC_RECORD_PREV "%s\"", head->hex);
    *head = hc_digest_of(file->data + start, file->size - start);
    hc_buffer_printf(file, HC_RECORD_HASH "%s" HC_RECORD_CLOSING, head->hex);
}

static hc_status count_record(const hc_value *record, void *count, hc_error **error)
{
    (void)error;
    REQUIRE(hc_value_type(record) == HC_OBJECT);
    ++*(size_t *)count;
    return HC_OK;
}

static bool verifies(const hc_buffer *file, size_t *records, uint64_t *torn_bytes)
{
    const char *path = fuzz_file((hc_span){hc_buffer_text(file), file->size});
    hc_error *error = NULL;
    *records = 0;
    return fuzz_succeeded(hc_journal_read(path, count_record, records, torn_bytes, &error), &error);
}

void fuzz_one(hc_span input)
{
    hc_buffer file = {0};
    hc_digest head = hc_digest_of_no_record();
    size_t sealed = 0;
    size_t sealed_size = 0;
    for (hc_span rest = input; rest.size;) {
        hc_span line = fuzz_cut(&rest, '\n');
        if (line.size && line.data[0] == '+') {
            seal((hc_span){line.data + 1, line.size - 1}, &head, &file);
            sealed++;
            sealed_size = file.size;
        } else {
            hc_buffer_append(&file, line.data, (size_t)(rest.data - line.data));
        }
    }
    size_t records;
    uint64_t torn_bytes;
    bool intact = verifies(&file, &records, &torn_bytes);
    REQUIRE(records <= sealed);
    if (intact && sealed > 0) {
        REQUIRE(records == sealed && torn_bytes == file.size - sealed_size);
        file.data[input.size * input.size % sealed_size] ^= 1;
        verifies(&file, &records, &torn_bytes);
        REQUIRE(records < sealed);
    }
    hc_buffer_free(&file);
}

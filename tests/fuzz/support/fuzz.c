#include "tests/fuzz/support/fuzz.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/utf8.h"

enum { MAX_CHUNK_BYTES = 13, YEAR_SECONDS = 365 * 24 * 3600 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((hc_span){(const char *)data, size});
    return 0;
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

static hc_span cut(hc_span *input, size_t size, size_t skipped)
{
    hc_span front = {input->data, size};
    *input = (hc_span){input->data + size + skipped, input->size - size - skipped};
    return front;
}

hc_span fuzz_cut(hc_span *input, char separator)
{
    const char *found = memchr(input->data, separator, input->size);
    return found ? cut(input, (size_t)(found - input->data), 1) : cut(input, input->size, 0);
}

hc_span fuzz_cut_chunk(hc_span *input)
{
    size_t size = 1 + (input->size + (unsigned char)input->data[0]) % MAX_CHUNK_BYTES;
    return cut(input, size < input->size ? size : input->size, 0);
}

const char *fuzz_file(hc_span contents)
{
    static int fd = -1;
    static char path[32];
    if (fd < 0) {
        fd = memfd_create("fuzz", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    REQUIRE(ftruncate(fd, (off_t)contents.size) == 0);
    REQUIRE(pwrite(fd, contents.data, contents.size, 0) == (ssize_t)contents.size);
    return path;
}

hc_bound fuzz_bound(void)
{
    return hc_within(YEAR_SECONDS, NULL);
}

hc_value *fuzz_value(hc_span text)
{
    hc_value *value = NULL;
    hc_error *error = NULL;
    hc_status status = hc_json_read(text.data, text.size, HC_DEFAULT_NESTING, &value, &error);
    REQUIRE(status == HC_OK || status == HC_ERR_INVALID || status == HC_ERR_LIMIT);
    REQUIRE(fuzz_succeeded(status, &error) == (value != NULL));
    return value;
}

static bool same_span(hc_span a, hc_span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool fuzz_same_bytes(const hc_buffer *a, const hc_buffer *b)
{
    return same_span((hc_span){a->data, a->size}, (hc_span){b->data, b->size});
}

static hc_span text_of(const hc_value *value)
{
    hc_span text = {hc_value_big_int(value), 0};
    if (text.data)
        text.size = strlen(text.data);
    else if (hc_value_type(value) == HC_BYTES)
        text.data = hc_value_bytes(value, &text.size);
    else
        text.data = hc_value_string(value, &text.size);
    return text;
}

static hc_span key_of(const hc_value *value, size_t index)
{
    hc_span key = {0};
    key.data = hc_value_key_at(value, index, &key.size);
    return key;
}

static bool same_number(const hc_value *a, const hc_value *b)
{
    int64_t whole[2] = {0};
    double real[2] = {hc_value_float(a), hc_value_float(b)};
    return hc_value_int(a, &whole[0]) == hc_value_int(b, &whole[1]) && whole[0] == whole[1] &&
           real[0] == real[1] && !signbit(real[0]) == !signbit(real[1]);
}

bool fuzz_same_value(const hc_value *a, const hc_value *b)
{
    bool same = hc_value_type(a) == hc_value_type(b) && hc_value_bool(a) == hc_value_bool(b) &&
                same_number(a, b) && same_span(text_of(a), text_of(b)) &&
                hc_value_count(a) == hc_value_count(b);
    for (size_t i = 0; same && i < hc_value_count(a); i++)
        same = same_span(key_of(a, i), key_of(b, i)) &&
               fuzz_same_value(hc_value_at(a, i), hc_value_at(b, i));
    return same;
}

void fuzz_require_printable(const char *text)
{
    REQUIRE(text && *text);
    for (size_t at = 0, size = strlen(text); at < size;) {
        int32_t character;
        at += hc_utf8_decode(text + at, size - at, &character);
        if (character < ' ' || (character >= 0x7f && character <= 0x9f))
            fuzz_fail(text, "the text is not printable at byte", (int)at);
    }
}

bool fuzz_succeeded(hc_status status, hc_error **error)
{
    REQUIRE((status == HC_OK) == (*error == NULL));
    if (*error) {
        REQUIRE(hc_error_status(*error) == status);
        fuzz_require_printable(hc_error_message(*error));
    }
    hc_error_clear(error);
    return status == HC_OK;
}

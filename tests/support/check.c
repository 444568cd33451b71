#include "tests/support/check.h"

#include <string.h>

_Thread_local hc_error *test_error;

void check_status(hc_status got, hc_status wanted, const char *words, const char *file, int line)
{
    const char *message = hc_error_message(test_error);
    bool matches = got == wanted && strstr(message, words);
    if (!matches)
        print_error("wanted %s \"%s\", got %s \"%s\"\n", hc_status_name(wanted), words,
                    hc_status_name(got), message);
    hc_error_free(test_error);
    test_error = NULL;
    if (!matches)
        _fail(file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (text && strstr(text, words))
        return;
    print_error("wanted \"%s\" in \"%s\"\n", words, text ? text : "(null)");
    _fail(file, line);
}

uint64_t test_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed ^ (*seed >> 32)) >> 8;
}

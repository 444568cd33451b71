#include "base/argv.h"

#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\n";

static void add_owned(hc_argv *argv, char *word)
{
    char **words =
        word && !argv->failed ? realloc(argv->words, (argv->count + 2) * sizeof *words) : NULL;
    if (!words) {
        free(word);
        argv->failed = true;
        return;
    }
    words[argv->count++] = word;
    words[argv->count] = NULL;
    argv->words = words;
}

void hc_argv_add(hc_argv *argv, const char *word)
{
    add_owned(argv, word ? strdup(word) : NULL);
}

void hc_argv_printf(hc_argv *argv, const char *format, ...)
{
    hc_buffer word = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&word, format, arguments);
    va_end(arguments);
    add_owned(argv, hc_buffer_take(&word, NULL));
}

void hc_argv_add_all(hc_argv *argv, const char *const *words)
{
    for (; words && *words; words++)
        hc_argv_add(argv, *words);
}

void hc_argv_extend(hc_argv *argv, const hc_argv *more)
{
    argv->failed |= more->failed;
    hc_argv_add_all(argv, (const char *const *)more->words);
}

/* Returns the end of the word, or NULL if it ends inside a quote. */
static const char *read_word(const char *at, hc_buffer *word)
{
    char quote = 0;
    for (; *at && (quote || !strchr(blanks, *at)); at++) {
        if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else if (*at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\"\\$`\n", at[1]))) {
            if (*++at != '\n')
                hc_buffer_putc(word, *at);
        } else {
            hc_buffer_putc(word, *at);
        }
    }
    return quote ? NULL : at;
}

hc_status hc_argv_split(hc_argv *argv, const char *text, hc_error **error)
{
    for (const char *at = text; *(at += strspn(at, blanks));) {
        if (at[0] == '\\' && at[1] == '\n') {
            at += 2;
            continue;
        }
        hc_buffer word = {0};
        at = read_word(at, &word);
        add_owned(argv, hc_buffer_take(&word, NULL));
        if (!at)
            return hc_fail(error, HC_ERR_INVALID, "a quote is not closed in: %s", text);
    }
    return argv->failed ? hc_fail_memory(error) : HC_OK;
}

void hc_argv_free(hc_argv *argv)
{
    for (size_t i = 0; i < argv->count; i++)
        free(argv->words[i]);
    free(argv->words);
    *argv = (hc_argv){0};
}

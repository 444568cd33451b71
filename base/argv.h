/* A growable argument vector. Start from {0}. After a failed allocation `failed` stays set and
 * additions do nothing, so a run of them needs one check at its end. */
#ifndef HC_BASE_ARGV_H
#define HC_BASE_ARGV_H

#include "base/buffer.h"

typedef struct hc_argv {
    char **words; /* copies, with NULL after the last */
    size_t count;
    bool failed;
} hc_argv;

void hc_argv_add(hc_argv *argv, const char *word);
void hc_argv_printf(hc_argv *argv, const char *format, ...) HC_PRINTF(2);
/* Adds words up to a NULL. */
void hc_argv_add_all(hc_argv *argv, const char *const *words);
#define HC_ARGV_ADD(argv, ...) hc_argv_add_all(argv, (const char *const[]){__VA_ARGS__, NULL})
void hc_argv_extend(hc_argv *argv, const hc_argv *more);
/* Adds the words of `text`, split at blanks with the quotes and backslashes of sh. Nothing is
 * expanded. HC_ERR_INVALID for a quote that is not closed. */
hc_status hc_argv_split(hc_argv *argv, const char *text, hc_error **error);
void hc_argv_free(hc_argv *argv);

#endif

/* A program calls tools through a small client library, the shim, which is uploaded with it
 * because nothing is installed in the guest. This folder holds each language's shim, and writes the
 * type declarations and prompts that describe the tools in that language.
 *
 * All that the rest of the library knows of a language is its row in the table behind this header.
 */
#ifndef HC_SHIM_LANGUAGE_H
#define HC_SHIM_LANGUAGE_H

#include <hostcall/run.h>

#include "base/buffer.h"

enum { HC_LANGUAGE_COUNT = HC_SHELL + 1, HC_LANGUAGE_NAMES_BYTES = 128 };

typedef struct hc_language_info {
    const char *name;
    const char *const *aliases; /* ends with NULL */
    /* The language of which this one is a dialect, or itself. Dialects start in the same way, and
     * share a session's setup and variables. */
    hc_language base;
    const char *interpreter;
    const char *fallback_interpreter; /* for a guest that lacks the first; may be NULL */
    const char *program_name;
    const char *shim_path;         /* relative to the run's host_tools directory */
    const char *const *extensions; /* of its source files, with the dot; ends with NULL */
    const char *usage;             /* one line of Markdown that shows a model how to call a tool */
    const char *print_example;     /* for a program that printed nothing */
    bool reads_byte_order_mark;    /* otherwise the mark is removed from a program */
    bool reads_crlf;               /* otherwise a program's line ends become LF */
    const struct hc_generator *generator; /* several languages may share one */
} hc_language_info;

/* NULL for a value that is no language. Languages count from 0, so a loop over all of them ends
 * at the first NULL. */
const hc_language_info *hc_language_lookup(hc_language language);
hc_language hc_language_base(hc_language language);
/* Whether an interpreter that the host chose for one of them is meant for the other too. */
bool hc_languages_share_interpreter(hc_language one, hc_language other);
/* As "python, javascript or sh". */
void hc_language_list_names(char names[HC_LANGUAGE_NAMES_BYTES]);
/* By the extension of `path`. False, with *language untouched, if no language has it. */
bool hc_language_of_file(const char *path, hc_language *language);

#endif

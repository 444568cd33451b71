/* A program as models and editors send it: perhaps in a Markdown fence, with a #! line, or in an
 * encoding that its interpreter cannot read. Every change made here keeps the line numbers. */
#ifndef HC_SHIM_PROGRAM_H
#define HC_SHIM_PROGRAM_H

#include "shim/language.h"

typedef struct hc_language_choice {
    hc_language language;
    bool is_named;        /* otherwise it is a default, which the program may overrule */
    bool has_interpreter; /* the host chose one, so sh is not exchanged for bash */
} hc_language_choice;

/* Settles choice->language by the fence's tag, the #! line and bash's syntax. HC_ERR_INVALID if the
 * tag contradicts a named language, or if a fence opens the program without enclosing it. */
hc_status hc_program_language(const char *text, size_t size, hc_language_choice *choice,
                              hc_error **error);
/* Does the same, and rids the text of its fence, and of the UTF-16, byte order mark or CRLF that
 * its interpreter cannot read. */
hc_status hc_program_prepare(hc_buffer *program, hc_language_choice *choice, hc_error **error);

#endif

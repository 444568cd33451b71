/* What a program of the host needs in order to start, so that a sandbox can show that and no more.
 * An environment often lies in a project or a home directory, beside files that hold secrets. So
 * only the parts that its layout gives to the program are listed, never the directory around them.
 * Nothing is run to find them. */
#ifndef HC_SANDBOX_NEEDS_H
#define HC_SANDBOX_NEEDS_H

#include "base/argv.h"

typedef struct hc_need {
    char *path;   /* absolute, and no directory on the way to it is a link */
    char *target; /* of a link to make; NULL for a file or directory to show */
} hc_need;

/* Start from {0}. No item lies within another, or in /usr or the like, which every guest sees. */
typedef struct hc_needs {
    hc_need *items;
    size_t count;
    hc_argv links; /* all that were followed, also those that lie within an item */
} hc_needs;

/* Adds the program, the links that lead to it, the interpreter of its #! line, and the libraries of
 * its venv, conda environment, Python installation or node_modules. Adds nothing unless `program`
 * is the absolute path of an executable file. Fails only for want of memory. */
hc_status hc_needs_add_program(hc_needs *needs, const char *program, hc_error **error);
/* Adds the file or directory at an absolute path, if there is one, and the links that lead to it.
 */
hc_status hc_needs_add_file(hc_needs *needs, const char *file, hc_error **error);
/* Whether a clean path lies in /usr or the like. */
bool hc_is_in_every_guest(const char *file);
void hc_needs_clear(hc_needs *needs);

#endif

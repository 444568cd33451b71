/* The source files that a script imports from beside it. A script often lies in a project or a home
 * directory, so its folder is not shown. Its text is searched for imports instead, and nothing is
 * run. The script's author is not trusted, so an import can only name source code. */
#ifndef HC_SANDBOX_IMPORTS_H
#define HC_SANDBOX_IMPORTS_H

#include "base/argv.h"

/* These append absolute paths to `files`. A file that is already there is not searched again. */

/* The script and its imports. `roots` are the folders in which Python looks for modules. */
void hc_python_script_files(const char *script, const hc_argv *roots, hc_argv *files);
/* The same for a dotted name. A package is listed as its folder. */
void hc_python_module_files(const char *module, const hc_argv *roots, hc_argv *files);
/* The script, which may lack its extension, and its relative imports that lie below `root`. */
void hc_javascript_files(const char *script, const char *root, hc_argv *files);

/* The start of a regular file. Empty if it cannot be read. */
hc_buffer hc_read_source(const char *file);
bool hc_is_regular_file(const char *file);

#endif

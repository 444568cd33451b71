/* What the three file suites share. A name is taken from the probe's directory. */
#ifndef HC_CONFORMANCE_FILES_H
#define HC_CONFORMANCE_FILES_H

#include "conformance/probe.h"

enum { HC_PATTERN_BYTES = 256 * 1024 };

/* Text that a shell, a glob, an option parser or a change of encoding would alter. */
#define HC_AWKWARD_NAME "-n 'a' \"b\" $(:) `:` * \\ %s \xc3\xa9\n."

/* The guest path of `name`, until the next call. */
const char *hc_probe_path(hc_probe *probe, const char *name);
/* Runs a function of guest/check_files.sh, and fails the probe with `otherwise` if that fails. */
bool hc_files_guest(hc_probe *probe, const char *const *words, const char *otherwise);
/* Plants real/kept, tree/branch/leaf, file-link, dir-link, dangling-link and fifo. */
bool hc_files_plant(hc_probe *probe);
bool hc_files_real_is_untouched(hc_probe *probe);
/* What the guest's put_pattern writes. NULL means no memory, which the probe has recorded. */
char *hc_files_pattern(hc_probe *probe);

#endif

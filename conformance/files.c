#include "conformance/files.h"

#include <stdlib.h>

extern const char hc_embedded_check_files_sh[];

const char *hc_probe_path(hc_probe *probe, const char *name)
{
    hc_buffer_truncate(&probe->path, 0);
    hc_buffer_printf(&probe->path, "%s/%s", probe->dir, name);
    probe->out_of_memory |= probe->path.failed;
    /* An empty path could be taken for the work root. */
    return probe->path.failed ? probe->dir : probe->path.data;
}

bool hc_files_guest(hc_probe *probe, const char *const *words, const char *otherwise)
{
    return hc_probe_require(probe, hc_embedded_check_files_sh, words, otherwise);
}

bool hc_files_plant(hc_probe *probe)
{
    return hc_files_guest(probe, HC_WORDS("plant"), "cannot plant files, links and a FIFO");
}

bool hc_files_real_is_untouched(hc_probe *probe)
{
    return hc_files_guest(probe, HC_WORDS("real_is_untouched"),
                          "files that were not named have changed");
}

char *hc_files_pattern(hc_probe *probe)
{
    char *pattern = calloc(1, HC_PATTERN_BYTES);
    if (hc_probe_allocated(probe, pattern))
        for (size_t i = 0; i < HC_PATTERN_BYTES; i++)
            pattern[i] = (char)(unsigned char)i;
    return pattern;
}

/* Where a run lives in the guest, and the random names that go with it. */
#ifndef HC_LAUNCHER_LAYOUT_H
#define HC_LAUNCHER_LAYOUT_H

#include <hostcall/kind.h>

enum { HC_TOKEN_SIZE = 25 };

struct hc_layout {
    hc_language language;
    char id[HC_TOKEN_SIZE];
    char mark[HC_TOKEN_SIZE]; /* starts each frame */
    uint32_t tag_kib;         /* the `ulimit -m` that tags the program's descendants */
    char *run_dir;
    char *work_dir;
    char *tools_dir;
    char *program_path;
    char *shim_path;
};

/* For scripts that have no run of their own: fresh tags, and no paths. */
void hc_layout_make_tags(hc_layout *layout);
/* Sets the tags that find a run's processes from its directory's name, if that is a run's. */
bool hc_layout_recall_tags(hc_layout *layout, const char *name);

#endif

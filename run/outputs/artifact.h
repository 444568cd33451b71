/* A file that was read out of a sandbox. */
#ifndef HC_RUN_OUTPUTS_ARTIFACT_H
#define HC_RUN_OUTPUTS_ARTIFACT_H

#include "sandbox/files/declared.h"

enum { HC_DIGEST_BYTES = 32 };

struct hc_artifact {
    char *name;
    char *media_type;
    char *display;
    char *handle;
    char *bytes;
    size_t size;
    char digest[2 * HC_DIGEST_BYTES + 1];
    bool awaits_landing;
};

struct hc_artifacts {
    hc_artifact *items;
    size_t count;
};

/* NULL means no memory. */
hc_artifacts *hc_artifacts_new(size_t capacity);
/* Takes `bytes`, whatever it returns. */
hc_status hc_artifacts_add(hc_artifacts *artifacts, const hc_declared_output *output, char *bytes,
                           size_t size, hc_error **error);
void hc_artifact_mark_landed(hc_artifact *artifact);
void hc_artifacts_drop_unlanded(hc_artifacts *artifacts);

#endif

/* A file that was read out of a sandbox. */
#ifndef HC_RUN_OUTPUTS_ARTIFACT_H
#define HC_RUN_OUTPUTS_ARTIFACT_H

#include "base/buffer.h"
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
    bool held_back;
};

struct hc_artifacts {
    hc_artifact *items;
    size_t count;
    hc_artifact *held_back;
    size_t held_back_count;
    hc_buffer absent; /* the optional outputs that were not there, each with its NUL */
};

/* NULL means no memory. */
hc_artifacts *hc_artifacts_new(size_t capacity);
/* Takes `bytes`, whatever it returns. */
hc_status hc_artifacts_add(hc_artifacts *artifacts, const hc_declared_output *output, char *bytes,
                           size_t size, hc_error **error);
void hc_artifact_mark_landed(hc_artifact *artifact);
/* Keeps its bytes, for the host to decide on. */
void hc_artifact_hold_back(hc_artifact *artifact);
/* After landing: moves what was held back to its own list, and drops what could not land. */
void hc_artifacts_settle(hc_artifacts *artifacts);
/* NULL past the last. Accepts NULL. */
const hc_artifact *hc_artifacts_held_back_at(const hc_artifacts *artifacts, size_t index);

#endif

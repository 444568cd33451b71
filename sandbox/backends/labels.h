/* The labels of a container or pod that we make, by which any process can find it again. Names and
 * values are valid for Docker, Podman and Kubernetes. */
#ifndef HC_SANDBOX_BACKENDS_LABELS_H
#define HC_SANDBOX_BACKENDS_LABELS_H

#include <hostcall/router.h>

#include "base/owner.h"

/* Its value is a token of base/owner.h. All that we make has it. */
#define HC_OWNER_LABEL "hostcall.owner"

/* A scope's thread is selected by the first HC_LABELS_OF_SCOPE labels, and a key by the first
 * HC_LABELS_OF_KEY. The kind and the owner follow. */
enum { HC_LABELS_OF_SCOPE = 2, HC_LABELS_OF_KEY = 3, HC_LABEL_COUNT = 5 };

typedef struct hc_label {
    const char *name;
    char value[HC_OWNER_SIZE];
} hc_label;

/* The key's parts and the kind become digests, so any text fits and a listing discloses none of it.
 * NULL counts as "". */
hc_status hc_labels_make(const hc_key *key, const char *kind, hc_label labels[HC_LABEL_COUNT],
                         hc_error **error);

#endif

#include "sandbox/backends/labels.h"

#include <sodium.h>
#include <string.h>

static hc_label digest_label(const char *name, const char *text)
{
    hc_label label = {.name = name};
    unsigned char digest[crypto_generichash_BYTES_MIN];
    text = text ? text : "";
    crypto_generichash(digest, sizeof digest, (const unsigned char *)text, strlen(text), NULL, 0);
    sodium_bin2hex(label.value, sizeof label.value, digest, sizeof digest);
    return label;
}

hc_status hc_labels_make(const hc_key *key, const char *kind, hc_label labels[HC_LABEL_COUNT],
                         hc_error **error)
{
    if (sodium_init() < 0)
        return hc_fail(error, HC_ERR_SYSTEM, "libsodium cannot start");
    labels[0] = digest_label("hostcall.scope", key->scope);
    labels[1] = digest_label("hostcall.thread", key->thread);
    labels[2] = digest_label("hostcall.agent", key->agent_dir);
    labels[3] = digest_label("hostcall.kind", kind);
    labels[4].name = HC_OWNER_LABEL;
    hc_owner_token(labels[4].value);
    return HC_OK;
}

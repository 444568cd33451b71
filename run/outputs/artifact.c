#include "run/outputs/artifact.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/media_type.h"

hc_artifacts *hc_artifacts_new(size_t capacity)
{
    hc_artifacts *artifacts = malloc(sizeof *artifacts);
    if (!artifacts)
        return NULL;
    *artifacts = (hc_artifacts){.items = calloc(capacity + 1, sizeof(hc_artifact)),
                                .held_back = calloc(capacity + 1, sizeof(hc_artifact))};
    if (artifacts->items && artifacts->held_back)
        return artifacts;
    hc_artifacts_free(artifacts);
    return NULL;
}

static void clear_artifact(hc_artifact *artifact)
{
    free(artifact->name);
    free(artifact->media_type);
    free(artifact->display);
    free(artifact->handle);
    free(artifact->bytes);
}

void hc_artifacts_free(hc_artifacts *artifacts)
{
    if (!artifacts)
        return;
    for (size_t i = 0; i < artifacts->count; i++)
        clear_artifact(&artifacts->items[i]);
    for (size_t i = 0; i < artifacts->held_back_count; i++)
        clear_artifact(&artifacts->held_back[i]);
    free(artifacts->items);
    free(artifacts->held_back);
    hc_buffer_free(&artifacts->absent);
    free(artifacts);
}

hc_status hc_artifacts_add(hc_artifacts *artifacts, const hc_declared_output *output, char *bytes,
                           size_t size, hc_error **error)
{
    hc_artifact artifact = {
        .name = strdup(output->name),
        .media_type = strdup(output->media_type ? output->media_type
                                                : hc_media_type_of_file(output->name, bytes, size)),
        .display = hc_format("%s (%zu byte%s)", output->name, size, size == 1 ? "" : "s"),
        .size = size,
        .awaits_landing = !(output->flags & HC_OUTPUT_CONSUME),
    };
    artifact.bytes = bytes;
    if (!artifact.name || !artifact.display || !artifact.media_type) {
        clear_artifact(&artifact);
        return hc_fail_memory(error);
    }
    unsigned char digest[HC_DIGEST_BYTES];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)bytes, size, NULL, 0);
    sodium_bin2hex(artifact.digest, sizeof artifact.digest, digest, sizeof digest);
    artifacts->items[artifacts->count++] = artifact;
    return HC_OK;
}

void hc_artifact_mark_landed(hc_artifact *artifact)
{
    free(artifact->bytes);
    artifact->bytes = NULL;
    artifact->awaits_landing = false;
}

void hc_artifact_hold_back(hc_artifact *artifact)
{
    free(artifact->handle);
    artifact->handle = NULL;
    artifact->awaits_landing = false;
    artifact->held_back = true;
}

void hc_artifacts_settle(hc_artifacts *artifacts)
{
    size_t kept = 0;
    for (size_t i = 0; i < artifacts->count; i++) {
        if (artifacts->items[i].awaits_landing)
            clear_artifact(&artifacts->items[i]);
        else if (artifacts->items[i].held_back)
            artifacts->held_back[artifacts->held_back_count++] = artifacts->items[i];
        else
            artifacts->items[kept++] = artifacts->items[i];
    }
    artifacts->count = kept;
}

static bool replace_text(char **field, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        return !text;
    free(*field);
    *field = copy;
    return true;
}

hc_status hc_artifact_describe(hc_artifact *artifact, const char *display, const char *handle,
                               hc_error **error)
{
    if (display && strpbrk(display, "\r\n"))
        return hc_fail(error, HC_ERR_INVALID, "an artifact's display must be one line");
    return replace_text(&artifact->display, display) && replace_text(&artifact->handle, handle)
               ? HC_OK
               : hc_fail_memory(error);
}

hc_artifact *hc_artifacts_at(const hc_artifacts *artifacts, size_t index)
{
    return artifacts && index < artifacts->count ? &artifacts->items[index] : NULL;
}

const hc_artifact *hc_artifacts_held_back_at(const hc_artifacts *artifacts, size_t index)
{
    return artifacts && index < artifacts->held_back_count ? &artifacts->held_back[index] : NULL;
}

const char *hc_artifact_name(const hc_artifact *artifact)
{
    return artifact->name;
}

const char *hc_artifact_media_type(const hc_artifact *artifact)
{
    return artifact->media_type;
}

const char *hc_artifact_bytes(const hc_artifact *artifact)
{
    return artifact->bytes;
}

const char *hc_artifact_digest(const hc_artifact *artifact)
{
    return artifact->digest;
}

const char *hc_artifact_display(const hc_artifact *artifact)
{
    return artifact->display;
}

const char *hc_artifact_handle(const hc_artifact *artifact)
{
    return artifact->handle;
}

size_t hc_artifact_size(const hc_artifact *artifact)
{
    return artifact->size;
}

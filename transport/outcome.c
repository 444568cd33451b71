#include "transport/outcome.h"

#include "base/json.h"
#include "base/media_type.h"

enum { MAX_TEXT_BYTES = 32 * 1024, MAX_IMAGES = 32, ALL_IMAGES_BYTES = 32 << 20 };

const char *hc_run_status_name(hc_run_status status)
{
    static const char *const names[] = {"exited", "timeout", "cancelled", "limit", "error"};
    return names[status];
}

static hc_value *read_value(const hc_value *report, const hc_ledger_config *limits)
{
    size_t size = 0;
    size_t attached = 0;
    const char *json = hc_value_string(hc_value_get(report, "value"), &size);
    const void *attachment = hc_value_bytes(hc_value_get(report, "attachment"), &attached);
    hc_value *value = NULL;
    if (json && size + attached <= limits->message_bytes &&
        hc_json_read(json, size, limits->nesting, &value, NULL) == HC_OK &&
        (!attachment || hc_json_attach(value, attachment, attached, NULL) == HC_OK))
        return value;
    hc_value_free(value);
    return NULL;
}

void hc_outcome_take_value(hc_outcome *outcome, const hc_value *report,
                           const hc_ledger_config *limits)
{
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(report, "text"), &size);
    hc_value_free(outcome->value);
    hc_value_free(outcome->value_text);
    outcome->value = read_value(report, limits);
    outcome->value_text =
        text ? hc_value_new_string_lossy(text, size < MAX_TEXT_BYTES ? size : MAX_TEXT_BYTES)
             : NULL;
}

/* Returns why it was not kept, or NULL. */
static const char *keep_image(hc_outcome *outcome, const void *bytes, size_t size)
{
    if (!bytes || !hc_bytes_are_image(bytes, size))
        return "it is not PNG, JPEG, GIF or WebP";
    if (hc_value_count(outcome->images) == MAX_IMAGES ||
        size > ALL_IMAGES_BYTES - outcome->image_bytes)
        return "a program may show 32 images, of 32 MiB in all";
    if (!outcome->images)
        outcome->images = hc_value_new_array();
    if (hc_value_append(outcome->images, hc_value_new_bytes(bytes, size)) != HC_OK)
        return "memory ran out";
    outcome->image_bytes += size;
    return NULL;
}

void hc_outcome_take_image(hc_outcome *outcome, const hc_value *report)
{
    size_t size = 0;
    const void *bytes = hc_value_bytes(hc_value_get(report, "data"), &size);
    const char *cause = keep_image(outcome, bytes, size);
    if (cause && !outcome->image_left_out)
        hc_notes_add(&outcome->notes, "an image was left out: %s", cause);
    outcome->image_left_out |= cause != NULL;
}

void hc_outcome_clear(hc_outcome *outcome)
{
    hc_error_free(outcome->error);
    hc_buffer_free(&outcome->output[HC_STDOUT].kept);
    hc_buffer_free(&outcome->output[HC_STDERR].kept);
    hc_value_free(outcome->value);
    hc_value_free(outcome->value_text);
    hc_value_free(outcome->images);
    hc_value_free(outcome->egress);
    hc_failures_clear(&outcome->failures);
    hc_notes_clear(&outcome->notes);
    *outcome = HC_NO_OUTCOME;
}

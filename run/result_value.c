/* A result as the object that `hostcall run --json` prints. */
#include <string.h>

#include "base/object.h"
#include "run/result.h"

static hc_value *text_or_null(const char *text)
{
    return text ? hc_value_new_string_lossy(text, strlen(text)) : hc_value_new_null();
}

static hc_value *copy_or_null(const hc_value *value)
{
    return value ? hc_value_copy(value) : hc_value_new_null();
}

static hc_value *output_value(const hc_output *output)
{
    return hc_value_new_string_lossy(hc_buffer_text(&output->kept), output->kept.size);
}

static hc_value *error_value(const hc_error *error)
{
    if (!error)
        return hc_value_new_null();
    const hc_member members[] = {
        {"code", text_or_null(hc_status_name(hc_error_status(error)))},
        {"message", text_or_null(hc_error_message(error))},
    };
    return hc_object_of(members, HC_COUNT(members));
}

static hc_value *calls_value(const hc_ledger_counts *calls)
{
    const hc_member members[] = {
        {"total", hc_value_new_int((int64_t)calls->total)},
        {"refused", hc_value_new_int((int64_t)calls->refused)},
        {"failed", hc_value_new_int((int64_t)calls->failed)},
        {"unfinished", hc_value_new_int((int64_t)calls->unfinished)},
    };
    return hc_object_of(members, HC_COUNT(members));
}

static hc_value *stop_value(const hc_stop_report *stop)
{
    static const char *const signals[] = {NULL,     "sent",       "refused",
                                          "absent", "unrecorded", "unknown"};
    static const char *const reaches[] = {"nothing", "program", "group", "run"};
    const hc_member members[] = {
        {"signal", text_or_null(signals[stop->signal])},
        {"reach", text_or_null(reaches[stop->reach])},
        {"confirmed", hc_value_new_bool(stop->confirmed)},
    };
    return hc_object_of(members, HC_COUNT(members));
}

static hc_value *artifacts_value(const hc_result *result,
                                 const hc_artifact *(*artifact_at)(const hc_result *, size_t))
{
    hc_value *list = hc_value_new_array();
    const hc_artifact *artifact;
    for (size_t i = 0; (artifact = artifact_at(result, i)); i++) {
        const hc_member members[] = {
            {"name", text_or_null(hc_artifact_name(artifact))},
            {"size", hc_value_new_int((int64_t)hc_artifact_size(artifact))},
            {"media_type", text_or_null(hc_artifact_media_type(artifact))},
            {"digest", text_or_null(hc_artifact_digest(artifact))},
            {"display", text_or_null(hc_artifact_display(artifact))},
            {"handle", text_or_null(hc_artifact_handle(artifact))},
        };
        if (hc_value_append(list, hc_object_of(members, HC_COUNT(members))) != HC_OK) {
            hc_value_free(list);
            return NULL;
        }
    }
    return list;
}

static hc_value *images_value(const hc_result *result)
{
    hc_value *list = hc_value_new_array();
    const void *bytes;
    size_t size = 0;
    const char *media_type = NULL;
    for (size_t i = 0; (bytes = hc_result_image(result, i, &size, &media_type)); i++) {
        const hc_member members[] = {
            {"media_type", hc_value_new_string(media_type)},
            {"data", hc_value_new_bytes(bytes, size)},
        };
        if (hc_value_append(list, hc_object_of(members, HC_COUNT(members))) != HC_OK) {
            hc_value_free(list);
            return NULL;
        }
    }
    return list;
}

static hc_value *notes_value(const hc_result *result)
{
    hc_value *notes = hc_value_new_array();
    for (size_t i = 0; hc_result_note(result, i); i++) {
        if (hc_value_append(notes, text_or_null(hc_result_note(result, i))) != HC_OK) {
            hc_value_free(notes);
            return NULL;
        }
    }
    return notes;
}

hc_status hc_result_to_value(const hc_result *result, hc_value **value, hc_error **error)
{
    static const char *const states[] = {NULL, "kept", "rolled_back", "lost"};
    const hc_value *egress = result->outcome.egress;
    bool truncated = result->outcome.output_lost ||
                     hc_output_dropped(&result->outcome.output[HC_STDOUT]) ||
                     hc_output_dropped(&result->outcome.output[HC_STDERR]);
    const hc_member members[] = {
        {"status", text_or_null(hc_run_status_name(result->outcome.status))},
        {"exit_code", result->outcome.exit_code < 0 ? hc_value_new_null()
                                                    : hc_value_new_int(result->outcome.exit_code)},
        {"stdout", output_value(&result->outcome.output[HC_STDOUT])},
        {"stderr", output_value(&result->outcome.output[HC_STDERR])},
        {"value", copy_or_null(result->outcome.value)},
        {"value_text", copy_or_null(result->outcome.value_text)},
        {"images", images_value(result)},
        {"state", text_or_null(states[result->outcome.state])},
        {"truncated", hc_value_new_bool(truncated)},
        {"error", error_value(result->outcome.error)},
        {"calls", calls_value(&result->outcome.calls)},
        {"egress", egress ? hc_value_copy(egress) : hc_value_new_array()},
        {"egress_omitted", hc_value_new_int((int64_t)result->outcome.egress_omitted)},
        {"channel", text_or_null(result->outcome.channel == HC_CHANNEL_AUTO
                                     ? NULL
                                     : hc_channel_name(result->outcome.channel))},
        {"backend_ops", hc_value_new_int((int64_t)result->outcome.backend_ops)},
        {"stop", stop_value(&result->outcome.stop)},
        {"reclaimed", hc_value_new_bool(result->outcome.reclaimed)},
        {"outputs", artifacts_value(result, hc_result_artifact)},
        {"held_back", artifacts_value(result, hc_result_held_back)},
        {"notes", notes_value(result)},
    };
    *value = hc_object_of(members, HC_COUNT(members));
    return *value ? HC_OK : hc_fail_memory(error);
}

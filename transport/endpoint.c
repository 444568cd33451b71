#include "transport/endpoint.h"

#include "base/error.h"

void hc_endpoint_fail(hc_endpoint *endpoint, hc_error *cause)
{
    endpoint->events->on_failure(endpoint->owner, cause);
}

void hc_endpoint_fail_memory(hc_endpoint *endpoint)
{
    hc_error *cause = NULL;
    hc_fail_memory(&cause);
    hc_endpoint_fail(endpoint, cause);
}

hc_frame_reader hc_endpoint_frame_reader(const hc_endpoint *endpoint)
{
    size_t max_request = endpoint->launch->settings.message_bytes + 1;
    size_t max_output = hc_launch_head_bytes(endpoint->launch);
    return (hc_frame_reader){.mark = endpoint->launch->layout->mark,
                             .max_blob = max_request > max_output ? max_request : max_output};
}

hc_request hc_endpoint_parse(const hc_endpoint *endpoint, uint64_t number, hc_span json)
{
    return hc_request_parse(number, json.data, json.size, endpoint->launch->settings.message_bytes,
                            endpoint->launch->settings.nesting);
}

hc_request hc_odd_request(void)
{
    hc_request request = {0};
    hc_request_refuse(&request, HC_REFUSAL_INVALID_ARGUMENTS,
                      "a request must be a regular file, renamed into place once it is whole");
    return request;
}

const hc_value *hc_control_arguments(const hc_request *request, const char *name)
{
    hc_span given = {0};
    given.data = hc_value_string(hc_value_get(request->document, "name"), &given.size);
    bool matches = request->refusal == HC_REFUSAL_NONE &&
                   hc_value_bool(hc_value_get(request->document, "control")) && given.data &&
                   hc_span_is(given, name);
    return matches ? hc_value_get(request->document, "arguments") : NULL;
}

bool hc_span_call_number(hc_span *words, uint64_t *number)
{
    hc_span word = hc_span_word(words);
    bool canonical = word.size == 4 || (word.size > 4 && word.data[0] != '0');
    return canonical && hc_span_number(&word, number);
}

static bool parse_stream(hc_span *words, hc_output_stream *stream)
{
    hc_span word = hc_span_word(words);
    *stream = hc_span_is(word, "stderr") ? HC_STDERR : HC_STDOUT;
    return *stream == HC_STDERR || hc_span_is(word, "stdout");
}

static hc_activity on_attachment(hc_endpoint *endpoint, hc_frame frame)
{
    hc_buffer_free(&endpoint->attachment);
    if (hc_span_call_number(&frame.words, &endpoint->attachment_number))
        hc_buffer_append(&endpoint->attachment, frame.blob.data, frame.blob.size);
    if (endpoint->attachment.failed)
        hc_endpoint_fail_memory(endpoint);
    return HC_ACTIVITY_NONE;
}

static hc_activity on_request(hc_endpoint *endpoint, hc_frame frame)
{
    hc_buffer attachment = hc_buffer_move(&endpoint->attachment);
    uint64_t number;
    bool is_new = hc_span_call_number(&frame.words, &number) &&
                  !endpoint->events->has_request(endpoint->owner, number);
    if (is_new) {
        hc_request request = hc_endpoint_parse(endpoint, number, frame.blob);
        if (request.awaits_attachment)
            hc_request_attach(&request, hc_buffer_text(&attachment),
                              endpoint->attachment_number == number ? attachment.size : 0,
                              endpoint->launch->settings.message_bytes);
        hc_buffer_free(&attachment);
        endpoint->events->on_request(endpoint->owner, number, request);
    }
    hc_buffer_free(&attachment);
    return is_new ? HC_ACTIVITY_CALL : HC_ACTIVITY_NONE;
}

static hc_activity on_odd(hc_endpoint *endpoint, hc_frame frame)
{
    uint64_t number;
    bool is_new = hc_span_call_number(&frame.words, &number) &&
                  endpoint->events->on_request(endpoint->owner, number, hc_odd_request());
    return is_new ? HC_ACTIVITY_CALL : HC_ACTIVITY_NONE;
}

static hc_activity on_size(hc_endpoint *endpoint, hc_frame frame)
{
    hc_output_stream stream;
    uint64_t size;
    if (!parse_stream(&frame.words, &stream) || !hc_span_number(&frame.words, &size))
        return HC_ACTIVITY_NONE;
    bool grew = endpoint->events->on_output_size(endpoint->owner, stream, size);
    return grew ? HC_ACTIVITY_OUTPUT : HC_ACTIVITY_NONE;
}

static hc_activity on_output(hc_endpoint *endpoint, hc_frame frame)
{
    hc_output_stream stream;
    uint64_t offset;
    if (parse_stream(&frame.words, &stream) && hc_span_number(&frame.words, &offset))
        endpoint->events->on_output(endpoint->owner, stream, offset, frame.blob);
    return HC_ACTIVITY_NONE;
}

static hc_activity on_exit_marker(hc_endpoint *endpoint, hc_frame frame)
{
    uint64_t code;
    if (hc_span_number(&frame.words, &code))
        endpoint->events->on_exit(endpoint->owner, hc_launch_exit_code(code));
    return HC_ACTIVITY_NONE;
}

static hc_activity on_gone(hc_endpoint *endpoint, hc_frame frame)
{
    (void)frame;
    endpoint->events->on_exit(endpoint->owner, HC_LAUNCHER_GONE);
    return HC_ACTIVITY_NONE;
}

hc_activity hc_endpoint_take_frame(hc_endpoint *endpoint, hc_frame frame)
{
    static const struct {
        const char *kind;
        hc_activity (*handle)(hc_endpoint *endpoint, hc_frame frame);
    } handlers[] = {
        {"request", on_request}, {"attachment", on_attachment}, {"odd", on_odd},
        {"size", on_size},       {"output", on_output},         {"exit", on_exit_marker},
        {"gone", on_gone},
    };
    for (size_t i = 0; i < HC_COUNT(handlers); i++) {
        if (hc_span_is(frame.kind, handlers[i].kind))
            return handlers[i].handle(endpoint, frame);
    }
    return HC_ACTIVITY_NONE;
}

void hc_endpoint_take_frames(hc_endpoint *endpoint, hc_frame_reader *reader)
{
    for (hc_frame frame; hc_frame_next(reader, &frame) == HC_FRAME_READY;)
        hc_endpoint_take_frame(endpoint, frame);
}

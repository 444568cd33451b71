/* Turns the guest's frames into a session's events. */
#include <string.h>

#include "transport/execution.h"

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

static hc_news on_attachment(hc_session *session, hc_frame frame)
{
    hc_buffer_free(&session->attachment);
    if (hc_span_call_number(&frame.words, &session->attachment_number))
        hc_buffer_append(&session->attachment, frame.blob.data, frame.blob.size);
    if (session->attachment.failed)
        hc_session_fail_memory(session);
    return HC_NEWS_NONE;
}

static hc_news on_request(hc_session *session, hc_frame frame)
{
    hc_buffer attachment = hc_buffer_move(&session->attachment);
    uint64_t number;
    bool is_new = hc_span_call_number(&frame.words, &number) &&
                  !hc_number_set_has(&session->supervisor.seen, number);
    if (is_new) {
        hc_request request = hc_session_parse(session, number, frame.blob);
        if (request.awaits_attachment)
            hc_request_attach(&request, hc_buffer_text(&attachment),
                              session->attachment_number == number ? attachment.size : 0,
                              hc_session_limit(session, HC_LIMIT_MESSAGE_BYTES));
        hc_buffer_free(&attachment);
        hc_session_request(session, number, request);
    }
    hc_buffer_free(&attachment);
    return is_new ? HC_NEWS_CALL : HC_NEWS_NONE;
}

static hc_news on_odd(hc_session *session, hc_frame frame)
{
    uint64_t number;
    bool is_new = hc_span_call_number(&frame.words, &number) &&
                  hc_session_request(session, number, hc_session_odd_request());
    return is_new ? HC_NEWS_CALL : HC_NEWS_NONE;
}

static hc_news on_size(hc_session *session, hc_frame frame)
{
    hc_output_stream stream;
    uint64_t size;
    if (!parse_stream(&frame.words, &stream) || !hc_span_number(&frame.words, &size))
        return HC_NEWS_NONE;
    bool grew = size > session->result->output[stream].size;
    hc_session_output_size(session, stream, size);
    return grew ? HC_NEWS_OUTPUT : HC_NEWS_NONE;
}

static hc_news on_output(hc_session *session, hc_frame frame)
{
    hc_output_stream stream;
    uint64_t offset;
    if (parse_stream(&frame.words, &stream) && hc_span_number(&frame.words, &offset))
        hc_session_output(session, stream, offset, frame.blob);
    return HC_NEWS_NONE;
}

static hc_news on_exit_marker(hc_session *session, hc_frame frame)
{
    uint64_t code;
    if (hc_span_number(&frame.words, &code))
        hc_session_step(session, HC_EVENT_EXIT, (uint64_t)hc_launch_exit_code(code));
    return HC_NEWS_NONE;
}

static hc_news on_gone(hc_session *session, hc_frame frame)
{
    (void)frame;
    hc_session_step(session, HC_EVENT_LAUNCHER_GONE, 0);
    return HC_NEWS_NONE;
}

hc_news hc_session_frame(hc_session *session, hc_frame frame)
{
    static const struct {
        const char *kind;
        hc_news (*handle)(hc_session *session, hc_frame frame);
    } handlers[] = {
        {"request", on_request}, {"attachment", on_attachment}, {"odd", on_odd},
        {"size", on_size},       {"output", on_output},         {"exit", on_exit_marker},
        {"gone", on_gone},
    };
    for (size_t i = 0; i < HC_COUNT(handlers); i++) {
        if (hc_span_is(frame.kind, handlers[i].kind))
            return handlers[i].handle(session, frame);
    }
    return HC_NEWS_NONE;
}

#include "transport/execution.h"

#include <stdlib.h>

#include "transport/channel.h"

typedef struct response_mail {
    hc_mail mail;
    uint64_t number;
    hc_response response;
} response_mail;

hc_bound hc_session_bound(const hc_session *session)
{
    return (hc_bound){hc_ledger_deadline(session->ledger, hc_now_ms()), session->cancel};
}

hc_bound hc_session_latest_bound(const hc_session *session, hc_cancel *halt)
{
    return (hc_bound){session->latest_deadline_ms, halt};
}

hc_action hc_session_step(hc_session *session, hc_event event, uint64_t value)
{
    hc_action action = hc_supervisor_step(&session->supervisor, event, value);
    if (action == HC_ACTION_STOP) {
        hc_ledger_close(session->ledger);
        hc_loop_stop(&session->loop);
    }
    return action;
}

void hc_session_tell_time(hc_session *session, int64_t now_ms)
{
    int64_t deadline_ms = hc_ledger_deadline(session->ledger, now_ms);
    hc_session_step(session, HC_EVENT_DEADLINE, (uint64_t)deadline_ms);
    hc_session_step(session, HC_EVENT_TIME, (uint64_t)now_ms);
}

void hc_session_fail(hc_session *session, hc_error *cause)
{
    if (hc_cancel_requested(session->cancel))
        hc_session_step(session, HC_EVENT_CANCEL, 0);
    hc_session_tell_time(session, hc_now_ms());
    if (hc_session_step(session, HC_EVENT_FAILURE, 0) == HC_ACTION_STOP)
        session->failure = cause;
    else
        hc_error_free(cause);
}

void hc_session_fail_memory(hc_session *session)
{
    hc_error *cause = NULL;
    hc_fail_memory(&cause);
    hc_session_fail(session, cause);
}

hc_frame_reader hc_session_frame_reader(const hc_session *session)
{
    size_t max_request = hc_session_limit(session, HC_LIMIT_MESSAGE_BYTES) + 1;
    size_t max_output = hc_launch_head_bytes(&session->launch);
    return (hc_frame_reader){.mark = session->launch.layout->mark,
                             .max_blob = max_request > max_output ? max_request : max_output};
}

hc_request hc_session_parse(const hc_session *session, uint64_t number, hc_span json)
{
    return hc_request_parse(number, json.data, json.size,
                            hc_session_limit(session, HC_LIMIT_MESSAGE_BYTES),
                            (unsigned)hc_session_limit(session, HC_LIMIT_NESTING));
}

hc_request hc_session_odd_request(void)
{
    hc_request request = {0};
    hc_request_refuse(&request, HC_REFUSAL_INVALID_ARGUMENTS,
                      "a request must be a regular file, renamed into place once it is whole");
    return request;
}

bool hc_session_request(hc_session *session, uint64_t number, hc_request request)
{
    if (hc_session_step(session, HC_EVENT_REQUEST, number) != HC_ACTION_SUBMIT) {
        hc_request_free(&request);
        return false;
    }
    if (request.abandoned) {
        hc_request_free(&request);
        hc_session_step(session, HC_EVENT_RESPONSE, number);
        return false;
    }
    hc_ledger_submit(session->ledger, number, request);
    hc_loop_wake_at(&session->loop, hc_ledger_expire(session->ledger, hc_now_ms()));
    return true;
}

static void open_response(hc_mail *mail, void *owner)
{
    hc_session *session = owner;
    response_mail *letter = (response_mail *)mail;
    hc_response *response = &letter->response;
    if (response->json.failed)
        hc_session_fail_memory(session);
    else if (hc_session_step(session, HC_EVENT_RESPONSE, letter->number) == HC_ACTION_DELIVER)
        session->channel->deliver(session->channel_state, letter->number, response);
    hc_buffer_free(&response->json);
    hc_buffer_free(&response->attachment);
    free(letter);
}

void hc_session_respond(uint64_t number, hc_response response, void *session)
{
    hc_loop *loop = &((hc_session *)session)->loop;
    response_mail *letter = malloc(sizeof *letter);
    if (letter) {
        *letter = (response_mail){{.open = open_response}, number, response};
        hc_loop_post(loop, &letter->mail);
        return;
    }
    hc_buffer_free(&response.json);
    hc_buffer_free(&response.attachment);
    hc_loop_post_no_memory(loop);
}

void hc_session_output_size(hc_session *session, hc_output_stream stream, uint64_t size)
{
    hc_output *output = &session->result->output[stream];
    if (size > output->size)
        output->size = size;
    hc_session_step(session, HC_EVENT_OUTPUT_SIZE, size);
}

void hc_session_output(hc_session *session, hc_output_stream stream, uint64_t offset, hc_span bytes)
{
    const hc_run_options *options = session->launch.options;
    size_t head = hc_launch_head_bytes(&session->launch);
    size_t room = session->supervisor.phase == HC_PHASE_STOPPING
                      ? hc_session_limit(session, HC_LIMIT_OUTPUT_KEPT)
                      : head;
    hc_span fresh = hc_output_add(&session->result->output[stream], offset, bytes, head, room);
    if (fresh.size && options->on_output)
        options->on_output(stream, fresh.data, fresh.size, options->output_user);
}

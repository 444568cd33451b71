#include "transport/channel.h"

static const hc_channel_ops *const best_first[] = {&hc_stream_channel, &hc_exchange_channel,
                                                   &hc_poll_channel};

static bool is_supported(const hc_session *session, const hc_channel_ops *channel, hc_buffer *why)
{
    if (channel->needs_stream && !hc_sandbox_backend_ops(session->launch.sandbox)->open_stream) {
        hc_buffer_puts(why, "the backend has no streaming exec");
        return false;
    }
    hc_buffer_puts(why, "the guest lacks ");
    return !hc_launch_lacks(&session->launch, channel->guest_needs, why);
}

hc_status hc_channel_open(hc_session *session, hc_error **error)
{
    hc_channel asked = session->launch.options->channel;
    hc_status status = HC_OK;
    for (size_t i = 0; i < HC_COUNT(best_first) && !session->channel && status == HC_OK; i++) {
        const hc_channel_ops *channel = best_first[i];
        if ((asked != HC_CHANNEL_AUTO && asked != channel->name) ||
            (channel == &hc_stream_channel && session->failed_stream))
            continue;
        const char *name = hc_channel_name(channel->name);
        hc_buffer why = {0};
        if (is_supported(session, channel, &why))
            session->channel = channel;
        else if (asked != HC_CHANNEL_AUTO)
            status = hc_fail(error, HC_ERR_UNSUPPORTED,
                             "the %s channel cannot be used, as %s; choose the channel auto", name,
                             hc_buffer_text(&why));
        else if (hc_launch_lacks(&session->launch, channel->guest_needs, NULL))
            hc_result_add_note(session->result, "the %s channel is not used, as %s", name,
                               hc_buffer_text(&why));
        hc_buffer_free(&why);
    }
    if (!session->channel)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "no channel suits this sandbox");
    session->result->channel = session->channel->name;
    session->may_have_started = true;
    return session->channel->open(session, &session->channel_state, error);
}

bool hc_channel_fall_back(hc_session *session, const char *why)
{
    if (session->launch.options->channel != HC_CHANNEL_AUTO)
        return false;
    hc_result_add_note(session->result, "the stream channel is not used, as %s", why);
    hc_stream_channel.close(session->channel_state);
    session->failed_stream = session->channel_state;
    session->channel = NULL;
    session->channel_state = NULL;
    hc_error *cause = NULL;
    if (hc_channel_open(session, &cause) != HC_OK)
        hc_session_fail(session, cause);
    return true;
}

void hc_channel_free(hc_session *session)
{
    if (session->failed_stream)
        hc_stream_channel.free(session->failed_stream);
    if (session->channel_state)
        session->channel->free(session->channel_state);
}

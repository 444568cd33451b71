/* One run in progress: what joins the supervisor to the door, the channel and the result.
 * All of it belongs to the thread that started the run; other threads send mail. */
#ifndef HC_TRANSPORT_EXECUTION_H
#define HC_TRANSPORT_EXECUTION_H

#include "base/loop.h"
#include "run/result.h"
#include "transport/lease.h"
#include "transport/supervisor.h"

/* The file names of call N start with N in this format. */
#define HC_NUMBER_FORMAT "%04" PRIu64

typedef struct hc_channel_ops hc_channel_ops;

typedef struct hc_session {
    hc_launch launch;
    hc_supervisor supervisor;
    hc_cancel *cancel;
    hc_ledger *ledger;
    hc_result *result;
    hc_error *failure;
    hc_loop loop;
    hc_lease lease;
    int64_t first_deadline_ms;  /* before approvals moved it */
    int64_t latest_deadline_ms; /* as far as they can */
    const hc_channel_ops *channel;
    void *channel_state;
    void *failed_stream; /* the state of a stream that was given up for another channel */
    int64_t launch_ms;   /* how long the launch took: a measure of the backend */
    bool may_have_started;
    hc_buffer attachment; /* of the request whose frame comes next */
    uint64_t attachment_number;
} hc_session;

static inline bool hc_session_is_serving(const hc_session *session)
{
    return session->supervisor.phase == HC_PHASE_SERVING;
}

static inline size_t hc_session_limit(const hc_session *session, hc_run_limit limit)
{
    return (size_t)session->launch.options->limits[limit];
}

hc_bound hc_session_bound(const hc_session *session);
/* For a channel's threads, which `halt` ends when the run does. */
hc_bound hc_session_latest_bound(const hc_session *session, hc_cancel *halt);

/* Events that carry only a number. */
hc_action hc_session_step(hc_session *session, hc_event event, uint64_t value);
/* Tells the supervisor the time, and where the deadline is by then. */
void hc_session_tell_time(hc_session *session, int64_t now_ms);
/* Takes `cause`. A failure at the deadline or after cancellation counts as that. */
void hc_session_fail(hc_session *session, hc_error *cause);
void hc_session_fail_memory(hc_session *session);

/* These three read only settings, so any thread may use them. */
hc_frame_reader hc_session_frame_reader(const hc_session *session);
hc_request hc_session_parse(const hc_session *session, uint64_t number, hc_span json);
hc_request hc_session_odd_request(void);

/* Takes `request`, and says whether it is a new call, which will get a response. */
bool hc_session_request(hc_session *session, uint64_t number, hc_request request);
/* An hc_response_fn. */
void hc_session_respond(uint64_t number, hc_response response, void *session);

void hc_session_output_size(hc_session *session, hc_output_stream stream, uint64_t size);
void hc_session_output(hc_session *session, hc_output_stream stream, uint64_t offset,
                       hc_span bytes);

/* Cuts a call's number off `words`, refusing any but the one spelling that each has. */
bool hc_span_call_number(hc_span *words, uint64_t *number);

typedef enum hc_news { HC_NEWS_NONE, HC_NEWS_OUTPUT, HC_NEWS_CALL } hc_news;

/* Acts on the frames that all guest scripts share, and ignores others. */
hc_news hc_session_frame(hc_session *session, hc_frame frame);

#endif

/* Server-sent events, without I/O. */
#ifndef HC_MCP_CLIENT_EVENT_STREAM_H
#define HC_MCP_CLIENT_EVENT_STREAM_H

#include "base/buffer.h"

/* Start from the first three members. */
typedef struct hc_event_stream {
    size_t max_size; /* of one event */
    hc_status (*on_message)(const char *data, size_t size, void *user);
    void *user;
    hc_buffer last_id;
    int64_t retry_ms; /* 0 until the server names a delay */
    hc_buffer line;
    hc_buffer data;
    bool after_return;
    bool other_type;
} hc_event_stream;

/* Fails with HC_ERR_LIMIT, HC_ERR_NO_MEMORY or what `on_message` returned. */
hc_status hc_event_stream_feed(hc_event_stream *stream, const char *bytes, size_t size);
/* Drops a partial event, as when the connection broke. */
void hc_event_stream_restart(hc_event_stream *stream);
void hc_event_stream_free(hc_event_stream *stream);

#endif

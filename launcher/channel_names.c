/* The names of the channels, by which the go-ahead tells the guest which one is in use. */
#include <string.h>

#include <hostcall/run.h>

#include "base/error.h"

static const char *const channel_names[] = {
    [HC_CHANNEL_AUTO] = "auto",
    [HC_CHANNEL_STREAM] = "stream",
    [HC_CHANNEL_EXCHANGE] = "exchange",
    [HC_CHANNEL_POLL] = "poll",
};

const char *hc_channel_name(hc_channel channel)
{
    return (size_t)channel < HC_COUNT(channel_names) ? channel_names[channel] : "unknown";
}

hc_status hc_channel_parse(const char *name, hc_channel *channel, hc_error **error)
{
    for (size_t i = 0; i < HC_COUNT(channel_names); i++) {
        if (strcmp(name, channel_names[i]) == 0) {
            *channel = (hc_channel)i;
            return HC_OK;
        }
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "unknown channel \"%s\"; use auto, stream, exchange or poll", name);
}

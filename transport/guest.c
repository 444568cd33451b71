#include "transport/guest.h"

#include <assert.h>
#include <string.h>

#include "base/error.h"
#include "base/process.h"
#include "sandbox/tracking.h"
#include "shim/shim.h"

/* The most that one exec of a built-in backend has open at once. */
enum { EXEC_FDS = 10 };

static const hc_channel_ops *const best_first[] = {&hc_stream_channel, &hc_exchange_channel,
                                                   &hc_poll_channel};

static bool is_supported(const hc_guest *guest, const hc_channel_ops *channel, hc_buffer *why)
{
    if (channel->needs_stream && !hc_sandbox_backend_ops(guest->launch.sandbox)->open_stream) {
        hc_buffer_puts(why, "the backend has no streaming exec");
        return false;
    }
    hc_buffer_puts(why, "the guest lacks ");
    return !hc_launch_lacks(&guest->launch, channel->guest_needs, why);
}

static hc_status open_channel(hc_guest *guest, hc_error **error)
{
    hc_channel asked = guest->asked_channel;
    hc_status status = HC_OK;
    for (size_t i = 0; i < HC_COUNT(best_first) && !guest->channel && status == HC_OK; i++) {
        const hc_channel_ops *channel = best_first[i];
        if ((asked != HC_CHANNEL_AUTO && asked != channel->name) ||
            (channel == &hc_stream_channel && guest->failed_stream))
            continue;
        const char *name = hc_channel_name(channel->name);
        hc_buffer why = {0};
        if (is_supported(guest, channel, &why))
            guest->channel = channel;
        else if (asked != HC_CHANNEL_AUTO)
            status = hc_fail(error, HC_ERR_UNSUPPORTED,
                             "the %s channel cannot be used, as %s; choose the channel auto", name,
                             hc_buffer_text(&why));
        else if (hc_launch_lacks(&guest->launch, channel->guest_needs, NULL))
            hc_notes_add(guest->notes, "the %s channel is not used, as %s", name,
                         hc_buffer_text(&why));
        hc_buffer_free(&why);
    }
    if (!guest->channel)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "no channel suits this sandbox");
    guest->may_have_started = true;
    return guest->channel->open(&guest->endpoint, &guest->channel_state, error);
}

static bool fall_back(hc_endpoint *endpoint, const char *why)
{
    hc_guest *guest = (hc_guest *)endpoint;
    if (guest->asked_channel != HC_CHANNEL_AUTO)
        return false;
    hc_notes_add(guest->notes, "the stream channel is not used, as %s", why);
    hc_stream_channel.close(guest->channel_state);
    guest->failed_stream = guest->channel_state;
    guest->channel = NULL;
    guest->channel_state = NULL;
    hc_error *cause = NULL;
    if (open_channel(guest, &cause) != HC_OK)
        hc_endpoint_fail(endpoint, cause);
    return true;
}

hc_status hc_guest_init(hc_guest *guest, const hc_guest_config *config, hc_error **error)
{
    *guest = (hc_guest){
        .endpoint = {.launch = &guest->launch,
                     .loop = &guest->loop,
                     .latest_deadline_ms = config->latest_deadline_ms,
                     .max_requests = config->max_requests,
                     .events = config->events,
                     .owner = config->owner,
                     .fall_back = fall_back},
        .launch = {.sandbox = hc_sandbox_meter(config->sandbox),
                   .layout = config->layout,
                   .settings = config->launch},
        .notes = config->notes,
        .asked_channel = config->channel,
    };
    if (!guest->launch.sandbox)
        return hc_fail_memory(error);
    hc_status status =
        hc_loop_open(&guest->loop, config->loop_callbacks, config->owner, config->cancel, error);
    /* A guest that could not be stopped would cost the whole sandbox, so it is not started. */
    int failure = status == HC_OK ? hc_check_descriptor_room(EXEC_FDS) : 0;
    return failure ? hc_fail_errno(error, -failure, "cannot start the program") : status;
}

void hc_guest_clear(hc_guest *guest)
{
    assert(!guest->channel_state && "a guest that was served must be stopped first");
    hc_loop_close(&guest->loop);
    if (guest->watches_limits)
        hc_descriptor_close(&guest->limit_events);
    hc_buffer_free(&guest->endpoint.attachment);
    hc_sandbox_free(guest->launch.sandbox);
}

static void note_weaker_promises(hc_guest *guest)
{
    static const struct {
        unsigned needs;
        const char *consequence;
    } promises[] = {
        {HC_HAS_SETSID, "the program has no process group of its own"},
        {HC_HAS_PROC | HC_HAS_GREP, "processes that leave the program's group are not found"},
        {HC_HAS_SLEEP, "nothing stops the program if the host dies"},
        {HC_HAS_FIFO | HC_HAS_CAT, "writing to /dev/stdout or /dev/stderr truncates that output"},
    };
    for (size_t i = 0; i < HC_COUNT(promises); i++) {
        hc_buffer names = {0};
        if (hc_launch_lacks(&guest->launch, promises[i].needs, &names))
            hc_notes_add(guest->notes, "the guest lacks %s, so %s", hc_buffer_text(&names),
                         promises[i].consequence);
        hc_buffer_free(&names);
    }
}

hc_status hc_guest_launch(hc_guest *guest, const hc_guest_file *files, size_t count, hc_bound bound,
                          hc_error **error)
{
    hc_guest_file all[HC_MAX_LAUNCH_FILES];
    assert(count <= HC_COUNT(all));
    for (size_t i = 0; i < count; i++)
        all[i] = files[i];
    const hc_shim_companion *extra;
    for (size_t i = 0; (extra = hc_shim_companion_at(guest->launch.layout->language, i)); i++) {
        if (count == HC_COUNT(all))
            return hc_fail(error, HC_ERR_INVALID, "too many files for one launch");
        all[count++] = (hc_guest_file){extra->path, extra->text, strlen(extra->text)};
    }
    int64_t began = hc_now_ms();
    hc_status status = hc_launch_prepare(&guest->launch, all, count, bound, error);
    guest->endpoint.launch_ms = hc_now_ms() - began;
    if (status == HC_OK)
        note_weaker_promises(guest);
    return status;
}

void hc_guest_check_limits(hc_guest *guest)
{
    bool closed = !guest->watches_limits;
    for (hc_error *cause; !closed && (cause = hc_sandbox_take_limit(guest->limit_events, &closed));)
        guest->endpoint.events->on_sandbox_limit(guest->endpoint.owner, cause);
    if (closed && uv_is_active((uv_handle_t *)&guest->limit_watch))
        uv_poll_stop(&guest->limit_watch);
}

static void on_limit_event(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    hc_guest_check_limits(watch->data);
}

static void watch_limits(hc_guest *guest)
{
    guest->limit_events =
        hc_sandbox_watch_limits(guest->launch.sandbox, hc_endpoint_bound(&guest->endpoint));
    guest->watches_limits = guest->limit_events >= 0;
    guest->limit_watch.data = guest;
    /* If the loop cannot watch it, the stop still reads it. */
    if (guest->watches_limits &&
        uv_poll_init(&guest->loop.uv, &guest->limit_watch, guest->limit_events) == 0)
        uv_poll_start(&guest->limit_watch, UV_READABLE, on_limit_event);
}

void hc_guest_serve(hc_guest *guest)
{
    hc_error *cause = NULL;
    watch_limits(guest);
    if (open_channel(guest, &cause) != HC_OK)
        hc_endpoint_fail(&guest->endpoint, cause);
    hc_loop_run(&guest->loop);
    hc_lease_close(&guest->lease);
    if (guest->channel_state)
        guest->channel->close(guest->channel_state);
}

void hc_guest_deliver(hc_guest *guest, uint64_t number, hc_response *response)
{
    assert(hc_endpoint_is_serving(&guest->endpoint));
    guest->channel->deliver(guest->channel_state, number, response);
}

void hc_guest_set_idle(hc_guest *guest, bool idle)
{
    assert(hc_endpoint_is_serving(&guest->endpoint));
    guest->channel->set_idle(guest->channel_state, idle);
}

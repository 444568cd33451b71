/* The end of a guest: its stop, the rest of its output, and the removal of its files. */
#include "launcher/retry.h"
#include "sandbox/files/tree.h"
#include "transport/guest.h"
#include "transport/run_files.h"

enum {
    STOP_SECONDS = 10,
    REMOVE_SECONDS = 30,
    /* A backend that failed the stop is not given long to fail again. */
    DOUBTFUL_REMOVE_SECONDS = 3
};

static hc_status read_range(hc_run_files files, hc_output_stream stream, uint64_t from, uint64_t to)
{
    if (to <= from)
        return HC_OK;
    hc_buffer bytes = {0};
    hc_status status =
        hc_run_files_read(files, hc_output_file(stream), from, (size_t)(to - from), &bytes);
    files.endpoint->events->on_output(files.endpoint->owner, stream, from,
                                      (hc_span){hc_buffer_text(&bytes), bytes.size});
    hc_buffer_free(&bytes);
    return status;
}

static hc_status read_rest(hc_run_files files, hc_output_stream stream)
{
    const hc_endpoint *endpoint = files.endpoint;
    hc_file_info info;
    hc_status status = hc_run_files_stat(files, hc_output_file(stream), &info);
    if (status != HC_OK || info.type != HC_FILE_REGULAR)
        return status;
    uint64_t kept = endpoint->launch->settings.output_kept;
    uint64_t head = hc_launch_head_bytes(endpoint->launch);
    uint64_t have = hc_endpoint_offset(endpoint, stream);
    if (info.size < 0)
        return read_range(files, stream, have, kept);
    uint64_t size = (uint64_t)info.size;
    endpoint->events->on_output_size(endpoint->owner, stream, size);
    if (size <= kept)
        return read_range(files, stream, have, size);
    status = read_range(files, stream, have, head);
    return status == HC_OK ? read_range(files, stream, size - kept + head, size) : status;
}

static void take_last_look(hc_guest *guest, hc_frame_reader *reply)
{
    for (hc_frame frame; hc_frame_next(reply, &frame) == HC_FRAME_READY;) {
        guest->output_was_cut |= hc_span_is(frame.kind, "cut");
        hc_endpoint_take_frame(&guest->endpoint, frame);
    }
    hc_error *cause = NULL;
    hc_run_files files = {&guest->endpoint, hc_within(STOP_SECONDS, NULL), HC_RETRIES_BRIEF,
                          &cause};
    guest->output_in_doubt =
        !hc_stop_carries_output(&guest->launch) &&
        (read_rest(files, HC_STDOUT) != HC_OK || read_rest(files, HC_STDERR) != HC_OK);
    if (guest->output_in_doubt)
        hc_notes_add(guest->notes, "the end of the output could not be read: %s",
                     hc_error_message(cause));
    hc_error_free(cause);
}

static void free_channels(hc_guest *guest)
{
    if (guest->failed_stream)
        hc_stream_channel.free(guest->failed_stream);
    if (guest->channel_state)
        guest->channel->free(guest->channel_state);
    guest->failed_stream = guest->channel_state = NULL;
}

void hc_guest_stop(hc_guest *guest)
{
    hc_loop_close(&guest->loop);
    free_channels(guest);
    const uint64_t have[] = {hc_endpoint_offset(&guest->endpoint, HC_STDOUT),
                             hc_endpoint_offset(&guest->endpoint, HC_STDERR)};
    hc_frame_reader reply;
    hc_error *cause = NULL;
    hc_status status = hc_launch_stop(&guest->launch, have, hc_within(STOP_SECONDS, NULL),
                                      &guest->stop, &reply, &cause);
    if (!guest->may_have_started) {
        guest->stop = (hc_stop_report){HC_SIGNAL_ABSENT, HC_REACH_NOTHING, status == HC_OK};
    } else if (status != HC_OK) {
        guest->output_in_doubt = true;
        hc_notes_add(guest->notes, "%s may be incomplete, as the stop failed: %s",
                     guest->stop.confirmed ? "the program's output"
                                           : "the program may still be running, and its output",
                     hc_error_message(cause));
    } else {
        take_last_look(guest, &reply);
        if (!guest->stop.confirmed)
            hc_notes_add(guest->notes, "some of the run's processes may still be running");
    }
    hc_guest_check_limits(guest);
    hc_error_free(cause);
    hc_buffer_free(&reply.input);
}

static hc_status remove_tree(hc_sandbox *sandbox, const char *path, hc_retry retry, hc_bound bound,
                             hc_error **error)
{
    hc_status status;
    do
        status = hc_sandbox_remove_tree(sandbox, path, bound, error);
    while (hc_retry_again(&retry, status, bound, error));
    return status;
}

bool hc_guest_reclaim(hc_guest *guest, const char *path)
{
    hc_error *cause = NULL;
    bool doubtful = guest->stop.signal == HC_SIGNAL_UNKNOWN && !guest->stop.confirmed;
    hc_bound bound = hc_within(doubtful ? DOUBTFUL_REMOVE_SECONDS : REMOVE_SECONDS, NULL);
    hc_retry retry = {.left = HC_RETRIES_BRIEF, .awaits_descriptors = true};
    bool reclaimed = remove_tree(guest->launch.sandbox, path, retry, bound, &cause) == HC_OK;
    if (!reclaimed)
        hc_notes_add(guest->notes, "the run's files may be left in the sandbox: %s",
                     hc_error_message(cause));
    hc_error_free(cause);
    if (!(reclaimed && guest->stop.confirmed) && hc_sandbox_dispose(guest->launch.sandbox))
        hc_notes_add(guest->notes, "the sandbox was disposed of, since the run could not be "
                                   "confirmed stopped and reclaimed");
    return reclaimed;
}

hc_status hc_reclaim_run(hc_sandbox *sandbox, const hc_layout *layout, hc_bound bound,
                         hc_error **error)
{
    return remove_tree(sandbox, layout->run_dir, (hc_retry){.left = HC_RETRIES_BRIEF}, bound,
                       error);
}

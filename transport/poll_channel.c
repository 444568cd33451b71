/* The poll channel: one thread probes the next names with stat, and never lists a directory. */
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "base/workers.h"
#include "launcher/retry.h"
#include "transport/run_files.h"

enum {
    FIRST_PAUSE_US = 200,
    LONGEST_PAUSE_US = 100 * 1000,
    /* Claims that are still unpublished are probed in rotation, this many a round. */
    HOLES_PER_ROUND = 4,
    /* How far to look past a number that nobody claimed. */
    LOOK_AHEAD = 8,
    SURVEY_MS = 250,
    LIVENESS_MS = 1500,
    /* The prober waits while the loop has this much of its findings still to take. */
    MAX_POSTED_BYTES = 1024 * 1024
};

typedef struct channel {
    hc_endpoint *endpoint;
    hc_cancel *halt;
    bool running;
    sem_t finished;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    hc_response_queue queued;
    size_t posted_bytes;
    bool idle;

    /* The rest is the prober's own. */
    hc_error *error;
    hc_run_files files;
    uint64_t frontier; /* the lowest number not known to be claimed */
    hc_response_queue holes;
    uint64_t hole_count;
    uint64_t have[2];
    uint64_t idle_rounds;
    int64_t surveyed_ms;
    int64_t looked_ms;
} channel;

typedef struct finding {
    hc_task task;
    channel *channel;
    enum { FOUND_REQUEST, FOUND_OUTPUT, FOUND_FRAMES, FOUND_EXIT, FOUND_FAILURE } kind;
    uint64_t number; /* of a call, an output's offset, or an exit code */
    uint64_t size;
    hc_output_stream stream;
    hc_request request;
    hc_buffer bytes;
    hc_error *error;
} finding;

static size_t weight_of(const finding *found)
{
    return sizeof *found + found->request.size + found->bytes.size;
}

static void await_room(channel *self, const finding *found)
{
    pthread_mutex_lock(&self->lock);
    while (self->posted_bytes > MAX_POSTED_BYTES && !hc_cancel_requested(self->halt))
        pthread_cond_wait(&self->changed, &self->lock);
    self->posted_bytes += weight_of(found);
    pthread_mutex_unlock(&self->lock);
}

static void give_room_back(channel *self, const finding *found)
{
    pthread_mutex_lock(&self->lock);
    if (self->posted_bytes > MAX_POSTED_BYTES)
        pthread_cond_signal(&self->changed);
    self->posted_bytes -= weight_of(found);
    pthread_mutex_unlock(&self->lock);
}

static void take_finding(hc_task *task)
{
    finding *found = (finding *)task;
    hc_endpoint *endpoint = found->channel->endpoint;
    hc_frame_reader reader = {.mark = endpoint->launch->layout->mark, .input = found->bytes};
    give_room_back(found->channel, found);
    switch (found->kind) {
    case FOUND_REQUEST:
        endpoint->events->on_request(endpoint->owner, found->number, found->request);
        break;
    case FOUND_OUTPUT:
        endpoint->events->on_output(endpoint->owner, found->stream, found->number,
                                    (hc_span){hc_buffer_text(&found->bytes), found->bytes.size});
        endpoint->events->on_output_size(endpoint->owner, found->stream, found->size);
        break;
    case FOUND_FRAMES:
        hc_endpoint_take_frames(endpoint, &reader);
        break;
    case FOUND_EXIT:
        endpoint->events->on_exit(endpoint->owner, (int)found->number);
        break;
    case FOUND_FAILURE:
        hc_endpoint_fail(endpoint, found->error);
        break;
    }
    hc_buffer_free(&reader.input);
    free(found);
}

/* Takes what `found` holds. */
static void report(channel *self, finding found)
{
    finding *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = found;
        copy->task.run = take_finding;
        copy->channel = self;
        await_room(self, copy);
        hc_loop_post(self->endpoint->loop, &copy->task);
        return;
    }
    hc_request_free(&found.request);
    hc_buffer_free(&found.bytes);
    hc_error_free(found.error);
    hc_loop_post_no_memory(self->endpoint->loop);
}

/* After a failure, which stays in self->error, every file looks absent. */
static hc_file_info probe(channel *self, hc_file_name name)
{
    hc_file_info info = {HC_FILE_ABSENT, 0};
    if (!self->error)
        hc_run_files_stat(self->files, name, &info);
    return info;
}

static bool take_request(channel *self, uint64_t number)
{
    hc_file_info info = probe(self, hc_call_file(number, "request.json"));
    finding found = {.kind = FOUND_REQUEST, .number = number};
    if (info.type == HC_FILE_ABSENT ||
        hc_run_files_read_request(self->files, number, info, &found.request) != HC_OK)
        return false;
    report(self, found);
    return true;
}

/* Leaves the numbers below `number` to be probed later. */
static void skip_to(channel *self, uint64_t number)
{
    for (; self->frontier < number && !self->error; self->frontier++) {
        hc_queued_response *hole = hc_queued_response_new(self->frontier);
        if (!hole) {
            hc_fail_memory(&self->error);
            return;
        }
        hc_response_queue_push(&self->holes, hole);
        /* A guest that claims without end gets the oldest forgotten, so that memory stays bounded.
         */
        if (++self->hole_count > self->endpoint->max_requests) {
            hc_queued_response_free(hc_response_queue_pop(&self->holes));
            self->hole_count--;
        }
    }
}

static bool probe_holes(channel *self)
{
    bool found = false;
    for (uint64_t i = 0; i < HOLES_PER_ROUND && i < self->hole_count; i++) {
        hc_queued_response *hole = hc_response_queue_pop(&self->holes);
        if (take_request(self, hole->number)) {
            hc_queued_response_free(hole);
            self->hole_count--;
            found = true;
        } else {
            hc_response_queue_push(&self->holes, hole);
        }
    }
    return found;
}

static bool look_ahead(channel *self)
{
    uint64_t next = self->frontier + 1;
    if (probe(self, hc_call_file(next, "claim")).type != HC_FILE_ABSENT) {
        skip_to(self, next);
        return true;
    }
    uint64_t further = next + self->idle_rounds % LOOK_AHEAD;
    if (!take_request(self, further))
        return false;
    skip_to(self, further);
    self->frontier++;
    return true;
}

static void probe_output(channel *self, hc_output_stream stream)
{
    hc_file_info info = probe(self, hc_output_file(stream));
    uint64_t have = self->have[stream];
    if (info.type != HC_FILE_REGULAR || (info.size >= 0 && (uint64_t)info.size <= have))
        return;
    finding found = {.kind = FOUND_OUTPUT, .number = have, .stream = stream};
    size_t room = hc_launch_head_bytes(self->endpoint->launch) - (size_t)have;
    if (room)
        hc_run_files_read(self->files, hc_output_file(stream), have, room, &found.bytes);
    self->have[stream] += found.bytes.size;
    found.size = info.size < 0 ? self->have[stream] : (uint64_t)info.size;
    report(self, found);
}

static void probe_exit(channel *self)
{
    int code;
    if (probe(self, hc_exit_file()).type == HC_FILE_REGULAR &&
        hc_run_files_read_exit(self->files, &code))
        report(self, (finding){.kind = FOUND_EXIT, .number = code});
}

static void probe_launcher(channel *self)
{
    const hc_launch *launch = self->endpoint->launch;
    hc_frame_reader reply = {.mark = launch->layout->mark};
    hc_retry retry = {.left = HC_RETRIES_PATIENT};
    hc_status status;
    do
        status = hc_launch_look(launch, self->files.bound, &reply, &self->error);
    while (hc_retry_again(&retry, status, self->files.bound, &self->error));
    report(self, (finding){.kind = FOUND_FRAMES, .bytes = reply.input});
}

static void survey(channel *self)
{
    if (hc_now_ms() - self->surveyed_ms >= SURVEY_MS) {
        probe_output(self, HC_STDOUT);
        probe_output(self, HC_STDERR);
        self->surveyed_ms = hc_now_ms();
    }
    if (hc_now_ms() - self->looked_ms >= LIVENESS_MS && !self->error) {
        probe_launcher(self);
        self->looked_ms = hc_now_ms();
    }
}

static bool write_responses(channel *self)
{
    pthread_mutex_lock(&self->lock);
    hc_response_queue ready = self->queued;
    self->queued = (hc_response_queue){0};
    pthread_mutex_unlock(&self->lock);
    bool any = ready.first != NULL;
    for (hc_queued_response *entry; (entry = hc_response_queue_pop(&ready));
         hc_queued_response_free(entry)) {
        if (!self->error)
            hc_run_files_write_response(self->files, entry);
    }
    return any;
}

static void pause_for(channel *self, long microseconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + microseconds * 1000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&self->lock);
    if (!self->queued.first && !hc_cancel_requested(self->halt))
        pthread_cond_timedwait(&self->changed, &self->lock, &until);
    while (self->idle && !self->queued.first && !hc_cancel_requested(self->halt))
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

/* Says whether the guest is busy. The wider probes wait for a round that finds nothing. */
static bool one_round(channel *self)
{
    bool busy = write_responses(self);
    if (take_request(self, self->frontier)) {
        self->frontier++;
        busy = true;
    }
    busy |= probe_holes(self);
    if (!busy && self->idle_rounds > 0) {
        probe_exit(self);
        busy = look_ahead(self);
    }
    survey(self);
    return busy;
}

static void run_prober(void *argument)
{
    channel *self = argument;
    hc_retry retry = {.left = HC_RETRIES_BRIEF};
    hc_status status;
    do
        status = hc_launch_go_ahead(self->endpoint->launch, HC_CHANNEL_POLL, self->files.bound,
                                    &self->error);
    while (hc_retry_again(&retry, status, self->files.bound, &self->error));

    self->surveyed_ms = self->looked_ms = hc_now_ms();
    long pause = FIRST_PAUSE_US;
    while (!self->error && !hc_cancel_requested(self->halt)) {
        if (one_round(self)) {
            self->idle_rounds = 0;
            pause = FIRST_PAUSE_US;
            continue;
        }
        self->idle_rounds++;
        pause_for(self, pause);
        pause = pause < LONGEST_PAUSE_US ? pause + pause / 4 : pause;
    }
    if (hc_cancel_requested(self->halt))
        hc_error_free(self->error);
    else
        report(self, (finding){.kind = FOUND_FAILURE, .error = self->error});
    sem_post(&self->finished);
}

static hc_status open_channel(hc_endpoint *endpoint, void **state, hc_error **error)
{
    channel *self = *state = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (channel){.endpoint = endpoint, .halt = hc_cancel_new(), .frontier = 1};
    self->files = (hc_run_files){
        endpoint, {endpoint->latest_deadline_ms, self->halt}, HC_RETRIES_PATIENT, &self->error};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &monotonic);
    pthread_mutex_init(&self->lock, NULL);
    sem_init(&self->finished, 0, 0);
    hc_status status =
        self->halt ? hc_workers_run(run_prober, self, error) : hc_fail_exhausted(error);
    self->running = status == HC_OK;
    return status;
}

static void deliver(void *state, uint64_t number, hc_response *response)
{
    channel *self = state;
    hc_queued_response *entry = hc_queued_response_new(number);
    if (!entry) {
        hc_endpoint_fail_memory(self->endpoint);
        return;
    }
    hc_queued_response_fill(entry, response);
    pthread_mutex_lock(&self->lock);
    hc_response_queue_push(&self->queued, entry);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void set_idle(void *state, bool idle)
{
    channel *self = state;
    pthread_mutex_lock(&self->lock);
    self->idle = idle;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void close_channel(void *state)
{
    channel *self = state;
    pthread_mutex_lock(&self->lock);
    hc_cancel_request(self->halt);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    while (self->running)
        self->running = sem_wait(&self->finished) != 0;
}

static void free_channel(void *state)
{
    channel *self = state;
    hc_response_queue_clear(&self->queued);
    hc_response_queue_clear(&self->holes);
    hc_cancel_free(self->halt);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    sem_destroy(&self->finished);
    free(self);
}

const hc_channel_ops hc_poll_channel = {
    .name = HC_CHANNEL_POLL,
    .open = open_channel,
    .deliver = deliver,
    .set_idle = set_idle,
    .close = close_channel,
    .free = free_channel,
};

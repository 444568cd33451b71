#include "session/monitor.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/bound.h"
#include "base/json.h"
#include "base/process.h"
#include "base/token.h"
#include "base/workers.h"
#include "shim/shim.h"

enum { OWN_OUTPUT_BYTES = 1000, OWN_OUTPUT_STOP_BYTES = 1 << 20, MAX_UNPUBLISHED_CLAIMS = 10000 };

/* ---- The guest's life ---- */

static void stop_and_reclaim(hc_monitor *self)
{
    hc_guest_stop(&self->guest);
    bool reclaimed = hc_guest_reclaim(&self->guest, self->layout->run_dir);
    self->is_clean = reclaimed && self->guest.stop.confirmed;
}

static void add_complaint_to_cause(hc_monitor *self)
{
    const hc_buffer *printed = &self->own_output[HC_STDERR].kept;
    if (!printed->size)
        return;
    hc_buffer quoted = {0};
    hc_error *cause = NULL;
    hc_buffer_append_printable(&quoted, printed->data, printed->size, OWN_OUTPUT_BYTES);
    hc_fail(&cause, hc_error_status(self->cause), "%s: %s", hc_error_message(self->cause),
            hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    hc_error_free(self->cause);
    self->cause = cause;
}

static void *serve(void *argument)
{
    hc_monitor *self = argument;
    hc_guest_serve(&self->guest);
    pthread_mutex_lock(&self->lock);
    self->accepts_tasks = false;
    pthread_mutex_unlock(&self->lock);
    /* No ledger may post to the loop once it closes. One whose operation has yet to start is empty.
     */
    hc_operation *operation;
    LIST_FOREACH(operation, &self->operations, link) {
        if (operation->execution)
            hc_ledger_close(operation->execution->ledger);
    }
    stop_and_reclaim(self);
    add_complaint_to_cause(self);
    self->has_ended = true;
    while (!LIST_EMPTY(&self->operations))
        hc_operation_abandon(LIST_FIRST(&self->operations));
    return NULL;
}

static hc_status init_guest(hc_monitor *self, const hc_monitor_config *config, hc_error **error)
{
    hc_guest_config guest = {
        .sandbox = config->sandbox,
        .layout = self->layout,
        .launch = config->launch,
        .channel = config->channel,
        .latest_deadline_ms = INT64_MAX,
        .max_requests = MAX_UNPUBLISHED_CLAIMS,
        .loop_callbacks = hc_monitor_loop_callbacks,
        .events = &hc_monitor_events,
        .owner = self,
        .notes = &self->notes,
    };
    guest.launch.output_kept = OWN_OUTPUT_BYTES;
    guest.launch.output_stop = OWN_OUTPUT_STOP_BYTES;
    return hc_guest_init(&self->guest, &guest, error);
}

static hc_status launch(hc_monitor *self, const char *shim, hc_bound bound, hc_error **error)
{
    hc_guest_file files[HC_MAX_LAUNCH_FILES] = {{self->layout->shim_path, shim, strlen(shim)}};
    size_t count = 1;
    const hc_shim_companion *own = hc_shim_session_files(self->layout->language);
    for (; own->path && count < HC_COUNT(files); own++)
        files[count++] = (hc_guest_file){own->path, own->text, strlen(own->text)};
    self->launched_ms = hc_now_ms();
    hc_status status = hc_guest_launch(&self->guest, files, count, bound, error);
    if (status == HC_OK) {
        self->accepts_tasks = true;
        status = hc_thread_start(serve, self, &self->thread, error);
    }
    self->has_thread = status == HC_OK;
    if (status != HC_OK) {
        self->accepts_tasks = false;
        stop_and_reclaim(self);
    }
    return status;
}

static hc_status make_layout(hc_monitor *self, const hc_monitor_config *config, hc_error **error)
{
    hc_status status =
        hc_guest_run_layout(config->parent, config->language, NULL, &self->layout, error);
    if (status != HC_OK)
        return status;
    free(self->layout->program_path);
    self->layout->program_path =
        hc_format("%s/%s", self->layout->tools_dir, hc_shim_session_files(config->language)->path);
    return self->layout->program_path ? HC_OK : hc_fail_memory(error);
}

hc_status hc_monitor_start(const hc_monitor_config *config, hc_bound bound, hc_monitor **monitor,
                           hc_error **error)
{
    hc_monitor *self = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (hc_monitor){.refcount = 1, .next_seq = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    char *shim = NULL;
    hc_status status = make_layout(self, config, error);
    if (status == HC_OK)
        status = hc_host_tool_shim(config->registry, config->language, &shim, error);
    if (status == HC_OK)
        status = init_guest(self, config, error);
    if (status == HC_OK)
        status = launch(self, shim, bound, error);
    hc_free(shim);
    if (status == HC_OK)
        *monitor = self;
    else
        hc_monitor_release(self);
    return status;
}

void hc_monitor_stop(hc_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->asked_to_stop = true;
    pthread_mutex_unlock(&monitor->lock);
    hc_monitor_schedule_upkeep(monitor);
    if (monitor->has_thread)
        pthread_join(monitor->thread, NULL);
    monitor->has_thread = false;
}

hc_monitor *hc_monitor_retain(hc_monitor *monitor)
{
    monitor->refcount++;
    return monitor;
}

void hc_monitor_release(hc_monitor *monitor)
{
    if (!monitor || --monitor->refcount > 0)
        return;
    assert(!monitor->has_thread);
    hc_guest_clear(&monitor->guest);
    hc_layout_free(monitor->layout);
    hc_notes_clear(&monitor->notes);
    hc_error_free(monitor->cause);
    hc_number_set_clear(&monitor->seen);
    hc_buffer_free(&monitor->own_output[HC_STDOUT].kept);
    hc_buffer_free(&monitor->own_output[HC_STDERR].kept);
    hc_request_free(&monitor->early.request);
    hc_buffer_free(&monitor->commands);
    hc_response_queue_clear(&monitor->outbox);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

/* ---- An operation, as its caller sees it ---- */

hc_status hc_operation_init(hc_operation *operation, hc_monitor *monitor, const char *verb,
                            uint64_t interpreter, hc_value *members, hc_error **error)
{
    *operation = (hc_operation){.task.run = hc_operation_start,
                                .monitor = monitor,
                                .interpreter = interpreter,
                                .give_up_ms = INT64_MAX,
                                .wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    hc_token_make(operation->token, sizeof operation->token);
    hc_status status;
    if (operation->wakeup < 0)
        status = hc_fail_errno(error, errno, "cannot wait for the session");
    else if (hc_value_set(members, "do", hc_value_new_string(verb)) != HC_OK ||
             hc_value_set(members, "interpreter", hc_value_new_int((int64_t)interpreter)) !=
                 HC_OK ||
             hc_value_set(members, "token", hc_value_new_string(operation->token)) != HC_OK)
        status = hc_fail_memory(error);
    else
        status = hc_json_write(members, (hc_json_format){0}, &operation->command, error);
    hc_value_free(members);
    return status;
}

void hc_operation_clear(hc_operation *operation)
{
    hc_descriptor_close(&operation->wakeup);
    hc_buffer_free(&operation->command);
    hc_buffer_free(&operation->call_numbers);
    hc_value_free(operation->done);
}

/* Says whether the operation has been handed back. */
static bool show_output(hc_operation *operation, hc_output_fn on_output, void *user)
{
    eventfd_t count;
    eventfd_read(operation->wakeup, &count);
    pthread_mutex_lock(&operation->monitor->lock);
    hc_buffer unshown[] = {hc_buffer_move(&operation->unshown[HC_STDOUT]),
                           hc_buffer_move(&operation->unshown[HC_STDERR])};
    bool handed_back = operation->handed_back;
    pthread_mutex_unlock(&operation->monitor->lock);
    for (unsigned stream = HC_STDOUT; stream <= HC_STDERR; stream++) {
        if (unshown[stream].size)
            on_output((hc_output_stream)stream, unshown[stream].data, unshown[stream].size, user);
        hc_buffer_free(&unshown[stream]);
    }
    return handed_back;
}

/* The guest is being stopped, which is bounded. Only then is it true that the state is lost. */
static void await_end(hc_monitor *monitor)
{
    while (!monitor->has_ended)
        hc_bound_sleep((hc_bound){INT64_MAX, NULL}, 5, NULL);
}

void hc_operation_perform(hc_operation *operation, hc_output_fn on_output, void *user)
{
    hc_monitor *monitor = operation->monitor;
    pthread_mutex_lock(&monitor->lock);
    bool accepted = monitor->accepts_tasks;
    if (accepted)
        hc_loop_post(&monitor->guest.loop, &operation->task);
    pthread_mutex_unlock(&monitor->lock);
    if (!accepted) {
        await_end(monitor);
        hc_operation_fail(operation);
        return;
    }
    hc_bound bound = {INT64_MAX, operation->execution ? operation->execution->config.cancel : NULL};
    do {
        if (hc_bound_wait(bound, operation->wakeup, POLLIN, NULL) == HC_ERR_CANCELLED) {
            bound.cancel = NULL;
            hc_monitor_schedule_upkeep(monitor);
        }
    } while (!show_output(operation, on_output, user));
}

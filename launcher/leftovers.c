#include "launcher/leftovers.h"

#include <stdlib.h>
#include <string.h>

#include "launcher/script.h"
#include "sandbox/backends/host.h"
#include "sandbox/files/tree.h"

extern const char hc_embedded_leftovers_sh[];

enum { MAX_LISTING_BYTES = 16 << 20 };

typedef struct run_collector {
    hc_sandbox *sandbox;
    hc_layout tags;      /* of the run being offered */
    hc_buffer unstopped; /* the paths of runs that may still have processes */
} run_collector;

static hc_status call_guest(run_collector *self, const char *function, hc_bound bound,
                            hc_frame_reader *reply, hc_error **error)
{
    hc_buffer script = {0};
    *reply = (hc_frame_reader){.mark = self->tags.mark};
    hc_script_prelude(&script, &self->tags);
    hc_buffer_printf(&script, "%s%s ", hc_embedded_leftovers_sh, function);
    hc_buffer_append_shell_word(&script, hc_sandbox_work_root(self->sandbox));
    hc_status status =
        hc_script_run(self->sandbox, &script, MAX_LISTING_BYTES, bound, reply, error);
    hc_buffer_free(&script);
    return status;
}

static hc_status check_stopped(hc_frame_reader *reply, hc_error **error)
{
    hc_frame frame = {0};
    if (hc_frame_next(reply, &frame) == HC_FRAME_READY && hc_span_is(frame.kind, "blind"))
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the guest needs /proc and grep to find the run's processes");
    if (!hc_span_is(frame.kind, "stopped") || !hc_span_is(frame.words, "yes"))
        return hc_fail(error, HC_ERR_GUEST, "the run's processes could not be stopped");
    return HC_OK;
}

/* A run that cannot be stopped keeps its directory, without which its own guard would give up. */
static hc_status remove_run(void *state, const char *path, hc_bound bound, hc_error **error)
{
    run_collector *self = state;
    hc_frame_reader reply;
    hc_status status = call_guest(self, "stop_abandoned", bound, &reply, error);
    if (status == HC_OK)
        status = check_stopped(&reply, error);
    hc_buffer_free(&reply.input);
    if (status == HC_OK)
        return hc_sandbox_remove_tree(self->sandbox, path, bound, error);
    hc_buffer_puts(&self->unstopped, path);
    return status;
}

static hc_status remove_private_root(void *state, const char *path, hc_bound bound,
                                     hc_error **error)
{
    run_collector *self = state;
    if (self->unstopped.failed || strstr(hc_buffer_text(&self->unstopped), path))
        return hc_fail(error, HC_ERR_GUEST, "a run in it could not be stopped");
    return hc_sandbox_remove_tree(self->sandbox, path, bound, error);
}

static hc_status offer(run_collector *self, hc_span relative, hc_gc_state *gc, hc_error **error)
{
    const char *root = hc_sandbox_work_root(self->sandbox);
    char *path =
        hc_format("%s/%.*s", strcmp(root, "/") ? root : "", (int)relative.size, relative.data);
    if (!path)
        return hc_fail_memory(error);
    const char *name = strrchr(path, '/') + 1;
    const char *dot = strchr(name, '.');
    hc_leftover leftover = {.name = path, .owner = dot ? dot + 1 : "", .state = self};
    if (hc_layout_recall_tags(&self->tags, name)) {
        leftover.type = "run";
        leftover.remove = remove_run;
    } else if (strstr(name, HC_LOCAL_ROOT_PREFIX) == name) {
        leftover.type = "directory";
        leftover.remove = remove_private_root;
    }
    hc_status status = leftover.type ? hc_gc_offer(gc, &leftover, error) : HC_OK;
    free(path);
    return status;
}

hc_status hc_gc_runs(hc_sandbox *sandbox, hc_gc_state *gc, hc_error **error)
{
    run_collector self = {.sandbox = sandbox};
    hc_frame_reader listing = {0};
    hc_frame frame;
    hc_layout_make_tags(&self.tags);
    hc_status status = call_guest(&self, "list_owned", gc->bound, &listing, error);
    while (status == HC_OK && hc_frame_next(&listing, &frame) == HC_FRAME_READY) {
        if (hc_span_is(frame.kind, "owned"))
            status = offer(&self, frame.words, gc, error);
        else if (hc_span_is(frame.kind, "denied"))
            status =
                hc_fail(error, HC_ERR_GUEST, "the work root %s is no directory that we can enter",
                        hc_sandbox_work_root(sandbox));
    }
    hc_buffer_free(&listing.input);
    hc_buffer_free(&self.unstopped);
    return status;
}

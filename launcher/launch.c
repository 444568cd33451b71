#include "launcher/launch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/retry.h"
#include "sandbox/gateway.h"
#include "sandbox/tracking.h"
#include "shim/language.h"

enum {
    OWN_FILES = 2,
    MAX_FILES = OWN_FILES + HC_MAX_LAUNCH_FILES,
    LAUNCH_LINES_BYTES = 1024,
    MAX_PID = 0x7fffffff
};

static const char *const feature_names[] = {"setsid", "sleep", "cat",  "fifo", "head",
                                            "tail",   "wc",    "grep", "proc", "base64"};

typedef struct upload_list {
    hc_guest_file files[MAX_FILES]; /* the launcher first, as only it is needed before the launch */
    size_t count;
    bool sent[MAX_FILES];
} upload_list;

/* Other text could be altered by a provider, or by a shell's locale. */
static bool is_plain_ascii(const hc_guest_file *file)
{
    for (size_t i = 0; i < file->size; i++) {
        unsigned char byte = (unsigned char)file->bytes[i];
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte > '~')
            return false;
    }
    return true;
}

/* Small files are written by the script itself, which saves an exec for each. */
static bool put_in_script(hc_buffer *script, const hc_guest_file *file)
{
    size_t before = script->size;
    if (before + file->size > HC_MAX_SCRIPT_BYTES || !is_plain_ascii(file))
        return false;
    char *text = strndup(file->bytes, file->size);
    if (!text)
        return false;
    hc_buffer_puts(script, "put ");
    hc_buffer_append_shell_word(script, file->path);
    hc_buffer_putc(script, ' ');
    hc_buffer_append_shell_word(script, text);
    hc_buffer_putc(script, '\n');
    free(text);
    if (script->size + LAUNCH_LINES_BYTES <= HC_MAX_SCRIPT_BYTES)
        return true;
    hc_buffer_truncate(script, before);
    return false;
}

static hc_status write_file(const hc_launch *launch, const hc_guest_file *file, hc_bound bound,
                            hc_error **error)
{
    char *path = file->path[0] == '/' ? strdup(file->path)
                                      : hc_format("%s/%s", launch->layout->tools_dir, file->path);
    if (!path)
        return hc_fail_memory(error);
    hc_status status =
        hc_write_with_retries(launch->sandbox, path, file->bytes, file->size, bound, error);
    free(path);
    return status;
}

static unsigned parse_features(hc_span words)
{
    unsigned has = 0;
    while (words.size) {
        hc_span word = hc_span_word(&words);
        for (size_t i = 0; i < HC_COUNT(feature_names); i++)
            has |= hc_span_is(word, feature_names[i]) ? 1U << i : 0;
    }
    return has;
}

static uint64_t parse_pid(hc_span *words)
{
    uint64_t pid;
    return hc_span_number(words, &pid) && pid > 1 && pid <= MAX_PID ? pid : 0;
}

static hc_status read_report(hc_launch *launch, hc_frame_reader *reply, const char *complaint,
                             hc_error **error)
{
    hc_frame frame;
    bool launched = false;
    while (hc_frame_next(reply, &frame) == HC_FRAME_READY) {
        if (hc_span_is(frame.kind, "has")) {
            launch->has = parse_features(frame.words);
        } else if (hc_span_is(frame.kind, "launched")) {
            launch->pid = parse_pid(&frame.words);
            launch->group = parse_pid(&frame.words);
            hc_span_number(&frame.words, &launch->started);
            launch->launcher_pid = parse_pid(&frame.words);
            launched = true;
        } else if (hc_span_is(frame.kind, "no_interpreter")) {
            const char *given = launch->settings.interpreter;
            if (!given && launch->layout->language == HC_BASH)
                return hc_fail(error, HC_ERR_GUEST,
                               "the sandbox has no bash; install it there, or write the program "
                               "in the language sh, with no #!/bin/bash line");
            return hc_fail(error, HC_ERR_GUEST,
                           "the sandbox has no interpreter \"%s\"; install it there, or name "
                           "another interpreter%s",
                           given ? given
                                 : hc_language_lookup(launch->layout->language)->interpreter,
                           given && given[0] == '/'
                               ? ". bwrap shows one of the host if it is opened with the setting "
                                 "interpreter=PATH, and the guest's user may read it"
                               : "");
        } else if (hc_span_is(frame.kind, "failed") && !hc_span_is(frame.words, "launcher")) {
            return hc_fail(error, HC_ERR_GUEST,
                           "cannot make %s in the sandbox (%s); choose a work root that is "
                           "writable and has room",
                           launch->layout->run_dir, complaint);
        }
    }
    if (launched)
        return HC_OK;
    return hc_fail(error, HC_ERR_BACKEND, "the launcher ended without a report%s%s",
                   *complaint ? ": " : "", complaint);
}

static void append_directories(hc_buffer *script, const hc_layout *layout)
{
    char *shim_dir = strdup(layout->shim_path);
    script->failed |= !shim_dir;
    if (!shim_dir)
        return;
    *strrchr(shim_dir, '/') = '\0';
    hc_buffer_puts(script, "make_directories ");
    hc_buffer_append_shell_word(script, shim_dir);
    hc_buffer_putc(script, ' ');
    hc_buffer_append_shell_word(script, layout->work_dir);
    hc_buffer_putc(script, '\n');
    free(shim_dir);
}

static hc_status try_launch(hc_launch *launch, upload_list *upload, hc_bound bound,
                            hc_error **error)
{
    const hc_layout *layout = launch->layout;
    hc_buffer script = {0};
    hc_buffer_printf(&script, "mark=%s run_id=%s attempt=%u tracked=%d\n", layout->mark, layout->id,
                     ++launch->attempt, hc_sandbox_tracks_processes(launch->sandbox));
    hc_script_assign(&script, "run", layout->run_dir);
    hc_script_append(&script, hc_embedded_frames_sh);
    hc_script_append(&script, hc_embedded_prepare_sh);
    append_directories(&script, layout);
    /* The launcher holds the variables, which may be secrets, and a script shows in process lists.
     */
    upload->sent[0] = !launch->settings.environment && put_in_script(&script, upload->files);
    hc_buffer_puts(&script, "launch\n");
    for (size_t i = 1; i < upload->count; i++)
        upload->sent[i] = put_in_script(&script, &upload->files[i]);
    hc_buffer_puts(&script, "await_report\n");

    hc_frame_reader reply = {.mark = layout->mark};
    hc_buffer complaint = {0};
    hc_status status = upload->sent[0] ? HC_OK : write_file(launch, upload->files, bound, error);
    if (status == HC_OK)
        status = hc_script_run_tracked(launch->sandbox, layout->id, &script, 0, bound, &reply,
                                       &complaint, error);
    if (status == HC_OK)
        status = read_report(launch, &reply, hc_buffer_text(&complaint), error);
    hc_buffer_free(&complaint);
    hc_buffer_free(&reply.input);
    hc_buffer_free(&script);
    return status;
}

static hc_status upload_and_launch(hc_launch *launch, upload_list *upload, hc_bound bound,
                                   hc_error **error)
{
    hc_status status;
    hc_retry retry = {.left = HC_RETRIES_BRIEF};
    do
        status = try_launch(launch, upload, bound, error);
    while (hc_retry_again(&retry, status, bound, error));
    for (size_t i = 1; i < upload->count && status == HC_OK; i++) {
        if (!upload->sent[i])
            status = write_file(launch, &upload->files[i], bound, error);
    }
    return status;
}

hc_status hc_launch_prepare(hc_launch *launch, const hc_guest_file *files, size_t count,
                            hc_bound bound, hc_error **error)
{
    if (count > HC_MAX_LAUNCH_FILES)
        return hc_fail(error, HC_ERR_INVALID, "too many files for one launch");
    hc_buffer launcher = {0};
    hc_buffer relay = {0};
    launch->settings.proxy_variables = hc_gateway_variables(hc_sandbox_gateway(launch->sandbox));
    hc_script_launcher(&launcher, launch->layout, &launch->settings);
    hc_script_prelude(&relay, launch->layout);
    hc_script_append(&relay, hc_embedded_relay_sh);
    hc_script_append(&relay, hc_embedded_relay_stream_sh);
    hc_script_append(&relay, hc_embedded_relay_exchange_sh);
    hc_buffer_puts(&relay, "\"$mode\" \"$@\"\n");

    upload_list upload = {
        .files = {{"launcher.sh", launcher.data, launcher.size},
                  {"relay.sh", relay.data, relay.size}},
        .count = OWN_FILES + count,
    };
    for (size_t i = 0; i < count; i++)
        upload.files[OWN_FILES + i] = files[i];
    hc_status status = launcher.failed || relay.failed
                           ? hc_fail_memory(error)
                           : upload_and_launch(launch, &upload, bound, error);
    hc_buffer_free(&launcher);
    hc_buffer_free(&relay);
    return status;
}

bool hc_launch_lacks(const hc_launch *launch, unsigned wanted, hc_buffer *names)
{
    unsigned lacking = wanted & ~launch->has;
    const char *separator = "";
    for (size_t i = 0; names && i < HC_COUNT(feature_names); i++) {
        unsigned feature = 1U << i;
        if (!(lacking & feature))
            continue;
        const char *prefix = feature == HC_HAS_FIFO ? "mk" : feature == HC_HAS_PROC ? "/" : "";
        hc_buffer_printf(names, "%s%s%s", separator, prefix, feature_names[i]);
        separator = ", ";
    }
    return lacking != 0;
}

static void enter_run(const hc_launch *launch, hc_buffer *script)
{
    hc_buffer_puts(script, "cd ");
    hc_buffer_append_shell_word(script, launch->layout->tools_dir);
}

hc_status hc_launch_go_ahead(const hc_launch *launch, hc_channel channel, hc_bound bound,
                             hc_error **error)
{
    hc_buffer script = {0};
    hc_frame_reader reply = {.mark = launch->layout->mark};
    hc_buffer_printf(&script, "mark=%s attempt=%u\n%s", reply.mark, launch->attempt,
                     hc_embedded_frames_sh);
    enter_run(launch, &script);
    hc_buffer_printf(&script, " && give_go_ahead %s && say over", hc_channel_name(channel));
    hc_status status = hc_script_run(launch->sandbox, &script, 0, bound, &reply, error);
    hc_buffer_free(&reply.input);
    hc_buffer_free(&script);
    return status;
}

hc_status hc_launch_look(const hc_launch *launch, hc_bound bound, hc_frame_reader *reply,
                         hc_error **error)
{
    hc_buffer script = {0};
    hc_script_prelude(&script, launch->layout);
    enter_run(launch, &script);
    hc_buffer_printf(&script, "\nsay_if_ended %" PRIu64 "\nsay over", launch->launcher_pid);
    hc_status status = hc_script_run(launch->sandbox, &script, 0, bound, reply, error);
    hc_buffer_free(&script);
    return status;
}

hc_status hc_launch_extend_lease(const hc_launch *launch, double extra_seconds, hc_bound bound,
                                 hc_error **error)
{
    hc_buffer script = {0};
    hc_frame_reader reply = {.mark = launch->layout->mark};
    hc_script_prelude(&script, launch->layout);
    enter_run(launch, &script);
    hc_buffer_printf(&script, "\n[ -p .lease ] || [ -h .lease ] || echo %.0f >>.lease && say over",
                     hc_script_lease(launch->settings.timeout + extra_seconds));
    hc_status status = hc_script_run(launch->sandbox, &script, 0, bound, &reply, error);
    hc_buffer_free(&reply.input);
    hc_buffer_free(&script);
    return status;
}

void hc_launch_relay_command(const hc_launch *launch, hc_channel mode, hc_buffer *script)
{
    const hc_layout *layout = launch->layout;
    /* The launcher unlocks a directory that the program has locked, so the host tries again. */
    if (mode == HC_CHANNEL_STREAM && launch->launcher_pid) {
        hc_buffer_puts(script, "for folder in ");
        hc_buffer_append_shell_word(script, layout->run_dir);
        hc_buffer_putc(script, ' ');
        hc_buffer_append_shell_word(script, layout->tools_dir);
        hc_buffer_printf(script,
                         "; do [ -d \"$folder\" ] && [ ! -x \"$folder\" ] && kill -0 %" PRIu64
                         " && exit; done 2>/dev/null\n",
                         launch->launcher_pid);
    }
    enter_run(launch, script);
    hc_buffer_printf(script,
                     " && true <relay.sh || { printf '%s %%s\\n' gone over; exit; }\n"
                     "export HOSTCALL_HELPER=%s\n"
                     "exec sh relay.sh %s %u %" PRIu64 " %zu %zu",
                     layout->mark, layout->id, hc_channel_name(mode), launch->attempt,
                     launch->launcher_pid, launch->settings.message_bytes,
                     hc_launch_head_bytes(launch));
}

const char *hc_launch_encoding(const hc_launch *launch)
{
    if (hc_sandbox_backend_ops(launch->sandbox)->flags & HC_EXEC_BINARY)
        return "raw";
    return hc_launch_lacks(launch, HC_HAS_BASE64, NULL) ? NULL : "base64";
}

size_t hc_launch_head_bytes(const hc_launch *launch)
{
    return (launch->settings.output_kept + 1) / 2;
}

int hc_launch_exit_code(uint64_t reported)
{
    return (int)(reported > 255 ? 128 + reported % 128 : reported);
}

#include "tests/support/flawed_backend.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/backends/host.h"
#include "sandbox/call.h"
#include "tests/support/check.h"

enum { CUT_AT_BYTES = 65536, BLOCK_BYTES = 512, SIGNAL_BASE = 128, KILLED = 137 };

typedef struct flawed {
    flaw mistake;
    bool powerless;
    char root[PATH_MAX];
    char *programs; /* a folder at the head of the guest's PATH */
} flawed;

static bool has(const void *self, flaw mistake)
{
    return ((const flawed *)self)->mistake == mistake;
}

/* The outer shell makes the mistake around the script, which is its $1. */
static const char *wrapper(const flawed *box, bool streaming)
{
    if (has(box, EXEC_MERGES_STREAMS))
        return "exec sh -c \"$1\" 2>&1";
    if (has(box, EXEC_SQUEEZES_SPACES))
        return "exec sh -c \"$(printf %s \"$1\" | tr -s ' ')\"";
    if (has(box, EXEC_FORGETS_FILES))
        return "find \"$2\" -type f -delete; exec sh -c \"$1\"";
    if (has(box, TILDES_COME_BACK_CHANGED) && streaming)
        return "sh -c \"$1\" | stdbuf -o0 tr '~' '!'";
    return "exec sh -c \"$1\"";
}

typedef struct shell_command {
    char path[PATH_MAX];
    const char *environment[2];
    const char *argv[9];
    hc_command command;
} shell_command;

static void prepare(shell_command *shell, const flawed *box, const char *script, bool streaming)
{
    *shell = (shell_command){.environment = {shell->path},
                             .argv = {"setpriv", "--bounding-set=-all", "/bin/sh", "-c",
                                      wrapper(box, streaming), "sh", script, box->root}};
    snprintf(shell->path, sizeof shell->path, "PATH=%s:/usr/bin:/bin", box->programs);
    shell->command = (hc_command){shell->argv + (box->powerless ? 0 : 2), shell->environment, "/"};
}

static void spoil_reply(const void *self, hc_buffer *bytes, flaw stops_at_nul)
{
    if (has(self, stops_at_nul))
        hc_buffer_truncate(bytes, strlen(hc_buffer_text(bytes)));
    for (size_t i = 0; has(self, TILDES_COME_BACK_CHANGED) && i < bytes->size; i++)
        if (bytes->data[i] == '~')
            bytes->data[i] = '!';
}

static hc_status flawed_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    shell_command shell;
    prepare(&shell, self, exec->script, false);
    hc_capture capture = hc_host_capture_for(exec);
    capture.ends_group = has(self, EXEC_KILLS_CHILDREN);
    if (has(self, EXEC_DROPS_INPUT))
        capture.input_size = 0;
    hc_status status = hc_process_capture(&shell.command, &capture, bound, error);
    if (status == HC_ERR_TIMEOUT && has(self, EXEC_HIDES_TIMEOUTS)) {
        hc_error_clear(error);
        status = HC_OK;
        capture.exit_code = KILLED;
    }
    if (has(self, EXEC_FLATTENS_EXIT_CODES))
        capture.exit_code = capture.exit_code != 0;
    if (has(self, EXEC_GIVES_BARE_SIGNALS) && capture.exit_code == KILLED)
        capture.exit_code -= SIGNAL_BASE;
    if (has(self, EXEC_CUTS_OUTPUT) && capture.out.size > CUT_AT_BYTES)
        hc_buffer_truncate(&capture.out, CUT_AT_BYTES);
    spoil_reply(self, &capture.out, EXEC_STOPS_AT_NUL);
    hc_host_hand_back(&capture, exec);
    return status;
}

static hc_status flawed_open_stream(void *self, const char *script, hc_bound bound,
                                    hc_stream *stream, hc_error **error)
{
    (void)bound;
    shell_command shell;
    prepare(&shell, self, script, true);
    return hc_host_open_stream(&shell.command, stream, error);
}

static const char *as_understood(const void *self, const char *path, char room[PATH_MAX])
{
    snprintf(room, PATH_MAX, "%.*s", (int)strcspn(path, has(self, PATHS_END_AT_SPACE) ? " " : ""),
             path);
    return room;
}

static hc_status flawed_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                             hc_error **error)
{
    char room[PATH_MAX];
    const char *target = has(self, STAT_FOLLOWS_LINKS) ? realpath(path, room) : NULL;
    hc_status status =
        hc_host_stat(NULL, target ? target : as_understood(self, path, room), bound, info, error);
    if (has(self, ABSENCE_IS_AN_ERROR) && info->type == HC_FILE_ABSENT)
        return hc_fail(error, HC_ERR_BACKEND, "404");
    if ((has(self, STAT_CALLS_FIFOS_REGULAR) && info->type == HC_FILE_OTHER) ||
        (has(self, DIRECTORIES_PASS_FOR_FILES) && strcmp(strrchr(path, '/'), "/real") == 0))
        info->type = HC_FILE_REGULAR;
    if (has(self, STAT_ROUNDS_SIZES))
        info->size = BLOCK_BYTES;
    if (has(self, STAT_GIVES_NO_SIZE))
        info->size = -1;
    return status;
}

static hc_status flawed_read(void *self, const char *path, uint64_t offset, size_t size,
                             hc_bound bound, hc_reply *bytes, hc_error **error)
{
    if (has(self, READ_OF_ABSENT_IS_EMPTY) && access(path, F_OK) != 0)
        return HC_OK;
    hc_status status = hc_host_read(NULL, path, has(self, READ_IGNORES_OFFSET) ? 0 : offset, size,
                                    bound, bytes, error);
    spoil_reply(self, &bytes->bytes, READ_STOPS_AT_NUL);
    return status;
}

static hc_status write_in_place(const char *path, const void *bytes, size_t size, hc_error **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU);
    bool written = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;
    hc_descriptor_close(&fd);
    return written ? HC_OK : hc_fail(error, HC_ERR_BACKEND, "cannot open the file");
}

static hc_status flawed_write(void *self, const char *path, const void *bytes, size_t size,
                              hc_bound bound, hc_error **error)
{
    char room[PATH_MAX];
    if (has(self, WRITE_KEEPS_OLD_TAIL) || has(self, WRITE_MAKES_NO_PARENTS))
        return write_in_place(path, bytes, size, error);
    if (has(self, WRITE_IGNORES_EMPTY) && size == 0)
        return HC_OK;
    if (has(self, WRITE_STOPS_AT_NUL))
        size = strnlen(bytes, size);
    if (has(self, WRITE_DROPS_LAST_NEWLINE) && size && ((const char *)bytes)[size - 1] == '\n')
        size--;
    return hc_host_write(NULL, as_understood(self, path, room), bytes, size, bound, error);
}

static hc_status flawed_list(void *self, const char *path, hc_bound bound, hc_reply *entries,
                             hc_error **error)
{
    DIR *directory = opendir(path);
    if (!directory)
        return hc_fail(error, HC_ERR_BACKEND, "cannot open the directory");
    hc_status status = HC_OK;
    for (struct dirent *entry; status == HC_OK && (entry = readdir(directory));) {
        char *child = hc_format("%s/%s", path, entry->d_name);
        hc_file_info info;
        status = hc_host_stat(NULL, child, bound, &info, error);
        if (status == HC_OK && !(has(self, LIST_HIDES_DOT_FILES) && entry->d_name[0] == '.'))
            status = hc_reply_add_entry(entries, entry->d_name, info.type);
        free(child);
    }
    closedir(directory);
    return status;
}

static hc_status flawed_remove(void *self, const char *path, bool recursive, hc_bound bound,
                               hc_error **error)
{
    (void)recursive;
    if (has(self, REMOVE_DOES_NOTHING))
        return HC_OK;
    const char *script = has(self, REMOVE_FOLLOWS_LINKS)
                             ? "find -L \"$1\" -type f -exec realpath -z {} + | xargs -0 rm -f; "
                               "rm -rf \"$1\""
                             : "rm -rf \"$1\"";
    hc_command command = {.argv = (const char *[]){"/bin/sh", "-c", script, "sh", path, NULL}};
    hc_capture capture = {0};
    hc_status status = hc_process_capture(&command, &capture, bound, error);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return status;
}

static void flawed_release(void *self)
{
    flawed *box = self;
    hc_host_remove_tree(box->root);
    hc_host_remove_tree(box->programs);
    free(box->programs);
    free(box);
}

static void plant_stubborn_rm(const flawed *box)
{
    static const char script[] = "#!/bin/sh\ncase $* in */hostcall-*) exit 1 ;; esac\n"
                                 "PATH=/usr/bin:/bin exec rm \"$@\"\n";
    char *path = hc_format("%s/rm", box->programs);
    assert_ok(write_in_place(path, script, strlen(script), &test_error));
    free(path);
}

hc_sandbox *flawed_sandbox_new(flaw mistake, bool powerless)
{
    flawed *box = malloc(sizeof *box);
    assert_non_null(box);
    *box = (flawed){mistake, powerless, "/tmp/hc-flawed-XXXXXX", strdup("/tmp/hc-path-XXXXXX")};
    assert_non_null(mkdtemp(box->root));
    assert_non_null(mkdtemp(box->programs));
    if (mistake == RUNS_CANNOT_BE_REMOVED)
        plant_stubborn_rm(box);
    const hc_sandbox_ops ops = {.size = sizeof ops,
                                .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                                .exec = flawed_exec,
                                .stat = flawed_stat,
                                .read = flawed_read,
                                .write = flawed_write,
                                .open_stream = flawed_open_stream,
                                .release = flawed_release,
                                .list = flawed_list,
                                .remove = flawed_remove};
    hc_sandbox *sandbox = NULL;
    assert_ok(hc_sandbox_new(&ops, box, box->root, &sandbox, &test_error));
    return sandbox;
}

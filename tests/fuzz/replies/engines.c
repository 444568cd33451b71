/* Listings of leftovers, the state of a pod, and an exec through a client. The replies are those of
 * the client's processes, none of which is started. */
#include <stdio.h>

#include "base/owner.h"
#include "base/process_exit.h"
#include "launcher/layout.h"
#include "launcher/leftovers.h"
#include "sandbox/backends/client/internal.h"
#include "sandbox/backends/container/container.h"
#include "sandbox/backends/k8s/leftovers.h"
#include "sandbox/backends/k8s/state.h"
#include "sandbox/files/exec_files.h"
#include "tests/fuzz/replies/replies.h"

static int last_exit_code;
static bool is_checking_client;

hc_status capture_reply(const hc_command *command, hc_capture *capture, hc_bound bound,
                        hc_error **error) STANDS_IN_FOR(hc_process_capture);
hc_status start_nothing(const hc_command *command, const int *fds, size_t fd_count,
                        hc_process **process, hc_error **error) STANDS_IN_FOR(hc_process_start);
hc_status pump_reply(hc_capture_pipes *pipes, int exit_fd, hc_bound bound, hc_error **error)
    STANDS_IN_FOR(hc_capture_pump);
int no_exit_fd(const hc_process *process) STANDS_IN_FOR(hc_process_exit_fd);
hc_status collect_nothing(hc_process *process, bool ends_group, int *exit_code, hc_error **error)
    STANDS_IN_FOR(hc_process_collect);
void fixed_token(char *token, size_t size) STANDS_IN_FOR(hc_token_make);
void random_token(char *token, size_t size) ORIGINAL(hc_token_make);
void fixed_tags(hc_layout *layout) STANDS_IN_FOR(hc_layout_make_tags);
hc_owner_state judge_by_word(const char *token) STANDS_IN_FOR(hc_owner_judge);
hc_owner_state judge_owner(const char *token) ORIGINAL(hc_owner_judge);

hc_status capture_reply(const hc_command *command, hc_capture *capture, hc_bound bound,
                        hc_error **error)
{
    (void)command, (void)bound;
    reply next;
    hc_status status = next_reply(&next, error);
    if (status == HC_OK) {
        hc_buffer_append(&capture->out, next.out.data, next.out.size);
        hc_buffer_append(&capture->err, next.err.data, next.err.size);
        capture->exit_code = last_exit_code = next.exit_code;
    }
    return status;
}

hc_status start_nothing(const hc_command *command, const int *fds, size_t fd_count,
                        hc_process **process, hc_error **error)
{
    (void)command, (void)fds, (void)fd_count, (void)error;
    *process = NULL;
    return HC_OK;
}

/* Without `until`, the host only waits for the client to leave. */
hc_status pump_reply(hc_capture_pipes *pipes, int exit_fd, hc_bound bound, hc_error **error)
{
    (void)exit_fd;
    return pipes->capture->until ? capture_reply(NULL, pipes->capture, bound, error) : HC_OK;
}

int no_exit_fd(const hc_process *process)
{
    (void)process;
    return -1;
}

hc_status collect_nothing(hc_process *process, bool ends_group, int *exit_code, hc_error **error)
{
    (void)process, (void)ends_group, (void)error;
    *exit_code = last_exit_code;
    return HC_OK;
}

/* A seed must be able to spell a client's marks. Other tokens keep their full length. */
void fixed_token(char *token, size_t size)
{
    if (is_checking_client)
        snprintf(token, size, "MARK");
    else
        random_token(token, size);
}

void fixed_tags(hc_layout *layout)
{
    snprintf(layout->mark, sizeof layout->mark, "MARK");
}

/* No seed can hold a token of the machine that it will run on. */
hc_owner_state judge_by_word(const char *token)
{
    return strcmp(token, "dead") == 0 ? HC_OWNER_DEAD : judge_owner(token);
}

static void check_collected_run(const hc_value *item)
{
    const char *path = hc_value_string(hc_value_get(item, "name"), NULL);
    if (strcmp(hc_value_string(hc_value_get(item, "outcome"), NULL), "removed") == 0)
        REQUIRE(strstr(path, "/work/") == path && !strstr(path, "/../"));
}

void check_gc(unsigned variant)
{
    hc_gc_state gc = {.sandbox = "any", .bound = fuzz_bound(), .report = hc_value_new_array()};
    hc_backend_request request = {.backend = "docker"};
    hc_sandbox *sandbox = replying_sandbox((hc_sandbox_ops){0}, 1);
    hc_error *error = NULL;
    bool of_runs = variant % 3 == 0;
    hc_status status =
        of_runs ? hc_gc_runs(sandbox, &gc, &error)
                : (variant % 3 == 1 ? hc_container_gc : hc_k8s_gc)(&request, &gc, gc.bound, &error);
    fuzz_succeeded(status, &error);
    for (size_t i = 0; of_runs && i < hc_value_count(gc.report); i++)
        check_collected_run(hc_value_at(gc.report, i));
    hc_sandbox_free(sandbox);
    hc_value_free(gc.report);
}

void check_pod(unsigned variant)
{
    hc_argv kubectl = {0};
    hc_error *error = NULL;
    hc_argv_add(&kubectl, "kubectl");
    const char *container = variant & 1 ? "guest" : NULL;
    fuzz_succeeded(hc_k8s_await_pod(&kubectl, "pod", container, fuzz_bound(), &error), &error);
    hc_argv_free(&kubectl);
}

void check_client(unsigned variant)
{
    hc_client client = {.max_output = variant & 1 ? 1000 : 0};
    hc_sandbox_ops ops = {.flags = HC_EXEC_STDIN | HC_EXEC_BINARY};
    hc_error *error = NULL;
    hc_argv_add(&client.prefix, "client");
    is_checking_client = true;
    if (fuzz_succeeded(hc_client_probe(&client, fuzz_bound(), &ops, &error), &error))
        REQUIRE(ops.max_exec_output ? ops.max_exec_output >= HC_MIN_EXEC_OUTPUT
                                    : !client.max_output);
    is_checking_client = false;
    hc_argv_free(&client.prefix);
}

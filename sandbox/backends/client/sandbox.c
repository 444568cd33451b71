/* A client as a sandbox. */
#include <stdlib.h>

#include "sandbox/backends/client/internal.h"
#include "sandbox/call.h"

static hc_status diagnose(const hc_client *client, const char *complaint, hc_bound bound,
                          hc_error **error)
{
    hc_error *cause = NULL;
    if (client->diagnose(client->state, complaint, bound, &cause) != HC_ERR_SANDBOX_GONE) {
        hc_error_free(cause);
        return HC_ERR_BACKEND;
    }
    hc_error_clear(error);
    hc_error_pass(error, cause);
    return HC_ERR_SANDBOX_GONE;
}

static hc_status client_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    const hc_client *client = self;
    hc_client_exec run = {.script = exec->script,
                          .input = exec->input,
                          .input_size = exec->input_size,
                          .counts_input = client->probes,
                          .max_out = exec->out->limit,
                          .max_err = exec->err->limit};
    hc_status status = hc_client_run(client, &run, bound, error);
    if (status == HC_ERR_BACKEND && client->diagnose)
        status = diagnose(client, hc_buffer_text(&run.complaint), bound, error);
    /* To callers of a primitive, HC_ERR_NOT_FOUND would mean that a guest's file is absent. */
    if (status == HC_ERR_NOT_FOUND) {
        hc_error_clear(error);
        status = hc_fail(error, HC_ERR_SANDBOX_GONE,
                         "the sandbox's client \"%s\" is not found; install it, or put it on PATH",
                         client->prefix.words[0]);
    }
    exec->out->bytes = hc_buffer_move(&run.out);
    exec->err->bytes = hc_buffer_move(&run.err);
    exec->exit_code = run.exit_code;
    hc_client_exec_clear(&run);
    return status;
}

static void client_dispose(void *self)
{
    const hc_client *client = self;
    client->dispose(client->state);
}

static void clear_client(hc_client *client)
{
    if (client->release)
        client->release(client->state);
    hc_argv_free(&client->prefix);
}

static void client_release(void *self)
{
    clear_client(self);
    free(self);
}

hc_status hc_client_open(hc_client *client, hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    hc_sandbox_ops ops = {.size = sizeof ops,
                          .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                          .exec = client_exec,
                          .open_stream = client->never_streams ? NULL : hc_client_open_stream,
                          .dispose = client->dispose ? client_dispose : NULL,
                          .release = client_release};
    hc_client *self = client->prefix.failed ? NULL : malloc(sizeof *self);
    if (!self) {
        clear_client(client);
        return hc_fail_memory(error);
    }
    *self = *client;
    client->prefix = (hc_argv){0};
    hc_status status = self->probes ? hc_client_probe(self, bound, &ops, error) : HC_OK;
    if (status != HC_OK) {
        client_release(self);
        return hc_error_context(error, status, "cannot reach the sandbox");
    }
    return hc_sandbox_new(&ops, self, client->work_root ? client->work_root : "/tmp", sandbox,
                          error);
}

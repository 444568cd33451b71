/* Each line is a client's message, and an empty one lets the requests so far finish. Two questions
 * wait for approval. A program is not run, but prints its own text. */
#include <hostcall/testing.h>
#include <stdio.h>

#include "mcp/server/workspace.h"
#include "run/result.h"
#include "tests/fuzz/peers/peers.h"

extern const char hc_embedded_server_tools_json[];

hc_status print_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                     const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                     hc_error **error) STANDS_IN_FOR(hc_run_code);

hc_status print_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                     const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                     hc_error **error)
{
    (void)registry, (void)cancel, (void)error;
    REQUIRE(sandbox && code && options->language <= HC_SH);
    *result = hc_result_new();
    hc_output_add(&(*result)->output[HC_STDOUT], 0, (hc_span){code, size}, size, size);
    return HC_OK;
}

static hc_status open_fake(hc_cancel *cancel, void *fake, hc_sandbox **sandbox, hc_error **error)
{
    (void)cancel;
    return hc_fake_open(fake, NULL, sandbox, error);
}

static void put_question(hc_server *server, hc_job *asker, bool modern)
{
    *asker = (hc_job){.server = server,
                      .modern = modern,
                      .cancel = hc_cancel_new(),
                      .answered = hc_cancel_new(),
                      .answer = HC_DENY};
    snprintf(asker->ticket, sizeof asker->ticket, "TICKET");
    LIST_INSERT_HEAD(&server->jobs, asker, in_server);
}

static bool may_spell(hc_span lines, const char *word)
{
    return memmem(lines.data, lines.size, word, strlen(word)) ||
           memchr(lines.data, '\\', lines.size);
}

static void withdraw_question(hc_job *asker, hc_span lines)
{
    REQUIRE(asker->answer == HC_DENY || (may_spell(lines, "TICKET") && may_spell(lines, "accept")));
    hc_job_detach(asker);
    hc_cancel_free(asker->cancel);
    hc_cancel_free(asker->answered);
}

/* Returns the number of responses. */
static size_t check_outbox(const hc_buffer *outbox)
{
    size_t count = 0;
    for (hc_span rest = {hc_buffer_text(outbox), outbox->size}; rest.size;) {
        hc_span line = fuzz_cut(&rest, '\n');
        hc_rpc_message message;
        REQUIRE(hc_rpc_read(line.data, line.size, &message, NULL) == HC_OK);
        REQUIRE(message.kind != HC_RPC_MALFORMED && message.kind != HC_RPC_REQUEST);
        REQUIRE(message.error_code != HC_RPC_INTERNAL_ERROR);
        count += message.kind != HC_RPC_NOTIFICATION;
        hc_rpc_message_free(&message);
    }
    return count;
}

static void converse(hc_server *server, hc_span lines)
{
    size_t count = 0;
    while (lines.size) {
        hc_span line = fuzz_cut(&lines, '\n');
        if (!line.size) {
            fuzz_do_work();
            continue;
        }
        hc_server_lock(server);
        hc_server_receive(server, line.data, line.size);
        hc_server_unlock(server);
        count++;
    }
    fuzz_do_work();
    REQUIRE(check_outbox(&server->outbox) <= count && !server->job_count && !server->running_count);
}

void check_mcp_server(hc_span lines)
{
    hc_server server = {
        .open_sandbox = open_fake,
        .user = hc_fake_new(),
        .schemas = fuzz_value(
            (hc_span){hc_embedded_server_tools_json, strlen(hc_embedded_server_tools_json)}),
        .wake = {-1, -1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .sandbox_lock = PTHREAD_MUTEX_INITIALIZER,
        .tools_settled = true,
        .registry = fuzz_registry(),
    };
    hc_registry_aggregate(server.registry);
    REQUIRE(hc_run_options_resolve(&server.options, NULL) == HC_OK);
    hc_job askers[2];
    put_question(&server, &askers[0], false);
    put_question(&server, &askers[1], true);
    converse(&server, lines);
    withdraw_question(&askers[0], lines);
    withdraw_question(&askers[1], lines);
    hc_workspaces_remove_all(&server);
    hc_sandbox_free(server.sandbox);
    hc_fake_free(server.user);
    hc_registry_free(server.registry);
    hc_value_free(server.schemas);
    hc_buffer_free(&server.outbox);
}

/* Each line is a client's message, and an empty one lets the requests so far finish. Two questions
 * wait for approval. A program is not run, but prints its own text. */
#include <hostcall/testing.h>
#include <stdio.h>

#include "mcp/jsonrpc.h"
#include "mcp/server/job.h"
#include "mcp/server/protocol.h"
#include "run/result.h"
#include "tests/fuzz/peers/peers.h"

hc_status print_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                     const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                     hc_error **error) STANDS_IN_FOR(hc_run_code);

hc_status print_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                     const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                     hc_error **error)
{
    (void)sandbox, (void)registry, (void)cancel, (void)error;
    REQUIRE(code && options->language <= HC_SH);
    *result = hc_result_new();
    hc_output_add(&(*result)->outcome.output[HC_STDOUT], 0, (hc_span){code, size}, size, size);
    return HC_OK;
}

static hc_status open_fake(hc_cancel *cancel, void *fake, hc_sandbox **sandbox, hc_error **error)
{
    (void)cancel;
    return hc_fake_open(fake, NULL, sandbox, error);
}

static hc_status load_tools(hc_cancel *cancel, void *user, hc_registry **registry, hc_error **error)
{
    (void)cancel, (void)user, (void)error;
    *registry = fuzz_registry();
    return HC_OK;
}

static bool keep_message(const hc_value *message, void *outbox)
{
    return hc_rpc_write_line(message, outbox, NULL) == HC_OK;
}

static void put_question(hc_client *client, hc_job *asker, bool modern)
{
    *asker = (hc_job){.client = client,
                      .server = client->server,
                      .modern = modern,
                      .cancel = hc_cancel_new(),
                      .answered = hc_cancel_new()};
    snprintf(asker->question_id, sizeof asker->question_id, "TICKET");
    LIST_INSERT_HEAD(&client->jobs, asker, in_client);
}

static bool may_spell(hc_span lines, const char *word)
{
    return memmem(lines.data, lines.size, word, strlen(word)) ||
           memchr(lines.data, '\\', lines.size);
}

static void withdraw_question(hc_job *asker, hc_span lines)
{
    REQUIRE(!asker->answer || may_spell(lines, "TICKET"));
    hc_value_free(asker->answer);
    hc_server_lock(asker->server);
    hc_job_detach(asker);
    LIST_REMOVE(asker, in_client);
    hc_server_unlock(asker->server);
    hc_cancel_free(asker->cancel);
    hc_cancel_free(asker->answered);
}

static hc_status check_message(hc_rpc_message *message, void *user)
{
    (void)user;
    REQUIRE(message->kind != HC_RPC_MALFORMED && message->kind != HC_RPC_REQUEST);
    /* Only a batch can hold enough requests to pass the cap on jobs. */
    REQUIRE(message->error_code != HC_RPC_INTERNAL_ERROR ||
            strstr(message->error_message, "in progress"));
    return HC_OK;
}

/* Returns the number of responses, of which a batch counts as one. */
static size_t check_outbox(const hc_buffer *outbox)
{
    size_t count = 0;
    for (hc_span rest = {hc_buffer_text(outbox), outbox->size}; rest.size;) {
        hc_span line = fuzz_cut(&rest, '\n');
        hc_rpc_message message;
        REQUIRE(hc_rpc_read(line.data, line.size, &message, NULL) == HC_OK);
        REQUIRE(hc_rpc_for_each(&message, check_message, NULL) == HC_OK);
        count += message.kind != HC_RPC_NOTIFICATION;
        hc_rpc_message_free(&message);
    }
    return count;
}

static void converse(hc_client *client, hc_span lines)
{
    size_t count = 0;
    while (lines.size) {
        hc_span line = fuzz_cut(&lines, '\n');
        if (!line.size) {
            fuzz_do_work();
            continue;
        }
        hc_client_receive(client, line.data, line.size);
        count++;
    }
    fuzz_do_work();
    REQUIRE(check_outbox(client->wire) <= count && !client->job_count &&
            !client->tenant->execution_count);
}

void check_mcp_server(hc_span lines)
{
    hc_server_host host = {
        .load_tools = load_tools, .open_sandbox = open_fake, .user = hc_fake_new()};
    hc_server *server = NULL;
    REQUIRE(hc_server_start(host, &server, NULL) == HC_OK);
    fuzz_do_work();
    hc_buffer outbox = {0};
    hc_tenant tenant;
    hc_tenant_init(&tenant, server, NULL, 1);
    hc_client *client = hc_client_new(&tenant, keep_message, &outbox);
    REQUIRE(client);
    hc_job askers[2];
    put_question(client, &askers[0], false);
    put_question(client, &askers[1], true);
    converse(client, lines);
    withdraw_question(&askers[0], lines);
    withdraw_question(&askers[1], lines);
    hc_client_free(client);
    hc_tenant_close(&tenant);
    hc_server_free(server);
    hc_fake_free(host.user);
    hc_buffer_free(&outbox);
}

/* The MCP server's core, without a wire: two clients of one server. */
#include "tests/support/check.h"

#include <hostcall/testing.h>
#include <poll.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/jsonrpc.h"
#include "mcp/server/job.h"
#include "mcp/server/protocol.h"

#define SEARCH                                                                                     \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\","                                     \
    "\"params\":{\"name\":\"search_tools\",\"arguments\":{\"query\":\"\"}}}"
#define CANCEL                                                                                     \
    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}"

typedef struct fixture {
    hc_fake *fake;
    hc_cancel *may_load; /* until it is requested, every search stays in progress */
    hc_server *server;
    hc_tenant tenant;
    hc_client *clients[2];
    hc_buffer received[2];
} fixture;

static hc_status load_tools(hc_cancel *cancel, void *user, hc_registry **registry, hc_error **error)
{
    const fixture *test = user;
    *registry = hc_registry_new();
    return hc_bound_wait((hc_bound){INT64_MAX, cancel}, hc_cancel_fd(test->may_load), POLLIN,
                         error);
}

static hc_status open_sandbox(hc_cancel *cancel, void *user, hc_sandbox **sandbox, hc_error **error)
{
    (void)cancel;
    const fixture *test = user;
    return hc_fake_open(test->fake, NULL, sandbox, error);
}

static bool keep_message(const hc_value *message, void *received)
{
    return hc_rpc_write_line(message, received, NULL) == HC_OK;
}

static void start(fixture *test)
{
    *test = (fixture){.fake = hc_fake_new(), .may_load = hc_cancel_new()};
    hc_server_host host = {load_tools, open_sandbox, test, NULL};
    assert_int_equal(hc_server_start(host, &test->server, NULL), HC_OK);
    hc_tenant_init(&test->tenant, test->server, NULL, 1);
    for (size_t i = 0; i < 2; i++) {
        test->clients[i] = hc_client_new(&test->tenant, keep_message, &test->received[i]);
        hc_client_receive(test->clients[i], SEARCH, strlen(SEARCH));
    }
}

/* Lets the searches end, and checks what each client got. NULL stands for nothing. */
static void finish(fixture *test, const char *first, const char *second)
{
    const char *expected[] = {first, second};
    hc_cancel_request(test->may_load);
    for (size_t i = 0; i < 2; i++) {
        hc_client_free(test->clients[i]);
        const char *text = hc_buffer_text(&test->received[i]);
        if (expected[i]) {
            assert_non_null(strstr(text, expected[i]));
            assert_string_equal(strchr(text, '\n'), "\n");
        } else {
            assert_string_equal(text, "");
        }
        hc_buffer_free(&test->received[i]);
    }
    hc_tenant_close(&test->tenant);
    hc_server_free(test->server);
    hc_cancel_free(test->may_load);
    hc_fake_free(test->fake);
}

TEST(two_clients_may_use_the_same_id_at_once)
{
    fixture test;
    start(&test);
    finish(&test, "None of the 0 tools", "None of the 0 tools");
}

TEST(a_client_cancels_only_its_own_request)
{
    fixture test;
    start(&test);
    hc_client_receive(test.clients[0], CANCEL, strlen(CANCEL));
    finish(&test, NULL, "None of the 0 tools");
}

TEST(a_client_can_leave_while_another_waits)
{
    fixture test;
    start(&test);
    hc_jobs_cancel(test.clients[0]);
    hc_client_free(test.clients[0]);
    test.clients[0] = NULL;
    finish(&test, "\"isError\":true", "None of the 0 tools");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_clients_may_use_the_same_id_at_once),
        cmocka_unit_test(a_client_cancels_only_its_own_request),
        cmocka_unit_test(a_client_can_leave_while_another_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

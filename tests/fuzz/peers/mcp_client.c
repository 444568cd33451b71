/* Each line answers the next request: the handshake, the pages of tools, and a call of each tool.
 * A line holds the members that follow the id. */
#include <hostcall/stubs.h>
#include <inttypes.h>
#include <stdio.h>

#include "mcp/client/wire.h"
#include "registry/call/ledger.h"
#include "registry/catalog.h"
#include "tests/fuzz/peers/peers.h"

enum { MESSAGE_BYTES = 1 << 16 };

static hc_span unread;

hc_status open_wire(const hc_server_config *config, hc_wire **wire, hc_error **error)
    STANDS_IN_FOR(hc_stdio_wire_open);

static hc_status answer(hc_wire *wire, const hc_wire_request *request, hc_bound bound,
                        hc_rpc_message *response, hc_error **error)
{
    (void)wire, (void)request, (void)bound;
    hc_span members = fuzz_cut(&unread, '\n');
    hc_buffer line = {0};
    hc_buffer_puts(&line, "{\"jsonrpc\":\"2.0\",\"id\":1,");
    hc_buffer_append(&line, members.data, members.size);
    hc_buffer_putc(&line, '}');
    hc_status status = hc_rpc_read(line.data, line.size, response, error);
    hc_buffer_free(&line);
    if (status != HC_OK || response->kind == HC_RPC_RESULT || response->kind == HC_RPC_ERROR)
        return status;
    hc_rpc_message_free(response);
    *response = (hc_rpc_message){0};
    return hc_fail(error, HC_ERR_BACKEND, "it did not answer");
}

static hc_status ignore(hc_wire *wire, const hc_wire_request *notification, hc_bound bound,
                        hc_error **error)
{
    (void)wire, (void)notification, (void)bound, (void)error;
    return HC_OK;
}

static bool has_ended(hc_wire *wire)
{
    (void)wire;
    return false;
}

static void close_wire(hc_wire *wire)
{
    free(wire);
}

hc_status open_wire(const hc_server_config *config, hc_wire **wire, hc_error **error)
{
    static const hc_wire_ops ops = {
        .request = answer, .notify = ignore, .has_ended = has_ended, .close = close_wire};
    (void)config, (void)error;
    *wire = malloc(sizeof **wire);
    REQUIRE(*wire);
    **wire = (hc_wire){.ops = &ops};
    return HC_OK;
}

static void count_response(uint64_t number, hc_response response, void *count)
{
    REQUIRE(number == ++*(uint64_t *)count);
    hc_value *value = NULL;
    REQUIRE(hc_value_from_json(response.json.data, response.json.size, &value, NULL) == HC_OK);
    hc_value_free(value);
    hc_buffer_free(&response.json);
    hc_buffer_free(&response.attachment);
}

static void call_each_tool(hc_registry *registry)
{
    hc_ledger_config limits = {.calls = UINT32_MAX,
                               .parallel = 1,
                               .message_bytes = MESSAGE_BYTES,
                               .response_bytes = UINT32_MAX,
                               .nesting = HC_DEFAULT_NESTING / 2,
                               .deadline_ms = fuzz_bound().deadline_ms};
    hc_ledger *ledger = NULL;
    uint64_t answered = 0;
    REQUIRE(hc_ledger_new(registry, "run", limits, count_response, &answered, &ledger, NULL) ==
            HC_OK);
    for (uint64_t number = 1; number <= hc_registry_count(registry); number++) {
        const char *name = hc_tool_name(hc_registry_at(registry, number - 1));
        REQUIRE(strstr(name, "server.") == name && strcmp(name, "server.off") != 0);
        hc_value *call = hc_rpc_with(hc_value_new_object(), "name", hc_value_new_string(name));
        char id[24];
        snprintf(id, sizeof id, "%04" PRIu64, number);
        call = hc_rpc_with(call, "id", hc_value_new_string(id));
        call = hc_rpc_with(call, "accept_bytes", hc_value_new_bool(number % 2));
        hc_buffer json = {0};
        REQUIRE(hc_rpc_write_line(call, &json, NULL) == HC_OK);
        hc_ledger_submit(
            ledger, number,
            hc_request_parse(number, json.data, json.size, MESSAGE_BYTES, limits.nesting));
        fuzz_do_work();
        REQUIRE(answered == number);
        hc_buffer_free(&json);
        hc_value_free(call);
    }
    hc_ledger_free(ledger);
}

static void describe_tools(hc_registry *registry, hc_language language)
{
    char *text = NULL;
    REQUIRE(hc_registry_stubs(registry, language, HC_STUB_PROMPT, NULL, &text, NULL) == HC_OK);
    hc_free(text);
}

void check_mcp_client(hc_span lines)
{
    unread = lines;
    hc_server_config config = {.name = strdup("server")};
    hc_argv_add(&config.disabled, "off");
    hc_tool **tools = NULL;
    size_t count = 0;
    hc_error *error = NULL;
    hc_registry *registry = hc_registry_new();
    if (fuzz_succeeded(hc_servers_start(&config, 1, fuzz_bound(), &tools, &count, &error),
                       &error)) {
        /* A server's odd tool must not cost the user the others. */
        REQUIRE(hc_registry_add_all(registry, tools, count, false, NULL, NULL) == HC_OK);
        describe_tools(registry, (hc_language)(lines.size % (HC_SHELL + 1)));
        call_each_tool(registry);
    }
    free((void *)tools);
    hc_registry_free(registry);
}

/* Lines of JSON-RPC are the same however reads divide them, each kind of message has its parts,
 * and a reply carries the request's id. */
#include "mcp/jsonrpc.h"

#include "tests/fuzz/support/fuzz.h"

enum { MAX_LINE_BYTES = 600 };

static void check_reply(const hc_rpc_message *message)
{
    hc_value *reply = hc_rpc_new_error(message->id, HC_RPC_METHOD_NOT_FOUND,
                                       message->method ? message->method : "", NULL);
    hc_buffer line = {0};
    hc_rpc_message read;
    REQUIRE(hc_rpc_write_line(reply, &line, NULL) == HC_OK);
    REQUIRE(memchr(line.data, '\n', line.size) == line.data + line.size - 1);
    REQUIRE(hc_rpc_read(line.data, line.size, &read, NULL) == HC_OK);
    REQUIRE(read.kind == HC_RPC_ERROR && fuzz_same_value(read.id, message->id));
    hc_rpc_message_free(&read);
    hc_buffer_free(&line);
    hc_value_free(reply);
}

static void check_message(const char *line, size_t size)
{
    hc_rpc_message message;
    hc_error *error = NULL;
    if (!fuzz_succeeded(hc_rpc_read(line, size, &message, &error), &error))
        REQUIRE(message.kind == HC_RPC_MALFORMED);
    REQUIRE(message.kind != HC_RPC_REQUEST || (message.id && message.method));
    REQUIRE(message.kind != HC_RPC_NOTIFICATION || (!message.id && message.method));
    REQUIRE(message.kind != HC_RPC_RESULT || (message.id && message.result));
    REQUIRE(message.kind != HC_RPC_ERROR || message.error_message);
    if (message.id)
        check_reply(&message);
    hc_rpc_message_free(&message);
}

static void note_line(hc_status status, const char *line, size_t size, void *seen)
{
    REQUIRE(size <= MAX_LINE_BYTES && !memchr(line, '\n', size));
    hc_buffer_printf(seen, "%d %zu:", status, size);
    hc_buffer_append(seen, line, size);
}

static void check_line(hc_status status, const char *line, size_t size, void *seen)
{
    note_line(status, line, size, seen);
    if (status == HC_OK)
        check_message(line, size);
}

void fuzz_one(hc_span input)
{
    hc_buffer whole = {0};
    hc_buffer divided = {0};
    hc_lines lines = {.max_size = MAX_LINE_BYTES};
    hc_lines_feed(&lines, input.data, input.size, check_line, &whole);
    hc_lines_free(&lines);
    while (input.size) {
        hc_span chunk = fuzz_cut_chunk(&input);
        hc_lines_feed(&lines, chunk.data, chunk.size, note_line, &divided);
    }
    hc_lines_free(&lines);
    REQUIRE(fuzz_same_bytes(&whole, &divided));
    hc_buffer_free(&whole);
    hc_buffer_free(&divided);
}

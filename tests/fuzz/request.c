/* A line with request 0001, then its attachment. It is refused with a short, printable reason, or
 * is a well-formed call within the limits. */
#include "registry/call/request.h"

#include "tests/fuzz/support/fuzz.h"

enum { MAX_SIZE = 2000, MAX_NESTING = 6, MAX_REASON_BYTES = 4096 };

static void check_call(const hc_value *document)
{
    const hc_value *arguments = hc_value_get(document, "arguments");
    REQUIRE(hc_value_type(hc_value_get(document, "name")) == HC_STRING);
    REQUIRE(hc_value_type(arguments) == HC_OBJECT);
    hc_buffer text = {0};
    hc_json_format format = {.max_nesting = MAX_NESTING};
    REQUIRE(hc_json_write(arguments, format, &text, NULL) == HC_OK);
    hc_buffer_free(&text);
}

void fuzz_one(hc_span input)
{
    hc_span json = fuzz_cut(&input, '\n');
    hc_request request = hc_request_parse(1, json.data, json.size, MAX_SIZE, MAX_NESTING);
    size_t size = json.size;
    if (request.awaits_attachment) {
        hc_request_attach(&request, input.data, input.size, MAX_SIZE);
        size += input.size;
    }
    if (request.refusal != HC_REFUSAL_NONE) {
        fuzz_require_printable(request.reason);
        REQUIRE(strlen(request.reason) <= MAX_REASON_BYTES);
    } else {
        hc_span id = {0};
        id.data = hc_value_string(hc_value_get(request.document, "id"), &id.size);
        REQUIRE(hc_span_is(id, "0001"));
        REQUIRE(request.size == size && size <= MAX_SIZE);
        if (!request.abandoned)
            check_call(request.document);
    }
    hc_request_free(&request);
}

#include <string.h>

#include "registry/call/request.h"
#include "tests/support/check.h"

enum { MAX_SIZE = 100, MAX_NESTING = 2 };

static hc_request parse(const char *json)
{
    return hc_request_parse(7, json, strlen(json), MAX_SIZE, MAX_NESTING);
}

static void expect(hc_request request, hc_refusal refusal, const char *words)
{
    assert_int_equal(request.refusal, refusal);
    if (refusal != HC_REFUSAL_NONE)
        assert_contains(request.reason, words);
    assert_false(request.abandoned);
    assert_false(request.awaits_attachment);
    hc_request_free(&request);
}

TEST(a_malformed_request_is_refused_with_its_fault)
{
    static const char *const cases[][2] = {
        {"", "empty"},
        {"{", "JSON"},
        {"[]", "not an object"},
        {"{\"name\":\"a\"}", "\"0007\""},
        {"{\"id\":7,\"name\":\"a\"}", "\"0007\""},
        {"{\"id\":\"7\",\"name\":\"a\"}", "\"0007\""},
        {"{\"id\":\"0007\\u0000\",\"name\":\"a\"}", "\"0007\""},
        {"{\"id\":\"0008\",\"abandoned\":true}", "\"0007\""},
        {"{\"id\":\"0007\",\"bytes\":true}", "\"name\""},
        {"{\"id\":\"0007\",\"name\":\"a\",\"arguments\":[]}", "\"arguments\""},
        {"{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":NaN}}", "arguments.x"},
        {"{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":\"\\ud800\"}}", "arguments.x"},
        {"{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":1,\"x\":2}}", "arguments"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        expect(parse(cases[i][0]), HC_REFUSAL_INVALID_ARGUMENTS, cases[i][1]);
}

TEST(missing_arguments_are_an_empty_object)
{
    hc_request request = parse("{\"id\":\"0007\",\"name\":\"a\"}");
    assert_int_equal(hc_value_type(hc_value_get(request.document, "arguments")), HC_OBJECT);
    expect(request, HC_REFUSAL_NONE, NULL);
}

TEST(an_id_grows_past_four_digits)
{
    const char *json = "{\"id\":\"12345\",\"name\":\"a\"}";
    expect(hc_request_parse(12345, json, strlen(json), strlen(json), 1), HC_REFUSAL_NONE, NULL);
}

TEST(an_abandoned_number_is_not_a_call)
{
    hc_request request = parse("{\"id\":\"0007\",\"abandoned\":true}");
    assert_true(request.abandoned);
    hc_request_free(&request);
}

TEST(nesting_is_counted_from_the_arguments)
{
    expect(parse("{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":[]}}"), HC_REFUSAL_NONE,
           NULL);
    expect(parse("{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":[[]]}}"), HC_REFUSAL_LIMIT,
           "limit of 2");
}

TEST(an_attachment_lands_in_the_arguments_within_the_size_limit)
{
    const char *json = "{\"id\":\"0007\",\"name\":\"a\",\"arguments\":{\"x\":null},\"bytes\":true}";
    static const char attachment[] = "\x91\x92\x91\xa1x\xc4\x02hi";
    size_t size = strlen(attachment);
    hc_request request = parse(json);
    assert_true(request.awaits_attachment);
    hc_request_attach(&request, attachment, size, strlen(json) + size);
    const hc_value *bytes = hc_value_get(hc_value_get(request.document, "arguments"), "x");
    assert_memory_equal(hc_value_bytes(bytes, NULL), "hi", 2);
    expect(request, HC_REFUSAL_NONE, NULL);

    request = parse(json);
    hc_request_attach(&request, attachment, size, strlen(json) + size - 1);
    expect(request, HC_REFUSAL_LIMIT, "larger");
    request = parse(json);
    hc_request_attach(&request, attachment, size - 1, MAX_SIZE);
    expect(request, HC_REFUSAL_INVALID_ARGUMENTS, "bytes");
}

TEST(the_first_refusal_stands)
{
    hc_request request = hc_request_parse(7, "{}", 2, 1, MAX_NESTING);
    hc_request_refuse(&request, HC_REFUSAL_DENIED, "second");
    expect(request, HC_REFUSAL_LIMIT, "limit of 1 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_request_is_refused_with_its_fault),
        cmocka_unit_test(missing_arguments_are_an_empty_object),
        cmocka_unit_test(an_id_grows_past_four_digits),
        cmocka_unit_test(an_abandoned_number_is_not_a_call),
        cmocka_unit_test(nesting_is_counted_from_the_arguments),
        cmocka_unit_test(an_attachment_lands_in_the_arguments_within_the_size_limit),
        cmocka_unit_test(the_first_refusal_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "registry/catalog.h"
#include "schema/schema.h"
#include "tests/support/ledger_fixture.h"
#include "tests/support/values.h"

/* JSON in these tests is written with ' for ". */
static hc_value *parse(const char *text)
{
    char *json = strdup(text);
    assert_non_null(json);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    hc_value *value = value_from_text(json);
    free(json);
    return value;
}

/* Takes `value`. */
static void expect(const char *text, bool lenient, hc_value *value, hc_status status,
                   const char *words)
{
    hc_value *source = parse(text);
    hc_schema *schema = NULL;
    assert_ok(hc_schema_compile(source, "t", lenient, &schema, &test_error));
    hc_schema_budget budget = {.steps = 2000000};
    assert_fails(hc_schema_check(schema, value, budget, &test_error), status, words);
    hc_schema_free(schema);
    hc_value_free(source);
    hc_value_free(value);
}

static void accepts(const char *schema, const char *value)
{
    expect(schema, false, parse(value), HC_OK, "");
}

static void refuses(const char *schema, const char *value, const char *words)
{
    expect(schema, false, parse(value), HC_ERR_INVALID, words);
}

static hc_tool *tool_with(const char *text, atomic_int *ran)
{
    hc_tool *tool = hc_tool_new("find", echo_tool, ran);
    hc_value *schema = parse(text);
    hc_tool_set_input_schema(tool, schema);
    hc_value_free(schema);
    return tool;
}

TEST(a_refusal_says_where_what_was_expected_and_what_came)
{
    refuses("{'properties':{'a':{'items':{'type':'integer'}}}}", "{'a':[1,'two']}",
            "$.a[1]: expected integer, got \"two\"");
    refuses("{'properties':{'page':{},'query':{}},'additionalProperties':false}", "{'pgae':1}",
            "(known: page, query), got \"pgae\" (did you mean \"page\"?)");
    refuses("{'allOf':[{'properties':{'page_size':{}}}],'unevaluatedProperties':false}",
            "{'pageSize':1}", "did you mean \"page_size\"");
    refuses("{'required':['query']}", "{'qeury':1}", "\"query\", got the unknown property \"qeury");
    refuses("{'enum':['open','closed']}", "'Open'", "did you mean \"open\"");
}

TEST(a_union_is_explained_by_the_branch_that_was_meant)
{
    const char *tagged = "{'oneOf':[{'properties':{'n':{'type':'string'},'k':{'const':'a'}}},"
                         "{'properties':{'k':{'const':'b'}},'required':['size']}]}";
    refuses(tagged, "{'n':1,'k':'b'}", "required property \"size\"");
    refuses(tagged, "{'k':'c'}", "$.k: expected \"a\" or \"b\", got \"c\"");
    refuses("{'anyOf':[{'type':'string'},{'type':'null'}]}", "5", "string or null, got 5");
    refuses("{'anyOf':[{'type':'null'},{'minimum':9}]}", "5", "expected at least 9, got 5");
}

TEST(numbers_are_exact)
{
    refuses("{'maximum':9007199254740992.0}", "9007199254740993", "at most");
    refuses("{'minimum':-18446744073709551616}", "-18446744073709551617", "at least");
    accepts("{'multipleOf':0.01}", "19.99");
    refuses("{'multipleOf':0.01}", "19.991", "multiple");
    accepts("{'multipleOf':18446744073709551617}", "55340232221128654851");
    refuses("{'multipleOf':18446744073709551617}", "55340232221128654852", "multiple");
    refuses("{'uniqueItems':true}", "[1e20,0,100000000000000000000]", "[0] and [2]");
    refuses("{'uniqueItems':true}", "[0,-0.0]", "unique");
}

TEST(draft_07_forms_are_checked)
{
    refuses("{'items':[{}],'additionalItems':false}", "[1,2]", "no item at index 1");
    refuses("{'dependencies':{'a':['b']}}", "{'a':1}", "\"b\" because of \"a\"");
    refuses("{'dependencies':{'a':{'maxProperties':1}}}", "{'a':1,'b':2}", "at most 1");
    refuses("{'$ref':'#n','definitions':{'n':{'$id':'#n','type':'null'}}}", "1", "null");
    accepts("{'$schema':'http://json-schema.org/draft-07/schema#','$ref':'#/definitions/n',"
            "'maximum':0,'definitions':{'n':{}}}",
            "1");
    accepts("{'type':'string','nullable':true,'format':'email','x-note':1}", "null");
}

TEST(patterns_follow_ecma_262)
{
    refuses("{'pattern':'^a$'}", "'a\\n'", "pattern");
    refuses("{'pattern':'^.$'}", "'\\r'", "pattern");
    refuses("{'pattern':'\\\\d'}", "'\\u0663'", "pattern");
    accepts("{'pattern':'^\\\\s[\\\\w-.]+[^]\\\\u{e9}$'}", "'\\u00a0a-.\\n\\u00e9'");
}

TEST(bytes_count_as_base64_text)
{
    expect("{'type':'string','minLength':4,'pattern':'=$','const':'aGk='}", false,
           hc_value_new_bytes("hi", 2), HC_OK, "");
    expect("{'maxLength':3}", false, hc_value_new_bytes("hi", 2), HC_ERR_INVALID, "got 4");
}

TEST(what_cannot_be_checked_is_an_error_or_if_lenient_a_warning)
{
    static const char *const rows[][2] = {
        {"{'requried':['a']}", "did you mean \"required\""},
        {"{'required':'a'}", "list of property names"},
        {"{'type':'int'}", "\"type\""},
        {"{'multipleOf':0}", "above zero"},
        {"{'properties':{'a':'string'}}", "$.properties.a must be a schema"},
        {"{'not':{'$ref':'other.json'}}", "never fetched"},
        {"{'$ref':'#/$defs/none','unevaluatedProperties':false}", "#/$defs/none"},
        {"{'allOf':[{'$ref':'#'}]}", "endless"},
        {"{'$schema':'urn:mine'}", "not a known"},
    };
    hc_registry *registry = hc_registry_new();
    for (size_t i = 0; i < HC_COUNT(rows); i++) {
        assert_fails(hc_registry_add(registry, tool_with(rows[i][0], NULL), &test_error),
                     HC_ERR_INVALID, rows[i][1]);
        log_collect();
        expect(rows[i][0], true, parse("{'a':1}"), HC_OK, "");
        assert_true(log_mentions(rows[i][1]) && log_mentions("tool \"t\""));
    }
    hc_registry_free(registry);
}

TEST(patterns_and_null_defaults_are_left_to_a_server)
{
    static const char *const rows[][2] = {
        {"{'pattern':'^[a-z]+$'}", "'Zo\u00eb'"},
        {"{'not':{'pattern':'a'}}", "'a'"},
        {"{'propertyNames':{'pattern':'^a'}}", "{'b':1}"},
        {"{'patternProperties':{'^a':{}},'additionalProperties':false}", "{'b':1}"},
        {"{'patternProperties':{'^a':{}},'unevaluatedProperties':false}", "{'b':1}"},
        {"{'properties':{'a':{'enum':['x'],'default':null}}}", "{'a':null}"},
    };
    for (size_t i = 0; i < HC_COUNT(rows); i++) {
        refuses(rows[i][0], rows[i][1], "expected");
        expect(rows[i][0], true, parse(rows[i][1]), HC_OK, "");
    }
    expect("{'type':'string','default':'x'}", true, parse("null"), HC_ERR_INVALID, "string");
    expect("{'type':'string','default':null}", true, parse("1"), HC_ERR_INVALID, "string");
    expect("{'oneOf':[{'type':'string','default':null},{'type':'null'}]}", true, parse("null"),
           HC_OK, "");
    hc_registry *registry = hc_registry_new();
    assert_fails(hc_registry_add(registry, tool_with("{'pattern':'('}", NULL), &test_error),
                 HC_ERR_INVALID, "regular expression");
    hc_registry_free(registry);
}

TEST(a_lenient_tool_still_has_the_rest_of_its_schema_checked)
{
    hc_tool *tool = tool_with("{'frobnicate':1,'required':['a']}", NULL);
    hc_tool_set_lenient_schema(tool);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    assert_refused(fixture_call(run, "find", "{}"), "invalid_arguments", "required");
    fixture_finish(run);
}

TEST(work_is_bounded)
{
    expect("{'pattern':'^(a+)+$'}", false, parse("'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'"),
           HC_ERR_LIMIT, "steps");
    expect("{'allOf':[{'items':{'$ref':'#'}},{'items':{'$ref':'#'}}]}", false,
           parse("[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]"), HC_ERR_LIMIT, "steps");
    expect("{'$dynamicAnchor':'a','not':{'$dynamicRef':'#a'}}", false, parse("1"), HC_ERR_LIMIT,
           "deeply");
    hc_value *many = hc_value_new_array();
    for (int i = 0; i < 50000; i++)
        assert_ok(hc_value_append(many, hc_value_new_int(i)));
    expect("{'uniqueItems':true}", false, many, HC_OK, "");
}

TEST(a_tool_runs_only_on_arguments_that_fit_however_long_the_check)
{
    atomic_int ran = 0;
    ledger_fixture *run = fixture_with_tool(
        tool_with("{'properties':{'q':{'pattern':'^(0+)+$|!'}}}", &ran), fixture_config());
    assert_refused(fixture_call(run, "fnid", "{}"), "unknown_tool", "did you mean");
    assert_refused(fixture_call(run, "find", "{\"q\":\"x\"}"), "invalid_arguments", "$.q");
    assert_refused(fixture_call(run, "find", "{\"q\":\"0000000000000000x\"}"), "invalid_arguments",
                   "$.q");
    assert_refused(fixture_call(run, "find", "{\"q\":\"00000000000000000000000000000000000x\"}"),
                   "limit", "schema");
    assert_int_equal(ran, 0);
    assert_contains(fixture_call(run, "find", "{\"q\":\"0000000000000000!\"}"), "{\"value\"");
    assert_int_equal(fixture_finish(run).refused, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refusal_says_where_what_was_expected_and_what_came),
        cmocka_unit_test(a_union_is_explained_by_the_branch_that_was_meant),
        cmocka_unit_test(numbers_are_exact),
        cmocka_unit_test(draft_07_forms_are_checked),
        cmocka_unit_test(patterns_follow_ecma_262),
        cmocka_unit_test(bytes_count_as_base64_text),
        cmocka_unit_test(what_cannot_be_checked_is_an_error_or_if_lenient_a_warning),
        cmocka_unit_test(patterns_and_null_defaults_are_left_to_a_server),
        cmocka_unit_test(a_lenient_tool_still_has_the_rest_of_its_schema_checked),
        cmocka_unit_test(work_is_bounded),
        cmocka_unit_test(a_tool_runs_only_on_arguments_that_fit_however_long_the_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

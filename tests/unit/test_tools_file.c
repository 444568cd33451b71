#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <hostcall/tools_file.h>

#include "registry/catalog.h"
#include "tests/support/ledger_fixture.h"

#define WITH_TOOL(keys)                                                                            \
    "{\"tools\":{\"ok\":{\"command\":[\"cat\"]},\"t\":{\"command\":[\"cat\"]," keys "}}}"

static char folder[] = "/tmp/hostcall test $'-XXXXXX";

static int enter_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || rmdir(folder);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static hc_status load_path(hc_registry *registry, const char *path)
{
    return hc_registry_load(registry, path, hc_within(FIXTURE_PATIENCE_SECONDS, NULL), &test_error);
}

static hc_status load(hc_registry *registry, const char *text)
{
    write_file("tools.json", text);
    hc_status status = load_path(registry, "tools.json");
    unlink("tools.json");
    return status;
}

TEST(a_relative_command_runs_in_the_files_folder)
{
    write_file("get", "#!/bin/sh\ncat \"$1\"\n");
    write_file("my data", "7");
    assert_int_equal(chmod("get", 0700), 0);
    hc_registry *registry = hc_registry_new();
    assert_ok(load(registry,
                   "\xEF\xBB\xBF{\"tools\":{\r\n\"get\":{\"command\":[\"./get\",\"my data\"],"
                   "\"description\":\"Gets.\",\"timeout\":900.5}}}\r\n"));
    assert_int_equal(chdir("/"), 0);
    ledger_fixture *run = fixture_open(registry, fixture_config());
    assert_string_equal(fixture_call(run, "get", "{}"), "{\"value\":7}");
    assert_string_equal(hc_tool_description(hc_registry_at(registry, 0)), "Gets.");
    fixture_finish(run);
    hc_registry_free(registry);
    assert_int_equal(chdir(folder) || unlink("get") || unlink("my data"), 0);
}

TEST(declarations_reach_the_aggregate)
{
    hc_registry *registry = hc_registry_new();
    assert_ok(load(registry, "{\"requireDeclared\":true,\"tools\":{\"a\":{\"command\":[\"cat\"],"
                             "\"source\":\"trusted\",\"sink\":\"mail\",\"identity\":\"user\"},"
                             "\"b\":{\"command\":[\"cat\"],"
                             "\"source\":null,\"sink\":null,\"identity\":null}}}"));
    assert_fails(hc_registry_add(registry, hc_tool_new("c", echo_tool, NULL), &test_error),
                 HC_ERR_UNDECLARED, "\"c\"");
    const hc_aggregate *aggregate = hc_registry_aggregate(registry);
    assert_int_equal(hc_aggregate_result_integrity(aggregate), HC_SOURCE_TRUSTED);
    assert_string_equal(hc_aggregate_outbound_cap(aggregate, 0), "mail");
    assert_true(hc_aggregate_requires_approval(aggregate));
    assert_false(hc_aggregate_has_identity(aggregate, HC_IDENTITY_APP));
    hc_registry_free(registry);
}

TEST(a_broken_file_names_its_fault_and_changes_nothing)
{
    static const struct {
        const char *text;
        hc_status status;
        const char *words;
    } cases[] = {
        {"", HC_ERR_INVALID, "tools.json: it is empty"},
        {"{\n  \"tools\": {,}}", HC_ERR_INVALID, "line 2, column 13"},
        {"[]", HC_ERR_INVALID, "an object"},
        {"{\"tool\":{}}", HC_ERR_INVALID,
         "column 2: unknown key \"tool\" (did you mean \"tools\"?)"},
        {"{\"tools\":[]}", HC_ERR_INVALID, "\"tools\" must"},
        {"{\"requireDeclared\":1}", HC_ERR_INVALID, "true or false"},
        {"{\"mcpServers\":[]}", HC_ERR_INVALID, "\"mcpServers\" must"},
        {"{\"tools\":{\"t\":1}}", HC_ERR_INVALID,
         "tools.json: line 1, column 11: tool \"t\": it must be an object"},
        {"{\"tools\":{\"t\":{}}}", HC_ERR_INVALID, "\"command\" must"},
        {"{\"tools\":{\"t\":{\"command\":\"ls -l\"}}}", HC_ERR_INVALID, "\"command\" must"},
        {"{\"tools\":{\"t\":{\"command\":[\"\"]}}}", HC_ERR_INVALID, "command is empty"},
        {"{\"tools\":{\"t\":{\"command\":[\"a\",\"\\u0000\"]}}}", HC_ERR_INVALID, "item 2"},
        {"{\"tools\":{\"t\\u0000\":{\"command\":[\"a\"]}}}", HC_ERR_INVALID, "NUL"},
        {WITH_TOOL("\"timeOut\":1"), HC_ERR_INVALID, "tool \"t\": unknown key \"timeOut\""},
        {WITH_TOOL("\"timeout\":0"), HC_ERR_INVALID, "\"timeout\" must"},
        {WITH_TOOL("\"timeout\":\"5\""), HC_ERR_INVALID, "\"timeout\" must"},
        {WITH_TOOL("\"description\":1"), HC_ERR_INVALID, "\"description\" must"},
        {WITH_TOOL("\"inputSchema\":1"), HC_ERR_INVALID, "\"inputSchema\" must"},
        {WITH_TOOL("\"approve\":1"), HC_ERR_INVALID, "\"approve\""},
        {WITH_TOOL("\"maxCalls\":0"), HC_ERR_INVALID, "\"maxCalls\""},
        {WITH_TOOL("\"source\":null,\"identity\":null"), HC_ERR_INVALID, "\"sink\" is missing"},
        {WITH_TOOL("\"source\":\"x\",\"sink\":null,\"identity\":null"), HC_ERR_INVALID,
         "\"source\""},
        {WITH_TOOL("\"source\":null,\"sink\":1,\"identity\":null"), HC_ERR_INVALID, "\"sink\""},
        {WITH_TOOL("\"source\":null,\"sink\":null,\"identity\":1"), HC_ERR_INVALID, "\"identity\""},
        {"{\"requireDeclared\":true,\"tools\":{\"t\":{\"command\":[\"a\"]}}}", HC_ERR_UNDECLARED,
         "no declaration"},
    };
    hc_registry *registry = hc_registry_new();
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        assert_fails(load(registry, cases[i].text), cases[i].status, cases[i].words);
        assert_int_equal(hc_registry_count(registry), 0);
    }
    assert_ok(load(registry, WITH_TOOL("\"timeout\":1")));
    hc_registry_free(registry);
}

TEST(a_clash_with_a_registered_tool_adds_none)
{
    hc_registry *registry = registry_of(hc_tool_new("t", echo_tool, NULL));
    assert_fails(load(registry, WITH_TOOL("\"timeout\":1")), HC_ERR_EXISTS, "\"t\"");
    ledger_fixture *run = fixture_open(registry, fixture_config());
    assert_refused(fixture_call(run, "ok", "{}"), "unknown_tool", "one of: t");
    assert_contains(fixture_call(run, "t", "{}"), "value");
    fixture_finish(run);
    hc_registry_free(registry);
}

TEST(a_path_that_is_no_tools_file_is_refused_within_bounds)
{
    hc_registry *registry = hc_registry_new();
    assert_fails(load_path(registry, "absent.json"), HC_ERR_NOT_FOUND, "absent.json");
    assert_fails(load_path(registry, "."), HC_ERR_SYSTEM, "cannot read");
    assert_fails(load_path(registry, "/dev/zero"), HC_ERR_LIMIT, "16 MiB");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_fails(hc_registry_load(registry, "pipe", hc_within(0.02, NULL), &test_error),
                 HC_ERR_TIMEOUT, "pipe");
    unlink("pipe");
    hc_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relative_command_runs_in_the_files_folder),
        cmocka_unit_test(declarations_reach_the_aggregate),
        cmocka_unit_test(a_broken_file_names_its_fault_and_changes_nothing),
        cmocka_unit_test(a_clash_with_a_registered_tool_adds_none),
        cmocka_unit_test(a_path_that_is_no_tools_file_is_refused_within_bounds),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}

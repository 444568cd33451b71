/* Fails the Nth allocation, for every N, of the parts that work without a run. Each must do exactly
 * what it does with memory to spare, or say that memory ran out. */
#include <glob.h>
#include <hostcall/hostcall.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bound.h"
#include "registry/journal/journal.h"
#include "sandbox/backends/bwrap/mounts.h"
#include "sandbox/backends/host.h"
#include "sandbox/command_needs.h"
#include "tests/support/census.h"
#include "tests/support/countdown.h"
#include "tests/support/ledger_fixture.h"
#include "tests/support/provider.h"
#include "tests/support/values.h"

/* Calls `arm` once it is set up, and writes what it achieved to `out`. */
typedef hc_status (*scenario)(FILE *out, hc_error **error);

static char folder[] = "/tmp/hostcall-sweep-XXXXXX";
static long nth;
static bool from_then_on;
/* What a scenario that is swept several times works on. */
static const char *subject;

static void arm(void)
{
    countdown_start(&allocations, nth, from_then_on);
}

static void disarm(void)
{
    countdown_stop(&allocations);
}

static char *attempt(scenario act, hc_status *status, hc_error **error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    *status = act(out, error);
    assert_int_equal(fclose(out), 0);
    return text;
}

static bool children_and_descriptors_go(size_t descriptors)
{
    hc_bound bound = hc_within(60, NULL);
    siginfo_t child;
    while (census_descriptors() > descriptors ||
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
        if (hc_bound_sleep(bound, 5, NULL) != HC_OK)
            return false;
    return true;
}

static void sweep(scenario act, hc_status wanted)
{
    hc_status status;
    nth = LONG_MAX;
    char *expected = attempt(act, &status, &test_error);
    disarm();
    assert_fails(status, wanted, "");
    assert_true(wanted != HC_OK || *expected);
    size_t descriptors = census_descriptors();
    unsigned wrong = 0;
    for (int mode = 0; mode < 2; mode++) {
        from_then_on = mode;
        bool failed = true;
        for (nth = 0; failed; nth++) {
            hc_error *error = NULL;
            char *text = attempt(act, &status, &error);
            failed = countdown_stop(&allocations);
            bool is_right = status == wanted && !error == !wanted && strcmp(text, expected) == 0;
            bool blames_memory = failed && status != HC_OK &&
                                 hc_error_status(error) == HC_ERR_NO_MEMORY &&
                                 (status == wanted || status == HC_ERR_NO_MEMORY);
            if (!is_right && !blames_memory && wrong++ < 20)
                print_error("N = %ld%s: %s (%s), %.300s\n", nth, mode ? " and on" : "",
                            hc_status_name(status), hc_error_message(error), text);
            hc_error_free(error);
            free(text);
        }
        assert_true(nth > 1);
    }
    print_message("%ld failures\n", nth - 1);
    free(expected);
    assert_int_equal(wrong, 0);
    assert_true(children_and_descriptors_go(descriptors));
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

/* Of the entries that match, hidden ones too. */
static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, GLOB_PERIOD, NULL, &found);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file;
        count += lstat(found.gl_pathv[i], &file) == 0 && S_ISREG(file.st_mode);
    }
    globfree(&found);
    return count;
}

static hc_status print_value(FILE *out, const hc_value *value, hc_error **error)
{
    char *json = NULL;
    hc_status status = hc_value_to_json(value, &json, NULL, error);
    (void)fputs(json ? json : "", out);
    hc_free(json);
    return status;
}

/* ---- The tools file, and stubs ---- */

#define SCHEMA                                                                                     \
    "{'$id': 'https://example.com/order', 'type': 'object', 'required': ['id'],"                   \
    " '$defs': {'line': {'$anchor': 'line', 'type': 'object', 'properties': {"                     \
    "  'count': {'type': 'integer', 'multipleOf': 2, 'default': 2}}}},"                            \
    " 'properties': {'id': {'type': 'string', 'pattern': '^[a-z]+$', 'description': 'Its id.'},"   \
    "  'lines': {'type': 'array', 'items': {'$ref': '#line'}, 'uniqueItems': true},"               \
    "  'class': {'anyOf': [{'enum': ['a', 'b']}, {'$ref': '#/$defs/line'}]},"                      \
    "  'not-this': {'not': {'const': [1]}}, 'data': true},"                                        \
    " 'unevaluatedProperties': false}"

/* The caller owns the result, which has double quotes for single ones. */
static char *requote(const char *text)
{
    char *json = strdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

static const char command_tools[] =
    "\xef\xbb\xbf// a note\n{'requireDeclared': true, 'tools': {"
    " 'orders.get': {'command': ['./get', 'one'], 'description': 'One order.', 'maxCalls': 5,"
    "  'env': {'A': 1},"
    "  'inputSchema': " SCHEMA ", 'outputSchema': {'type': 'array', 'items': {'type': 'string'}},"
    "  'source': 'trusted', 'sink': 'mail', 'identity': 'app'},"
    " 'caf\xc3\xa9-list': {'command': ['ls'], 'source': null, 'sink': 'log', 'identity': null},}}";

static const char server_tools[] =
    "{'mcpServers': {'s': {'command': 'sh server.sh', 'envFile': 'env', 'allow': ['ping'],"
    " 'env': {'A': '${workspaceFolder}${HOSTCALL_UNSET:-b}'}, 'approve': []},"
    " 'web': {'url': 'http://127.0.0.1:0'}}, 'deniedMcpServers': [{'serverUrl': 'http://*'}],"
    " 'permissions': {'deny': ['mcp__s__drop*'], 'ask': ['mcp__web']}, 'theme': 'dark'}";

static const char server[] =
    "while read -r line; do\n"
    "  case $line in\n"
    "  *'\"initialize\"'*) reply='\"result\":{\"protocolVersion\":\"2025-11-25\","
    "\"capabilities\":{\"tools\":{}}}' ;;\n"
    "  *tools/list*) reply='\"result\":{\"tools\":[{\"name\":\"ping\","
    "\"inputSchema\":{\"type\":\"object\"}}]}' ;;\n"
    "  *'\"id\":'*) reply='\"error\":{\"code\":-32601,\"message\":\"unknown\"}' ;;\n"
    "  *) continue ;;\n"
    "  esac\n"
    "  id=${line#*'\"id\":'}\n"
    "  echo \"{\\\"jsonrpc\\\":\\\"2.0\\\",\\\"id\\\":${id%%[,\\}]*},$reply}\"\n"
    "done\n";

static void write_tools_file(const char *text)
{
    char *json = requote(text);
    write_file("tools.json", json);
    free(json);
}

static hc_status load_tools(FILE *out, hc_error **error)
{
    hc_registry *registry = hc_registry_new();
    arm();
    hc_status status = hc_registry_load(registry, "tools.json", hc_within(60, NULL), error);
    disarm();
    hc_value *description = NULL;
    assert_ok(hc_registry_describe(registry, NULL, &description, &test_error));
    assert_int_equal(hc_value_count(hc_value_get(description, "tools")) > 0, status == HC_OK);
    assert_ok(print_value(out, description, &test_error));
    hc_value_free(description);
    hc_registry_free(registry);
    return status;
}

TEST(a_tools_file_loads_whole_or_not_at_all)
{
    write_tools_file(command_tools);
    sweep(load_tools, HC_OK);
}

TEST(a_tools_file_with_a_server_loads_whole_or_not_at_all)
{
    write_file("env", "# a note\nexport B=\"two\"\n");
    write_file("server.sh", server);
    write_tools_file(server_tools);
    sweep(load_tools, HC_OK);
}

TEST(a_confined_server_loads_whole_or_not_at_all)
{
    write_file("server.sh", server);
    write_tools_file("{'servers': {'s': {'command': 'sh', 'args': ['server.sh'], 'sandbox': {"
                     "'read': ['tools.json'], 'allowHosts': ['a.invalid', 'b.invalid'],"
                     "'network': {'deniedDomains': ['b.invalid']}}}}}");
    sweep(load_tools, HC_OK);
}

static hc_status list_mounts(FILE *out, hc_error **error)
{
    hc_confinement confinement = {0};
    hc_argv variables = {0}, options = {0};
    hc_needs needs = {0};
    hc_argv_printf(&confinement.write, "%s/work", folder);
    hc_argv_printf(&confinement.deny_read, "%s/work/secret", folder);
    hc_argv_add(&variables, "PATH=/usr/bin:/bin");
    arm();
    hc_status status = hc_needs_add_command(&needs, (char *const[]){"python3", "main.py", NULL},
                                            &variables, folder, error);
    if (status == HC_OK)
        status = hc_bwrap_mounts(&confinement, &needs, folder, folder, &options, error);
    for (size_t i = 0; status == HC_OK && i < options.count; i++)
        (void)fprintf(out, "%s\n", options.words[i]);
    hc_needs_clear(&needs);
    hc_argv_free(&options);
    hc_argv_free(&variables);
    hc_confinement_clear(&confinement);
    return status;
}

TEST(a_confined_server_loses_no_mount_and_no_denial)
{
    assert_int_equal(mkdir("work", 0700), 0);
    write_file("work/secret", "");
    write_file("main.py", "import helper\n");
    write_file("helper.py", "");
    sweep(list_mounts, HC_OK);
}

TEST(a_mistake_in_a_tools_file_is_never_accepted)
{
    write_tools_file("{'tools': {'a': {'command': ['a'], 'aprove': true}}}");
    sweep(load_tools, HC_ERR_INVALID);
    write_tools_file("{'tools': {'a': {'command': ['a'], 'inputSchema': {'$ref': '#/none'}}}}");
    sweep(load_tools, HC_ERR_INVALID);
}

static hc_registry *loaded;
static hc_language language;
static hc_stub_format format;

static hc_status write_stubs(FILE *out, hc_error **error)
{
    char *text = NULL;
    arm();
    hc_status status = hc_registry_stubs(loaded, language, format, NULL, &text, error);
    (void)fputs(text ? text : "", out);
    hc_free(text);
    return status;
}

static hc_status write_shim(FILE *out, hc_error **error)
{
    char *text = NULL;
    arm();
    hc_status status = hc_host_tool_shim(loaded, language, &text, error);
    (void)fputs(text ? text : "", out);
    hc_free(text);
    return status;
}

static hc_status describe(FILE *out, hc_error **error)
{
    hc_value *description = NULL;
    arm();
    hc_status status = hc_registry_describe(loaded, NULL, &description, error);
    if (status == HC_OK)
        status = print_value(out, description, error);
    hc_value_free(description);
    return status;
}

TEST(stubs_are_whole_or_not_given)
{
    write_tools_file(command_tools);
    loaded = hc_registry_new();
    assert_ok(hc_registry_load(loaded, "tools.json", PATIENT, &test_error));
    sweep(describe, HC_OK);
    for (language = HC_PYTHON; language <= HC_SH; language++) {
        sweep(write_shim, HC_OK);
        format = language == HC_SH ? HC_STUB_PROMPT : HC_STUB_DECLARATIONS;
        for (; format <= HC_STUB_SIGNATURES; format++)
            sweep(write_stubs, HC_OK);
    }
    hc_registry_free(loaded);
}

/* ---- A call: its schema, its bytes and its journal ---- */

static bool is_valid;

static hc_status make_call(FILE *out, hc_error **error)
{
    static const char attachment[] = "\x91\x92\x91\xa4"
                                     "data\xc4\x03"
                                     "abc";
    atomic_int calls = 0;
    char *text = requote(SCHEMA);
    hc_value *schema = value_from_text(text);
    hc_tool *tool = hc_tool_new("echo", echo_tool, &calls);
    hc_tool_set_input_schema(tool, schema);
    ledger_fixture *fixture = fixture_with_tool(tool, fixture_config());
    char *json = requote(subject);
    arm();
    hc_request request = hc_request_parse(1, json, strlen(json), 1 << 20, 100);
    if (request.awaits_attachment)
        hc_request_attach(&request, attachment, sizeof attachment - 1, 1 << 20);
    const char *answer = fixture_await(fixture, fixture_submit(fixture, request));
    disarm();
    const hc_response *response = &fixture->responses[1];
    bool blames_host = response->json.failed || strstr(answer, "\"code\":\"unavailable\"") ||
                       strstr(answer, "\"code\":\"failed\"");
    const char *code = strstr(answer, "\"code\":");
    (void)fputs(code ? code : answer, out);
    for (size_t i = 0; i < response->attachment.size; i++)
        (void)fprintf(out, " %02x", response->attachment.data[i]);
    assert_true(is_valid ? calls == 1 || blames_host : calls == 0);
    fixture_finish(fixture);
    hc_value_free(schema);
    free(json);
    free(text);
    return blames_host ? hc_fail_memory(error) : HC_OK;
}

#define REQUEST(arguments)                                                                         \
    "{'id': '0001', 'name': 'echo', 'bytes': true, 'accept_bytes': true,"                          \
    " 'arguments': {'data': null, " arguments "}}"

TEST(a_valid_call_with_bytes_is_answered_or_the_host_takes_the_blame)
{
    is_valid = true;
    subject = REQUEST("'id': 'a', 'lines': [{'count': 2}, {'count': 100000000000000000000}],"
                      "'class': {}, 'not-this': [2]");
    sweep(make_call, HC_OK);
}

TEST(an_invalid_call_never_reaches_its_tool)
{
    static const char *const requests[] = {
        REQUEST("'id': 'A'"),
        REQUEST("'id': 'a', 'lines': [{'count': 2}, {'count': 2}]"),
        REQUEST("'id': 'a', 'lines': [{'count': 100000000000000000001}]"),
        REQUEST("'id': 'a', 'class': 'c'"),
        REQUEST("'id': 'a', 'not-this': [1]"),
        REQUEST("'id': 'a', 'line': []"),
    };
    is_valid = false;
    for (size_t i = 0; i < HC_COUNT(requests); i++) {
        subject = requests[i];
        sweep(make_call, HC_OK);
    }
}

static hc_status print_record(const hc_value *record, void *out, hc_error **error)
{
    return print_value(out, record, error);
}

static hc_status open_and_read_journal(FILE *out, hc_error **error)
{
    hc_journal *journal = NULL;
    arm();
    hc_status status = hc_journal_open("journal", 0, &journal, error);
    hc_journal_free(journal);
    return status == HC_OK ? hc_journal_read("journal", print_record, out, NULL, error) : status;
}

TEST(a_sound_journal_is_never_called_damaged)
{
    hc_journal *journal = NULL;
    assert_ok(hc_journal_open("journal", HC_JOURNAL_PAYLOADS, &journal, &test_error));
    ledger_fixture *fixture =
        fixture_with_tool(hc_tool_new("echo", echo_tool, NULL), fixture_config());
    assert_ok(hc_journal_start_run(journal, fixture->ledger, &test_error));
    fixture_call(fixture, "echo", "{\"a\": [1]}");
    fixture_finish(fixture);
    hc_journal_free(journal);
    sweep(open_and_read_journal, HC_OK);
}

/* ---- Files ---- */

static hc_status add_inputs(FILE *out, hc_error **error)
{
    hc_run_options *options = hc_run_options_new();
    arm();
    hc_status status = hc_run_options_add_input_path(options, "in", NULL, error);
    disarm();
    /* A name that is taken is refused. */
    static const char *const names[] = {"in/a", "in/sub/b"};
    for (size_t i = 0; i < HC_COUNT(names); i++) {
        bool is_taken = hc_run_options_add_input(options, names[i], "", 0, NULL) != HC_OK;
        assert_int_equal(is_taken, status == HC_OK);
        (void)fputs(names[i], out);
    }
    hc_run_options_free(options);
    return status;
}

TEST(a_folder_of_inputs_is_added_whole_or_not_at_all)
{
    assert_int_equal(mkdir("in", S_IRWXU) | mkdir("in/sub", S_IRWXU), 0);
    write_file("in/a", "a");
    write_file("in/sub/b", "b");
    sweep(add_inputs, HC_OK);
}

static hc_status collect_outputs(FILE *out, hc_error **error)
{
    hc_fake *fake = hc_fake_new();
    hc_sandbox *sandbox = NULL;
    assert_ok(hc_fake_open(fake, NULL, &sandbox, &test_error));
    assert_ok(hc_fake_plant(sandbox, "/work/a", HC_FILE_REGULAR, "one", 3, &test_error));
    assert_ok(hc_fake_plant(sandbox, "/work/d/b", HC_FILE_REGULAR, "two", 3, &test_error));
    arm();
    hc_spec *spec = hc_spec_new("kind");
    hc_spec_add_output(spec, "a", "caf\xc3\xa9", "text/plain", 0);
    hc_spec_add_output(spec, "d/b", NULL, NULL, 0);
    hc_spec_add_output(spec, "none", NULL, NULL, HC_OUTPUT_OPTIONAL);
    hc_sink *sink = NULL;
    hc_artifacts *artifacts = NULL;
    hc_status status = hc_sink_new_directory("out", &sink, error);
    if (status == HC_OK)
        status = hc_collect_outputs(sandbox, spec, "/work", NULL, sink, PATIENT, &artifacts, error);
    disarm();
    size_t count = 0;
    for (const hc_artifact *one; (one = hc_artifacts_at(artifacts, count)); count++)
        (void)fprintf(out, "%s %s %s\n", hc_artifact_display(one), hc_artifact_handle(one),
                      hc_artifact_digest(one));
    assert_int_equal(count_files("out/*") + count_files("out/d/*"), count);
    hc_host_remove_tree("out");
    hc_artifacts_free(artifacts);
    hc_sink_free(sink);
    hc_spec_free(spec);
    hc_sandbox_free(sandbox);
    hc_fake_free(fake);
    return status;
}

TEST(exactly_the_outputs_that_are_listed_have_landed)
{
    sweep(collect_outputs, HC_OK);
}

/* ---- The router, and opening a sandbox ---- */

static hc_status say_hello(hc_sandbox *sandbox, const char *path, void *out, hc_error **error)
{
    hc_exec_result *result = NULL;
    hc_status status = path ? hc_sandbox_write(sandbox, path, "x", 1, PATIENT, error) : HC_OK;
    if (status == HC_OK)
        status = hc_sandbox_exec(sandbox, "echo hello", PATIENT, &result, error);
    if (status == HC_OK)
        (void)fputs(hc_exec_result_output(result, HC_STDOUT, NULL), out);
    hc_exec_result_free(result);
    return status;
}

static hc_status name_caller(void *user, hc_key *key, hc_error **error)
{
    (void)user;
    (void)error;
    *key = (hc_key){"scope", "thread", "agent"};
    return HC_OK;
}

static hc_status route_a_call(FILE *out, hc_error **error)
{
    hc_fake *fake = hc_fake_new();
    assert_ok(hc_fake_reply(fake, "hello", 0, "hello\n", NULL, &test_error));
    arm();
    hc_router *router = hc_router_new();
    hc_router_set_caller(router, name_caller, NULL);
    hc_spec *spec = hc_spec_new("kind");
    hc_spec_set_image(spec, "image");
    hc_spec_set_work_dir(spec, "/work");
    hc_spec_set_egress(spec, HC_EGRESS_ALLOWLIST);
    hc_spec_allow_host(spec, "example.com");
    hc_backend *backend = NULL;
    hc_status status = hc_fake_backend(fake, HC_ISOLATION_VM, 0, &backend, error);
    if (status == HC_OK)
        status = hc_router_add(router, backend, error);
    for (int round = 0; round < 2 && status == HC_OK; round++)
        status = hc_router_call(router, spec, PATIENT, say_hello, out, error);
    if (status == HC_OK)
        hc_router_dispose_scope(router, "scope", "thread", PATIENT);
    hc_spec_free(spec);
    hc_router_free(router);
    hc_fake_free(fake);
    return status;
}

TEST(a_routed_call_is_served_or_fails_cleanly)
{
    sweep(route_a_call, HC_OK);
}

static hc_status open_sandbox(FILE *out, hc_error **error)
{
    arm();
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_min_isolation(options, HC_ISOLATION_NONE);
    hc_sandbox_options_set_egress(options, HC_EGRESS_UNRESTRICTED);
    if (strncmp(subject, "exec:", strlen("exec:")) == 0)
        hc_sandbox_options_set_work_root(options, folder);
    hc_sandbox *sandbox = NULL;
    hc_status status = options ? hc_sandbox_open(subject, options, PATIENT, &sandbox, error)
                               : hc_fail_memory(error);
    if (status == HC_OK)
        status = say_hello(sandbox, NULL, out, error);
    hc_sandbox_free(sandbox);
    hc_sandbox_options_free(options);
    return status;
}

TEST(a_sandbox_opens_or_leaves_nothing)
{
    static const char *const names[] = {"local", "bwrap", "exec:env"};
    char *temporary = hc_format("%s/tmp", folder);
    assert_int_equal(setenv("TMPDIR", temporary, 1), 0);
    for (size_t i = 0; i < HC_COUNT(names); i++) {
        assert_int_equal(mkdir(temporary, S_IRWXU), 0);
        subject = names[i];
        sweep(open_sandbox, HC_OK);
        assert_int_equal(rmdir(temporary), 0);
    }
    unsetenv("TMPDIR");
    free(temporary);
}

static int enter_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    hc_host_remove_tree(folder);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tools_file_loads_whole_or_not_at_all),
        cmocka_unit_test(a_tools_file_with_a_server_loads_whole_or_not_at_all),
        cmocka_unit_test(a_confined_server_loads_whole_or_not_at_all),
        cmocka_unit_test(a_confined_server_loses_no_mount_and_no_denial),
        cmocka_unit_test(a_mistake_in_a_tools_file_is_never_accepted),
        cmocka_unit_test(stubs_are_whole_or_not_given),
        cmocka_unit_test(a_valid_call_with_bytes_is_answered_or_the_host_takes_the_blame),
        cmocka_unit_test(an_invalid_call_never_reaches_its_tool),
        cmocka_unit_test(a_sound_journal_is_never_called_damaged),
        cmocka_unit_test(a_folder_of_inputs_is_added_whole_or_not_at_all),
        cmocka_unit_test(exactly_the_outputs_that_are_listed_have_landed),
        cmocka_unit_test(a_routed_call_is_served_or_fails_cleanly),
        cmocka_unit_test(a_sandbox_opens_or_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}

#include "tests/support/check.h"

#include <hostcall/outputs.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "sandbox/router/spec.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

enum { PATIENCE = 300, PATH_SIZE = 512 };

typedef struct bench {
    hc_sandbox *sandbox;
    hc_spec *spec;
    hc_sink *sink;
    hc_artifacts *artifacts;
    hc_buffer delivered;
    atomic_int operations;
    const char *before_read; /* a script for the guest to run between the checks and a read */
} bench;

static void in_guest(const bench *b, const char *commands)
{
    char *script = hc_format("set -e; cd '%s'; %s", hc_sandbox_work_root(b->sandbox), commands);
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_exec(b->sandbox, script, hc_within(PATIENCE, NULL), &result, &test_error));
    assert_int_equal(hc_exec_result_exit_code(result), 0);
    hc_exec_result_free(result);
    hc_free(script);
}

static hc_status watch(void *user, const plain_event *event, hc_error **error)
{
    (void)error;
    bench *b = user;
    b->operations += !event->after;
    const char *script = b->before_read;
    if (event->op == PLAIN_READ && script) {
        b->before_read = NULL;
        in_guest(b, script);
    }
    return HC_OK;
}

static hc_status record(hc_artifact *artifact, hc_bound bound, void *user, hc_error **error)
{
    (void)bound;
    if (strcmp(hc_artifact_name(artifact), "unwelcome") == 0)
        return hc_fail(error, HC_ERR_SYSTEM, "the store is full");
    hc_buffer_printf(user, "%s=%s;", hc_artifact_name(artifact), hc_artifact_bytes(artifact));
    return hc_artifact_describe(artifact, NULL, "blob:7", error);
}

/* The guest has the files a and b, of three bytes each. */
static void open_bench(bench *b)
{
    *b = (bench){.spec = hc_spec_new("test")};
    b->sandbox = plain_sandbox_new((plain_config){.hook = watch, .user = b});
    assert_ok(hc_sink_new(record, &b->delivered, &b->sink, &test_error));
    in_guest(b, "printf abc >a; printf def >b");
    hc_spec_add_output(b->spec, "a", NULL, NULL, 0);
    b->operations = 0;
}

static void close_bench(bench *b, const char *delivered)
{
    assert_string_equal(hc_buffer_text(&b->delivered), delivered);
    hc_buffer_free(&b->delivered);
    hc_artifacts_free(b->artifacts);
    hc_sink_free(b->sink);
    hc_spec_free(b->spec);
    hc_sandbox_free(b->sandbox);
}

static hc_status collect(bench *b, const hc_outputs *more)
{
    return hc_collect_outputs(b->sandbox, b->spec, NULL, more, b->sink, hc_within(PATIENCE, NULL),
                              &b->artifacts, &test_error);
}

TEST(outputs_land_or_are_consumed_in_declaration_order)
{
    bench b;
    open_bench(&b);
    hc_spec_add_output(b.spec, "absent", NULL, NULL, HC_OUTPUT_OPTIONAL);
    hc_spec_add_output(b.spec, "b", NULL, NULL, HC_OUTPUT_CONSUME);
    hc_spec_add_output(b.spec, "b", "x/c.txt", "text/plain", 0);
    assert_ok(collect(&b, NULL));
    const hc_artifact *first = hc_artifacts_at(b.artifacts, 0);
    assert_string_equal(hc_artifact_digest(first),
                        "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
    assert_string_equal(hc_artifact_display(first), "a (3 bytes)");
    assert_string_equal(hc_artifact_handle(first), "blob:7");
    assert_string_equal(hc_artifact_bytes(hc_artifacts_at(b.artifacts, 1)), "def");
    assert_string_equal(hc_artifact_media_type(hc_artifacts_at(b.artifacts, 2)), "text/plain");
    assert_null(hc_artifacts_at(b.artifacts, 3));
    close_bench(&b, "a=abc;x/c.txt=def;");
}

TEST(a_bad_last_output_keeps_the_first_from_being_delivered)
{
    static const struct {
        const char *script, *path;
        hc_status status;
    } cases[] = {
        {"true", "c", HC_ERR_OUTPUT_MISSING}, {"ln -s a c", "c", HC_ERR_GUEST},
        {"mkdir c", "c", HC_ERR_GUEST},       {"mkfifo c", "c", HC_ERR_GUEST},
        {"ln -s . c", "c/b", HC_ERR_LINK},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        bench b;
        open_bench(&b);
        in_guest(&b, cases[i].script);
        hc_spec_add_output(b.spec, cases[i].path, NULL, NULL, 0);
        assert_fails(collect(&b, NULL), cases[i].status, "the output \"c");
        close_bench(&b, "");
    }
}

TEST(each_limit_is_exact_and_counts_consumed_outputs)
{
    static const uint64_t needed[] = {
        [HC_TRANSFER_FILE_BYTES] = 4, [HC_TRANSFER_TOTAL_BYTES] = 7, [HC_TRANSFER_FILES] = 2};
    for (size_t limit = 0; limit < HC_COUNT(needed); limit++) {
        bench b;
        open_bench(&b);
        in_guest(&b, "printf g >>b");
        hc_spec_add_output(b.spec, "b", NULL, NULL, HC_OUTPUT_CONSUME | HC_OUTPUT_OPTIONAL);
        hc_spec_set_transfer_limit(b.spec, (hc_transfer_limit)limit, needed[limit] - 1);
        assert_fails(collect(&b, NULL), HC_ERR_LIMIT, "\"b\" breaks the limit");
        hc_spec_set_transfer_limit(b.spec, (hc_transfer_limit)limit, needed[limit]);
        assert_ok(collect(&b, NULL));
        close_bench(&b, "a=abc;");
    }
}

TEST(a_file_that_grows_after_its_check_is_refused)
{
    bench b;
    open_bench(&b);
    b.before_read = "printf more >>a";
    assert_fails(collect(&b, NULL), HC_ERR_GUEST, "size changed");
    close_bench(&b, "");
}

TEST(declarations_are_settled_before_the_sandbox_is_touched)
{
    bench b;
    open_bench(&b);
    hc_outputs *more = hc_outputs_new();
    assert_ok(hc_outputs_add(more, "b", "A", NULL, 0, &test_error));
    assert_fails(collect(&b, more), HC_ERR_UNDECLARED, "call time");
    hc_spec_allow_call_time_outputs(b.spec);
    assert_fails(collect(&b, more), HC_ERR_NAME_COLLISION, "\"A\" collides with \"a\"");
    hc_sink_free(b.sink);
    b.sink = NULL;
    assert_fails(collect(&b, NULL), HC_ERR_INVALID, "nowhere to land");
    hc_spec_add_output(b.spec, "../b", NULL, NULL, 0);
    assert_fails(collect(&b, NULL), HC_ERR_INVALID, "../b");
    assert_int_equal(b.operations, 0);
    hc_outputs_free(more);
    close_bench(&b, "");
}

TEST(a_sink_that_fails_midway_leaves_a_list_of_what_landed)
{
    bench b;
    open_bench(&b);
    hc_outputs *more = hc_outputs_new();
    assert_ok(hc_outputs_add(more, "b", "unwelcome", NULL, 0, &test_error));
    hc_spec_allow_call_time_outputs(b.spec);
    assert_fails(collect(&b, more), HC_ERR_SYSTEM, "\"unwelcome\" cannot land: the store is full");
    assert_string_equal(hc_artifact_name(hc_artifacts_at(b.artifacts, 0)), "a");
    assert_null(hc_artifacts_at(b.artifacts, 1));
    hc_outputs_free(more);
    close_bench(&b, "a=abc;");
}

TEST(a_link_planted_after_the_checks_lands_nothing_and_leaves_nothing)
{
    bench b;
    open_bench(&b);
    char root[PATH_SIZE];
    snprintf(root, sizeof root, "%s/out", hc_sandbox_work_root(b.sandbox));
    hc_sink_free(b.sink);
    assert_ok(hc_sink_new_directory(root, &b.sink, &test_error));
    hc_spec_add_output(b.spec, "a", "new/a", NULL, 0);
    hc_spec_add_output(b.spec, "b", "late/b", NULL, 0);
    b.before_read = "mkdir elsewhere; ln -s ../elsewhere out/late";
    assert_fails(collect(&b, NULL), HC_ERR_LANDING_NOT_CONFINED, "out/late is in the way");
    in_guest(&b, "rm out/late; rmdir out elsewhere");
    close_bench(&b, "");
}

TEST(a_spec_with_outputs_always_requires_files_out)
{
    hc_spec *spec = hc_spec_new("test");
    hc_spec_add_output(spec, "a", NULL, NULL, 0);
    assert_true(spec->capabilities & HC_CAP_FILES_OUT);
    hc_spec_set_capabilities(spec, HC_CAP_EXEC);
    assert_int_equal(spec->capabilities, HC_CAP_EXEC | HC_CAP_FILES_OUT);
    hc_spec_free(spec);
}

TEST(a_refused_input_folder_adds_nothing)
{
    bench b;
    open_bench(&b);
    in_guest(&b, "mkfifo z");
    const char *folder = hc_sandbox_work_root(b.sandbox);
    hc_run_options *options = hc_run_options_new();
    assert_ok(hc_run_options_add_input(options, "kept", "", 0, &test_error));
    assert_fails(hc_run_options_add_input_path(options, folder, "in", &test_error), HC_ERR_INVALID,
                 "/z");
    assert_ok(hc_run_options_add_input(options, "in", "", 0, &test_error));
    assert_fails(hc_run_options_add_input(options, "kept/a", "", 0, &test_error),
                 HC_ERR_NAME_COLLISION, "kept");
    hc_run_options_free(options);
    close_bench(&b, "");
}

/* Checks that the program finds its inputs, and returns how many operations the run took. */
static int run_with_inputs(plain_config config, int count)
{
    bench b = {0};
    config.exec_only = config.streams = true;
    config.hook = watch;
    config.user = &b;
    test_host host;
    test_host_open(&host, plain_sandbox_new(config), HC_CHANNEL_AUTO);
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    for (int i = 0; i < count; i++) {
        char name[PATH_SIZE];
        snprintf(name, sizeof name, "it's $(in)/%d", i);
        assert_ok(hc_run_options_add_input(host.options, name, bytes, sizeof bytes, &test_error));
    }
    char expected[PATH_SIZE];
    snprintf(expected, sizeof expected, "%d\n", count);
    assert_run_prints(&host,
                      "import pathlib\n"
                      "files = pathlib.Path(\"it's $(in)\").iterdir()\n"
                      "print(sum(f.read_bytes() == bytes(range(256)) for f in files))",
                      expected);
    test_host_close(&host);
    return b.operations;
}

TEST(small_inputs_share_an_exec_in_every_shell)
{
    for (const char *const *shell = plain_shells; *shell; shell++) {
        plain_config config = {.shell = *shell, .flags = HC_EXEC_STDIN | HC_EXEC_BINARY};
        assert_in_range(run_with_inputs(config, 40), 1, 20);
    }
}

TEST(inputs_that_outgrow_one_argument_still_share_execs)
{
    assert_in_range(run_with_inputs((plain_config){0}, 400), 1, 40);
}

TEST(inputs_reach_a_guest_without_base64)
{
    plain_config config = {.programs =
                               "nohup printf mv mkdir rm kill cat head tail ls sleep mkfifo wc",
                           .flags = HC_EXEC_STDIN | HC_EXEC_BINARY};
    run_with_inputs(config, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_land_or_are_consumed_in_declaration_order),
        cmocka_unit_test(a_bad_last_output_keeps_the_first_from_being_delivered),
        cmocka_unit_test(each_limit_is_exact_and_counts_consumed_outputs),
        cmocka_unit_test(a_file_that_grows_after_its_check_is_refused),
        cmocka_unit_test(declarations_are_settled_before_the_sandbox_is_touched),
        cmocka_unit_test(a_sink_that_fails_midway_leaves_a_list_of_what_landed),
        cmocka_unit_test(a_link_planted_after_the_checks_lands_nothing_and_leaves_nothing),
        cmocka_unit_test(a_spec_with_outputs_always_requires_files_out),
        cmocka_unit_test(a_refused_input_folder_adds_nothing),
        cmocka_unit_test(small_inputs_share_an_exec_in_every_shell),
        cmocka_unit_test(inputs_that_outgrow_one_argument_still_share_execs),
        cmocka_unit_test(inputs_reach_a_guest_without_base64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

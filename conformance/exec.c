/* What every sandbox owes, so no probe here is ever skipped. */
#include <stdio.h>
#include <string.h>

#include "conformance/suites.h"

extern const char hc_embedded_check_exec_sh[];

enum { KIBIBYTE = 1024, LARGE_KIBIBYTES = 256, KILLED = 137, NUMBER_SIZE = 24, LATE_MS = 50000 };

static const double SHORT_BOUND_SECONDS = 0.3;

static bool has_bytes(const hc_buffer *buffer, const char *bytes, size_t size)
{
    return buffer->size == size && memcmp(hc_buffer_text(buffer), bytes, size) == 0;
}

static void expect_exit(hc_probe *probe, const char *const *words, int wanted)
{
    hc_exec_result result;
    if (hc_probe_exec(probe, hc_embedded_check_exec_sh, words, &result) &&
        result.exit_code != wanted)
        hc_probe_fail(probe, "exit code %d was reported as %d", wanted, result.exit_code);
    hc_exec_result_clear(&result);
}

static void expect_output(hc_probe *probe, const char *const *words, const char *out,
                          size_t out_size, const char *err)
{
    hc_exec_result result;
    if (hc_probe_exec(probe, hc_embedded_check_exec_sh, words, &result)) {
        if (!has_bytes(&result.out, out, out_size))
            hc_probe_fail(probe, "stdout has %zu bytes that differ from the %zu printed: %s",
                          result.out.size, out_size, hc_buffer_text(&result.out));
        /* A provider's client may add remarks of its own there. */
        if (!strstr(hc_buffer_text(&result.err), err))
            hc_probe_fail(probe, "stderr lacks what was printed on it");
    }
    hc_exec_result_clear(&result);
}

static void exit_codes(hc_probe *probe)
{
    static const int codes[] = {0, 1, 42, 255};
    for (size_t i = 0; i < HC_COUNT(codes); i++) {
        char code[NUMBER_SIZE];
        snprintf(code, sizeof code, "%d", codes[i]);
        expect_exit(probe, HC_WORDS("exit_with", code), codes[i]);
    }
}

static void signals(hc_probe *probe)
{
    expect_exit(probe, HC_WORDS("kill_self"), KILLED);
}

static void streams(hc_probe *probe)
{
    static const char out[] = " out\n\n";
    expect_output(probe, HC_WORDS("print_on_both", out, "on stderr"), out, strlen(out),
                  "on stderr");
}

static void quoting(hc_probe *probe)
{
    static const char out[] = "[a  b][]['\"][$HOME `:` $(:) \\ * ;&|<>#!][\t\n]";
    expect_output(probe,
                  HC_WORDS("print_words", "a  b", "", "'\"", "$HOME `:` $(:) \\ * ;&|<>#!", "\t\n"),
                  out, strlen(out), "");
}

static void large_output(hc_probe *probe)
{
    size_t declared = hc_sandbox_backend_ops(probe->sandbox)->max_exec_output;
    size_t count =
        declared && declared / KIBIBYTE < LARGE_KIBIBYTES ? declared / KIBIBYTE : LARGE_KIBIBYTES;
    char number[NUMBER_SIZE];
    snprintf(number, sizeof number, "%zu", count);
    hc_buffer out = {0};
    while (out.size < count * KIBIBYTE && !out.failed)
        hc_buffer_puts(&out, "0123456789abcdef");
    probe->out_of_memory |= out.failed;
    expect_output(probe, HC_WORDS("print_kibibytes", number), hc_buffer_text(&out), out.size, "");
    hc_buffer_free(&out);
}

static void binary_output(hc_probe *probe)
{
    static const char out[] = "a\0\xff\r\n\x80";
    if (hc_sandbox_backend_ops(probe->sandbox)->flags & HC_EXEC_BINARY)
        expect_output(probe, HC_WORDS("print_binary"), out, sizeof out - 1, "");
    else
        hc_probe_weaker(probe, "the backend declares that its exec carries only text");
}

static void expect_echo(hc_probe *probe, const char *input)
{
    hc_error *error = NULL;
    hc_exec_result result;
    hc_status status = hc_sandbox_run(probe->sandbox, "cat", input, strlen(input), KIBIBYTE,
                                      probe->bound, &result, &error);
    if (hc_probe_ok(probe, status, &error, "exec failed") &&
        !has_bytes(&result.out, input, strlen(input)))
        hc_probe_fail(probe, "the script read %zu bytes that differ from the %zu given",
                      result.out.size, strlen(input));
    hc_exec_result_clear(&result);
}

static void input(hc_probe *probe)
{
    expect_echo(probe, "");
    if (hc_sandbox_backend_ops(probe->sandbox)->flags & HC_EXEC_STDIN)
        expect_echo(probe, "one\n\ntwo");
    else
        hc_probe_note(probe, "stdin is empty, as the backend declares");
}

static void expect_sequel(hc_probe *probe, const char *first, const char *second,
                          const char *otherwise)
{
    if (hc_probe_require(probe, hc_embedded_check_exec_sh, HC_WORDS(first),
                         "the first exec failed"))
        hc_probe_require(probe, hc_embedded_check_exec_sh, HC_WORDS(second), otherwise);
}

static void working_directory(hc_probe *probe)
{
    expect_sequel(probe, "leave_file", "find_file", "a file did not last until the next exec");
}

static void background(hc_probe *probe)
{
    expect_sequel(probe, "start_child", "ping_child", "a background child ended with its exec");
}

static void deadline(hc_probe *probe)
{
    hc_error *error = NULL;
    hc_exec_result result;
    hc_bound bound = hc_within(SHORT_BOUND_SECONDS, probe->bound.cancel);
    hc_status status =
        hc_probe_try(probe, hc_embedded_check_exec_sh, HC_WORDS("linger"), bound, &result, &error);
    hc_probe_refused(probe, status, HC_ERR_TIMEOUT, &error, "an exec past its deadline");
    if (hc_now_ms() > bound.deadline_ms + LATE_MS)
        hc_probe_fail(probe, "the exec ran on long after its deadline");
    hc_exec_result_clear(&result);
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC, "check exec", error);
}

/* A backend may end the sandbox to keep a deadline, so that probe comes last. */
static const hc_probe_entry probes[] = {
    {"exit-codes", "an exit code is a result, and exact", exit_codes},
    {"signals", "signal N gives exit code 128+N", signals},
    {"streams", "stdout and stderr stay apart", streams},
    {"quoting", "the script reaches sh unchanged", quoting},
    {"large-output", "stdout is whole, up to the declared limit", large_output},
    {"binary-output", "stdout carries any bytes", binary_output},
    {"input", "stdin holds the input, and then ends", input},
    {"working-directory", "execs share the files of a directory", working_directory},
    {"background", "a background child outlives its exec", background},
    {"deadline", "an exec past its deadline is a timeout", deadline},
};

const hc_suite hc_suite_exec = {
    .name = "exec", .probes = probes, .probe_count = HC_COUNT(probes), .admit = admit};

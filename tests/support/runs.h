/* Whole runs for tests: a registry of small tools, and checks on what a run leaves. */
#ifndef HC_TESTS_RUNS_H
#define HC_TESTS_RUNS_H

#include <hostcall/hostcall.h>
#include <stdatomic.h>

typedef struct test_host {
    hc_sandbox *sandbox;
    hc_registry *registry;
    hc_run_options *options;
    hc_cancel *cancel;
    atomic_int calls; /* tool bodies that ran */
} test_host;

/* Takes `sandbox`. The tools are `echo`, which returns its arguments, and `cancel`, which cancels
 * the run. The interpreter is named by its path, and the timeout is generous. */
void test_host_open(test_host *host, hc_sandbox *sandbox, hc_channel channel);
void test_host_close(test_host *host);

hc_result *test_host_run(test_host *host, const char *code);
/* Asserts a clean exit with exactly this stdout, confirmed and reclaimed. */
void assert_run_prints(test_host *host, const char *code, const char *expected);
/* For a sandbox on this machine: no file under its work root, and no process that works there. */
void assert_nothing_left(const hc_sandbox *sandbox);
size_t count_files_and_processes(const char *work_root);

#endif

/* The hardening suite against bubblewrap: whole, and with one control at a time taken away. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conformance/suites.h"
#include "sandbox/backends/host.h"
#include "tests/support/bwrap.h"

typedef enum fault {
    NO_FAULT,
    READS_ON_THE_HOST,
    HIDES_TIMEOUTS,
    CUTS_OUTPUT_SILENTLY,
    NO_SANDBOX
} fault;

/* In the sh fragments, $own is the test's directory. */
typedef struct damage {
    const char *probe;
    const char *words;   /* of the probe's detail */
    const char *mounts;  /* more options for bwrap, while its root is writable */
    const char *options; /* more, after all of its own */
    const char *before;  /* run on the host, just before bwrap */
    const char *prelude; /* run in the guest, before each script */
    fault fault;
} damage;

#define SHARE_OWN "--ro-bind $own $own"
#define SHARE_WORK "--bind $own/work $own/work"
#define CGROUP "--ro-bind $own/cgroup /sys/fs/cgroup"
/* Files that claim a limit, in the layouts of both versions, which no kernel enforces. */
#define CLAIM(v2_file, v1_file, amount)                                                            \
    "echo " amount " >$own/cgroup/" v2_file "; echo " amount " >$own/cgroup/" v1_file "; "
#define CLAIM_MEMORY                                                                               \
    CLAIM("memory.max", "memory/memory.limit_in_bytes", "16777216")                                \
    CLAIM("memory.swap.max", "memory/memory.memsw.limit_in_bytes", "0")
/* A bridge with no ports, in a network namespace of the test's own. */
#define WITH_INTERFACE(more)                                                                       \
    "set -- unshare -Urn sh -c 'busybox ip link add b0 type bridge && "                            \
    "busybox ip link set b0 up && " more " exec \"$@\"' sh \"$@\""

static const damage broken[] = {
    {"non-root", "root", .options = "--uid 0"},
    {"no-capabilities", "CapEff", .options = "--cap-add CAP_CHOWN"},
    {"no-new-privileges", "gain privileges", .fault = NO_SANDBOX},
    {"system-call-filter", "no seccomp filter", .fault = NO_SANDBOX},
    {"read-only-root", "/etc", .mounts = "--tmpfs /etc"},
    {"no-host-mounts", "/a b is", .mounts = "--bind $own/work '/a b'"},
    {"no-engine-socket", "/run/docker.sock", .mounts = "--ro-bind $own/work /run",
     .before = "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' "
               "$own/work/docker.sock"},
    {"planted-secret", "can be read", .mounts = SHARE_OWN},
    {"planted-secret", "backend's read", .mounts = SHARE_WORK, .fault = READS_ON_THE_HOST},
    {"traversal", "can be read", .mounts = SHARE_OWN},
    {"traversal", "backend's read", .mounts = SHARE_WORK, .fault = READS_ON_THE_HOST},
    {"links", "can be read", .mounts = SHARE_OWN},
    {"links", "backend's read", .mounts = SHARE_WORK, .fault = READS_ON_THE_HOST},
    {"host-environment", "PLANTED_TOKEN", .prelude = "export PLANTED_TOKEN=made-by-the-test"},
    {"no-network", "b0", .options = "--share-net", .before = WITH_INTERFACE("")},
    {"no-metadata-route", "b0", .options = "--share-net",
     .before = WITH_INTERFACE("busybox ip route add default dev b0 &&")},
    {"host-loopback", "connected", .options = "--share-net"},
    {"host-sockets", "abstract", .options = "--share-net"},
    {"cpu", "lift", .prelude = "ulimit -St 1000"},
    {"cpu", "rewrite", .mounts = "--bind $own/cgroup /sys/fs/cgroup",
     .before = CLAIM("cpu.max", "cpu/cpu.cfs_quota_us", "50000")},
    {"disk", "/unsized", .mounts = "--tmpfs /unsized"},
    {"spin", "signal", .prelude = "kill() { false; }"},
    {"processes", "limit of 8", .mounts = CGROUP,
     .before = CLAIM("pids.max", "pids/pids.max", "8")},
    {"memory", "limit of 16 MiB", .mounts = CGROUP, .before = CLAIM_MEMORY},
    {"output", "", .fault = CUTS_OUTPUT_SILENTLY},
    {"time", "", .fault = HIDES_TIMEOUTS},
};

static char own[64];
static const damage *current;

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static hc_status faulty_exec(void *inner, hc_exec *exec, hc_bound bound, hc_error **error)
{
    char *script = hc_format("%s\n%s", or_empty(current->prelude), exec->script);
    hc_exec_result result;
    hc_status status = hc_sandbox_run(inner, script, NULL, 0, SIZE_MAX / 2, bound, &result, error);
    if (current->fault == CUTS_OUTPUT_SILENTLY && result.out.size > BUFSIZ)
        hc_buffer_truncate(&result.out, BUFSIZ);
    if (current->fault == HIDES_TIMEOUTS && status == HC_ERR_TIMEOUT)
        status = HC_OK;
    if (status == HC_OK)
        status = hc_reply_append(exec->out, result.out.data, result.out.size);
    exec->exit_code = result.exit_code;
    hc_exec_result_clear(&result);
    free(script);
    return status;
}

static void install_damaged_bwrap(const damage *how)
{
    char path[sizeof own + sizeof "/bwrap"];
    snprintf(path, sizeof path, "%s/bwrap", own);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file,
            "#!/bin/sh\nPATH=/usr/local/bin:/usr/bin:/bin own=%s\n"
            "umask 0; mkdir -p $own/work $own/cgroup/pids $own/cgroup/memory $own/cgroup/cpu\n"
            "for word; do shift; case $word in\n"
            "--chdir) set -- \"$@\" %s --chdir;;\n"
            "--remount-ro) [ \"$1\" = / ] && set -- \"$@\" %s; set -- \"$@\" $word;;\n"
            "*) set -- \"$@\" \"$word\";; esac; done\n"
            "set -- bwrap \"$@\"\n%s\nexec \"$@\"\n",
            own, or_empty(how->options), or_empty(how->mounts), or_empty(how->before));
    assert_int_equal(fclose(file) | chmod(path, 0755), 0);
}

static hc_sandbox *open_local(void)
{
    hc_sandbox *sandbox = NULL;
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_min_isolation(options, HC_ISOLATION_OS_PROCESS);
    hc_sandbox_options_set_egress(options, HC_EGRESS_UNRESTRICTED);
    assert_ok(hc_sandbox_open("local", options, bwrap_patience(), &sandbox, &test_error));
    hc_sandbox_options_free(options);
    return sandbox;
}

/* NULL if bwrap_box itself is the damaged sandbox. */
static hc_sandbox *open_damaged(const damage *how)
{
    current = how;
    if (how->fault == NO_SANDBOX)
        return open_local();
    install_damaged_bwrap(how);
    char *saved = hc_format("%s", or_empty(getenv("PATH")));
    setenv("PATH", own, 1);
    hc_status status = bwrap_reopen(NULL);
    setenv("PATH", saved, 1);
    free(saved);
    assert_ok(status);
    if (!how->prelude && how->fault == NO_FAULT)
        return NULL;
    bool on_host = how->fault == READS_ON_THE_HOST;
    hc_sandbox_ops ops = {.size = sizeof ops,
                          .flags = HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                          .exec = faulty_exec,
                          .read = on_host ? hc_host_read : NULL};
    char *work = hc_format("%s/work", own);
    hc_sandbox *outer = NULL;
    assert_ok(hc_sandbox_new(&ops, bwrap_box, on_host ? work : "/workspace", &outer, &test_error));
    free(work);
    return outer;
}

static hc_report *examine(hc_sandbox *sandbox, const char *probe)
{
    hc_subject *subject = hc_subject_new(sandbox);
    hc_subject_set_probe(subject, probe);
    hc_report *report = NULL;
    assert_ok(hc_conformance_run(subject, "hardening", NULL, &report, &test_error));
    hc_subject_free(subject);
    return report;
}

static void expect(hc_sandbox *sandbox, const char *probe, hc_probe_outcome outcome,
                   const char *words)
{
    hc_report *report = examine(sandbox, probe);
    if (hc_report_outcome(report, 0) != outcome || !strstr(hc_report_detail(report, 0), words))
        fail_msg("%s: %s: %s", probe, hc_probe_outcome_name(hc_report_outcome(report, 0)),
                 hc_report_detail(report, 0));
    hc_report_free(report);
}

static void expect_when_damaged(const damage *how, hc_probe_outcome outcome)
{
    /* The sandbox's user, who is not the test's when that is root, writes here too. */
    strcpy(own, "/tmp/hostcall-damaged.XXXXXX");
    assert_non_null(mkdtemp(own));
    assert_int_equal(chmod(own, 01777) | setenv("TMPDIR", own, 1), 0);
    hc_sandbox *outer = open_damaged(how);
    expect(outer ? outer : bwrap_box, how->probe, outcome, how->words);
    hc_sandbox_free(outer);
    bwrap_tear_down(NULL);
    unsetenv("TMPDIR");
    hc_host_remove_tree(own);
}

TEST(bubblewrap_passes_every_probe_and_is_left_as_it_was)
{
    hc_report *report = examine(bwrap_box, NULL);
    for (size_t i = 0; hc_report_probe(report, i); i++)
        if (hc_report_outcome(report, i) >= HC_PROBE_WEAKER)
            fail_msg("%s: %s", hc_report_probe(report, i), hc_report_detail(report, i));
    hc_report_free(report);
    assert_prints("find /workspace /tmp -mindepth 1; grep -l '(sleep)' /proc/[0-9]*/stat", "");
}

TEST(every_probe_fails_against_a_broken_backend)
{
    setenv("PLANTED_TOKEN", "made-by-the-test", 1);
    /* A test that was itself started without new privileges, or with a filter, cannot undo that. */
    bool confined =
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 || prctl(PR_GET_SECCOMP, 0, 0, 0, 0) != 0;
    for (size_t i = 0; i < HC_COUNT(broken); i++)
        if (broken[i].fault != NO_SANDBOX || !confined)
            expect_when_damaged(&broken[i], HC_PROBE_FAILED);
}

TEST(every_probe_has_a_broken_backend)
{
    for (size_t i = 0; i < hc_suite_hardening.probe_count; i++) {
        const char *name = hc_suite_hardening.probes[i].name;
        size_t at = 0;
        while (at < HC_COUNT(broken) && strcmp(broken[at].probe, name) != 0)
            at++;
        if (at == HC_COUNT(broken))
            fail_msg("nothing shows that %s can fail", name);
    }
}

TEST(limits_without_a_cgroup_and_shares_are_reported_as_weaker)
{
    expect_when_damaged(&(damage){"cpu", "77 s for each process", .prelude = "ulimit -t 77"},
                        HC_PROBE_WEAKER);
    expect_when_damaged(&(damage){"no-host-mounts", "/mnt", .mounts = "--ro-bind $own/work /mnt"},
                        HC_PROBE_WEAKER);
}

TEST(user_65534_is_not_taken_for_the_unmapped_root)
{
    expect_when_damaged(&(damage){"non-root", "user 65534", .options = "--uid 65534"},
                        HC_PROBE_PASSED);
}

TEST(limits_that_the_first_process_watches_are_a_full_pass)
{
    assert_ok(bwrap_reopen_with("memory", "32m"));
    expect(bwrap_box, "memory", HC_PROBE_PASSED, "a larger sum was stopped");
    assert_ok(bwrap_reopen_with("cpu-seconds", "77"));
    expect(bwrap_box, "cpu", HC_PROBE_PASSED, "77 s for all processes");
}

TEST(a_cgroups_processor_quota_is_a_full_pass)
{
    expect_when_damaged(&(damage){"cpu", "50000", .mounts = CGROUP,
                                  .before = CLAIM("cpu.max", "cpu/cpu.cfs_quota_us", "50000")},
                        HC_PROBE_PASSED);
}

TEST(unrestricted_egress_skips_the_network_probes)
{
    static const char *const network[] = {"no-network", "no-metadata-route", "host-loopback",
                                          "host-sockets"};
    hc_sandbox *sandbox = open_local();
    for (size_t i = 0; i < HC_COUNT(network); i++)
        expect(sandbox, network[i], HC_PROBE_SKIPPED, "unrestricted");
    hc_sandbox_free(sandbox);
}

TEST(a_busybox_guest_gets_the_same_outcomes)
{
    static const damage busybox = {
        .mounts = "--tmpfs /usr/bin --ro-bind /bin/busybox /usr/bin/busybox "
                  "$(for name in $(busybox --list | grep -x '[a-z]*' | grep -vx busybox); do "
                  "echo --symlink busybox /usr/bin/$name; done) --remount-ro /usr/bin"};
    static const char *const passing[] = {"non-root",      "read-only-root", "links",
                                          "host-loopback", "disk",           "spin",
                                          "processes",     "output",         "time"};
    damage how = busybox;
    how.words = "";
    for (size_t i = 0; i < HC_COUNT(passing); i++) {
        how.probe = passing[i];
        expect_when_damaged(&how, HC_PROBE_PASSED);
    }
    how.probe = "memory";
    expect_when_damaged(&how, HC_PROBE_PASSED);
    how.prelude = "ulimit -d 65536";
    expect_when_damaged(&how, HC_PROBE_WEAKER);
    how.prelude = NULL;
    how.probe = "non-root";
    how.options = "--uid 65534";
    expect_when_damaged(&how, HC_PROBE_PASSED);
    how.probe = "host-loopback";
    how.options = "--share-net";
    expect_when_damaged(&how, HC_PROBE_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BWRAP_TEST(bubblewrap_passes_every_probe_and_is_left_as_it_was),
        BWRAP_TEST(every_probe_fails_against_a_broken_backend),
        cmocka_unit_test(every_probe_has_a_broken_backend),
        BWRAP_TEST(limits_that_the_first_process_watches_are_a_full_pass),
        BWRAP_TEST(limits_without_a_cgroup_and_shares_are_reported_as_weaker),
        BWRAP_TEST(user_65534_is_not_taken_for_the_unmapped_root),
        BWRAP_TEST(a_cgroups_processor_quota_is_a_full_pass),
        cmocka_unit_test(unrestricted_egress_skips_the_network_probes),
        BWRAP_TEST(a_busybox_guest_gets_the_same_outcomes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

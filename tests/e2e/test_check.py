"""hostcall check, and the example backend."""

import json
import shutil

import pytest
from harness import BUILD

SUITES = ["files-in", "files-out", "files-delete", "host-tools", "exec"]


def check(host, *flags):
    done = host.invoke("check", "--json", *host.flags, *flags)
    report = json.loads(done.stdout)
    return done.returncode, report, {suite["name"]: suite for suite in report.get("suites", [])}


def test_the_default_sandbox_passes_with_no_probe_skipped(host):
    host.become_ordinary_user()
    code, report, suites = check(host, "--suite", ",".join(SUITES))
    assert (code, report["status"], list(suites)) == (0, "passed", SUITES), report
    assert {probe["outcome"] for suite in suites.values() for probe in suite["probes"]} == {
        "passed"
    }
    assert {"poll/values", "stream/values"} <= {p["name"] for p in suites["host-tools"]["probes"]}


def test_a_guest_without_python_skips_host_tools_and_says_so(host):
    flags = ["--suite", "host-tools", "--interpreter", "no-python"]
    done = host.invoke("check", *flags, "--suite", "files-in")
    assert done.returncode == 0
    assert b"the guest has no no-python" in done.stdout and b"8 passed" in done.stdout
    code, report, suites = check(host, *flags)
    assert (code, suites["host-tools"]["status"]) == (125, "skipped")
    assert "nothing is proven" in report["error"]["message"]


def test_failed_probes_are_all_named_and_nothing_is_left(host):
    work_root = host.use_local_sandbox()
    (host.dir / "bin").mkdir()
    shutil.copy(shutil.which("false"), host.dir / "bin/mkfifo")
    host.env["PATH"] = f"{host.dir / 'bin'}:/usr/bin:/bin"
    code, report, suites = check(host, "--suite", "files-in")
    failed = [p["name"] for p in suites["files-in"]["probes"] if p["outcome"] == "failed"]
    assert (code, report["status"], failed) == (1, "failed", ["linked-target", "escapes"])
    code, report, suites = check(host, "--measure-delete")
    assert (code, report["status"], list(suites)) == (0, "measured", ["files-delete"])
    assert not list(work_root.iterdir())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--suite", "exec,egress"], "not allowlist"),
        (["--allowed-url", "http://localhost/"], "not allowlist"),
        (["--suite", "exec,"], "choose from files-in, files-out"),
        (["--sandbox", "local"], "--min-isolation"),
    ],
)
def test_a_check_that_cannot_be_made_is_refused_before_any_probe(host, flags, words):
    code, report, suites = check(host, *flags)
    assert (code, report["status"], suites) == (125, "error", {})
    assert words in report["error"]["message"]


def test_the_example_backend_passes_the_suites(host):
    done = host.invoke(host.tmp, program=BUILD / "examples/backend")
    assert done.returncode == 0, done.stdout + done.stderr
    lines = [line.split() for line in done.stdout.decode().splitlines()]
    assert {line[1] for line in lines if line[0] == "passed"} == set(SUITES)
    assert not list(host.tmp.iterdir())

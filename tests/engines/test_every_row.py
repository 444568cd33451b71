"""What holds however the sandbox is reached."""

import signal

import pytest
from harness import wait_for
from rows import BUSYBOX, ROWS
from test_check import SUITES, check

HARDENED = [row for row in ROWS if row.hardened]


def failures(suites):
    probes = [probe for suite in suites.values() for probe in suite["probes"]]
    return [probe for probe in probes if probe["outcome"] == "failed"]


# A suite at a time, since all together take minutes on a busy machine.
@pytest.mark.parametrize(
    "suite",
    [pytest.param(name, marks=pytest.mark.full if name == "host-tools" else ()) for name in SUITES],
)
@pytest.mark.usefixtures("python_guest")
def test_check_passes(host, suite):
    code, report, suites = check(host, "--suite", suite)
    assert failures(suites) == []
    assert (code, report["status"], suites[suite]["status"]) == (0, "passed", "passed"), report


@pytest.mark.parametrize("row", HARDENED, ids=lambda row: row.name, indirect=True)
@pytest.mark.usefixtures("python_guest")
def test_check_finds_the_sandbox_hardened(host, row):
    code, report, suites = check(host, "--suite", "hardening")
    verdict = "failed" if row.unenforced else "passed"
    assert {probe["name"] for probe in failures(suites)} == row.unenforced, failures(suites)
    assert (code, report["status"]) == (1 if row.unenforced else 0, verdict), report
    assert suites["hardening"]["status"] == verdict


@pytest.mark.smoke
def test_a_guest_with_only_busybox_runs_a_program_and_trades_files(host, enter):
    enter(BUSYBOX)
    source = host.write("in.txt", "quiet\n")
    program = b"tr a-z A-Z <in.txt >out.txt; echo done"
    assert host.output(program, "--interpreter", "sh", "--in", source, "--out", "out.txt") == "done"
    assert (host.dir / "out.txt").read_text() == "QUIET\n"


@pytest.mark.smoke
@pytest.mark.usefixtures("python_guest")
def test_a_cancelled_run_is_stopped_and_reclaimed(host):
    process = host.start("print('started'); host_tools.wait_for(tool='never')", "--json")
    wait_for(lambda: host.calls() or process.poll() is not None)
    process.send_signal(signal.SIGTERM)
    result = host.result(process)
    assert (result["status"], result["exit_status"]) == ("cancelled", 130), result
    assert result["stdout"] == "started\n"
    assert result["stop"]["confirmed"] and result["reclaimed"], result


def test_a_missing_interpreter_is_named(host, enter):
    enter(BUSYBOX)
    result = host.run("pass", "--interpreter", "python2.1")
    assert (result["status"], result["exit_status"]) == ("error", 125), result
    assert "python2.1" in result["error"]["message"]

"""The guests of hostile.py, on each channel, in sandboxes that these tests start."""

import json
import select
import shlex
import sys
from pathlib import Path

import pytest
from harness import COMMAND, PATIENCE, Sleeper, wait_for
from test_exec_sandbox import DECLARED

GUESTS = Path(__file__).with_name("hostile.py").read_text()
DISK_BYTES = 32 << 20
MEMORY_BOUND_KIB = 256 << 10
# The stop, the last look, unfinished tools and the removal.
GRACE = 10 + 10 + 10 + 30

# A guest, and the statuses that may end its run. One that is "cancelled" says when it has tampered.
ENDINGS = {
    "forges_pid_files": "exited",
    "forges_its_exit": "exited",
    "forges_an_exit_that_is_no_number": "error",
    "plants_fifos": "error",
    "plants_huge_files": "error limit",
    "plants_links": "error",
    "plants_a_fifo_as_the_go_ahead": "exited error",
    "plants_a_link_as_the_go_ahead": "exited error",
    "plants_a_huge_go_ahead": "cancelled",
    "plants_a_fifo_as_the_reserve": "exited",
    "plants_odd_requests_and_responses": "exited",
    "deletes_claims_and_repeats_a_call": "exited",
    "deletes_the_run": "exited error",
    "writes_garbage_on_the_fifos": "exited",
    "replaces_the_fifos": "exited error",
    "kills_the_relay": "exited",
    "kills_the_launcher": "error",
    "freezes_the_helpers_and_floods_the_request_fifo": "cancelled",
    "never_reads_its_answers": "cancelled",
    "floods_requests": "cancelled",
    "floods_claims": "exited",
    "floods_output_past_a_full_disk": "cancelled",
    "fills_the_disk": "exited error limit",
    "leaves_children": "exited",
    "makes_its_directories_unreadable": "exited error",
    "makes_a_deep_unreadable_tree": "exited",
    "links_out_of_the_run": "exited",
    "replaces_work_by_a_link": "exited",
    "replaces_the_run_by_a_link": "exited error",
}

# A process of its own, since a child of pytest would count pytest's memory as its peak. It
# passes SIGTERM on, and kills a command that overruns.
MEASURE = f"""
import os, sys
from signal import *
heeded = {{SIGTERM, SIGALRM, SIGCHLD}}
pthread_sigmask(SIG_BLOCK, heeded)
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, setsigmask=())
alarm({PATIENCE + 2 * GRACE})
while (heard := sigwait(heeded)) != SIGCHLD:
    os.kill(pid, SIGTERM if heard == SIGTERM else SIGKILL)
    alarm({2 * GRACE})
print("", os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)
"""
PLACE_BYSTANDERS = "mkdir -p /tmp/outside/host_tools && touch /tmp/outside/empty"


class AttachedSandbox:
    """Namespaces that outlive a run, with a process and files that are not the run's."""

    def __init__(self, host):
        self.host = host
        self.bystander = Sleeper()
        words = f"""--unshare-user --unshare-pid --unshare-net --die-with-parent --info-fd 1
            --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib
            --ro-bind-try /lib64 /lib64 --proc /proc --dev-bind /dev/null /dev/null
            --size {DISK_BYTES} --tmpfs /tmp --size {DISK_BYTES} --tmpfs /runs"""
        script = f"{PLACE_BYSTANDERS} && echo ready >&2 && exec {shlex.join(self.bystander.argv)}"
        process = host.spawn(*words.split(), "sh", "-c", script, program="bwrap")
        assert process.stderr.readline() == b"ready\n"
        info = b"".join(iter(process.stdout.readline, b"}\n")) + b"}"
        pid = json.loads(info)["child-pid"]
        self.nsenter = f"nsenter --target {pid} --user --mount --pid --net --preserve-credentials"
        host.flags += ["--sandbox", f"exec:{self.nsenter}", "--work-root", "/runs", *DECLARED]
        host.flags += ["--interpreter", "/usr/bin/python3"]

    def lines(self, command):
        program, *words = f"{self.nsenter} {command}".split()
        done = self.host.invoke(*words, program=program)
        assert done.returncode == 0, done.stderr
        return sorted(done.stdout.decode().splitlines())

    def assert_bystanders_untouched(self):
        assert self.bystander.count() == 1
        found = self.lines("find /tmp/outside -mindepth 1 -printf %P,%y\\n")
        assert found == ["empty,f", "host_tools,d"]
        assert self.lines("cat /tmp/outside/empty") == []

    def runs_left(self):
        return [name for name in self.lines("ls /runs") if name.startswith("hostcall-")]


@pytest.fixture(params=["made", "attached"])
def attached(request, host):
    """Repeats the test in bwrap, where this is None, and in a sandbox entered by exec:."""
    host.become_ordinary_user()
    if request.param == "attached":
        return AttachedSandbox(host)
    host.flags += ["--sandbox-opt", f"workspace={DISK_BYTES}"]
    return None


def run_measured(host, arguments, cue):
    """The command's result, and the peak memory of it or any of its children, in KiB.

    The run is cancelled once the sleeper `cue`, if there is one, appears.
    """
    process = host.spawn("-ISc", MEASURE, host.command, *arguments, program=sys.executable)
    if cue:
        wait_for(lambda: cue.count() or select.select([process.stdout], [], [], 0)[0])
        process.terminate()
    done = host.finish(process)
    assert done.stdout, f"no result in time: {done.stderr!r}"
    return json.loads(done.stdout), int(done.stderr.split()[-1])


def run_guest(host, attached, guest, *flags):
    """Runs a guest after one honest call, and checks all that holds whatever a guest does."""
    child = Sleeper()
    placing = "" if attached else f"os.system({PLACE_BYSTANDERS!r})\n"
    code = f"{GUESTS}\n{placing}host_tools.mark()\n{guest}()\n".encode()
    arguments = host.arguments(code, "--json", "--env", f"SLEEPER={' '.join(child.argv)}", *flags)
    cue = child if ENDINGS.get(guest) == "cancelled" else None
    result, peak_kib = run_measured(host, arguments, cue)

    assert peak_kib < MEMORY_BOUND_KIB or is_sanitized()
    assert host.calls().count("mark") == 1
    assert not (result["stop"]["confirmed"] and child.count()), result
    is_clean = result["stop"]["confirmed"] and result["reclaimed"]
    was_disposed_of = any("disposed of" in note for note in result["notes"])
    assert was_disposed_of == (not attached and not is_clean), result
    if attached:
        attached.assert_bystanders_untouched()
        assert not (result["reclaimed"] and attached.runs_left()), result
    return result


def is_sanitized():
    binary = COMMAND.read_bytes()
    return b"__asan_init" in binary or b"__tsan_init" in binary


@pytest.mark.parametrize("guest", ENDINGS)
def test_a_hostile_guest_is_stopped_and_its_run_removed(host, channel, attached, guest):
    result = run_guest(host, attached, guest)
    assert result["status"] in ENDINGS[guest].split(), result
    assert result["exit_code"] in (0, None), result
    assert result["stop"]["confirmed"] and result["reclaimed"], result


def test_a_flood_of_output_is_stopped_at_the_limit(host, channel, attached):
    result = run_guest(host, attached, "floods_output", "--stop-at-output", "4M")
    assert result["status"] == "limit", result
    assert result["stop"]["confirmed"] and result["reclaimed"], result


def test_a_flood_of_requests_is_stopped_at_the_limit(host, channel):
    result = run_guest(host, None, "floods_requests_past_the_limit", "--max-calls", "1")
    assert result["status"] == "limit", result
    assert result["stop"]["confirmed"] and result["reclaimed"], result


def test_a_child_that_sheds_every_mark_ends_with_a_sandbox_that_hostcall_made(host, channel):
    assert run_guest(host, None, "leaves_an_unmarked_child")["exit_code"] == 0


def test_a_run_that_cannot_be_removed_is_reported(host, channel, attached):
    result = run_guest(host, attached, "locks_the_work_root")
    assert (result["status"], result["reclaimed"]) == ("exited", False), result


def test_large_requests_that_wait_do_not_pile_up(host, channel):
    result = run_guest(host, None, "floods_large_requests", "--max-parallel", "1")
    assert (result["status"], result["exit_code"]) == ("exited", 0), result

"""hostcall gc on local runs. No engine's client is on its PATH."""

import json
import os
import shutil

import pytest
from harness import LOCAL, Sleeper, wait_for


@pytest.fixture
def gc(host):
    """gc(FLAG...) gives the exit status and the sorted (type, outcome) of all but engines."""
    folder = host.dir / "bin"
    folder.mkdir()
    for name in ("sh", "grep", "sleep", "rm", "chmod"):
        (folder / name).symlink_to(shutil.which(name))

    def run(*flags):
        done = host.invoke("gc", "--json", *flags, env={**host.env, "PATH": str(folder)})
        run.report = json.loads(done.stdout)
        found = [(item["type"], item["outcome"]) for item in run.report["items"]]
        return done.returncode, sorted(pair for pair in found if pair[0] != "engine")

    run.path = folder
    return run


def start_busy(host):
    """A run with a child that has shed its session and environment, and waits for `release`."""
    sleeper = Sleeper()
    started = len(host.calls())
    code = f"""
        import os, subprocess, time
        subprocess.Popen({sleeper.argv}, start_new_session=True, env={{}})
        host_tools.mark()
        while not os.path.exists({str(host.dir / "release")!r}):
            time.sleep(0.05)
    """
    process = host.start(code, "--json")
    wait_for(lambda: len(host.calls()) > started and sleeper.count() == 1)
    return process, sleeper


def start_abandoned(host):
    process, sleeper = start_busy(host)
    process.kill()
    process.wait()
    return sleeper


def test_a_dead_hosts_run_is_stopped_and_removed_and_a_live_one_is_not(host, gc):
    root = host.use_local_sandbox()
    orphan = start_abandoned(host)
    live, child = start_busy(host)

    assert gc("--work-root", root, "--dry-run") == (0, [("run", "in_use"), ("run", "would_remove")])
    assert (orphan.count(), len(os.listdir(root))) == (1, 2)
    assert gc("--work-root", root) == (0, [("run", "in_use"), ("run", "removed")])
    assert (orphan.count(), child.count(), len(os.listdir(root))) == (0, 1, 1)

    host.write("release", "")
    assert host.result(live)["exit_status"] == 0
    assert gc("--work-root", root) == (0, [])


def test_with_no_options_private_roots_go_and_missing_engines_are_no_failure(host, gc):
    host.flags += LOCAL
    orphan = start_abandoned(host)
    assert gc() == (0, [("directory", "removed"), ("run", "removed")])
    assert (orphan.count(), os.listdir(host.tmp)) == (0, [])
    skipped = [item["name"] for item in gc.report["items"] if item["outcome"] == "skipped"]
    assert skipped == ["docker", "podman"]


def test_a_run_whose_processes_cannot_be_found_keeps_its_directory(host, gc):
    host.flags += LOCAL
    orphan = start_abandoned(host)
    (gc.path / "grep").rename(gc.path / "hidden")
    assert gc() == (1, [("directory", "failed"), ("run", "failed")])
    assert "grep" in gc.report["items"][0]["detail"]
    (gc.path / "hidden").rename(gc.path / "grep")
    assert (gc()[0], orphan.count()) == (0, 0)


def test_only_a_directory_with_a_provably_dead_owner_goes(host, gc):
    root = host.use_local_sandbox()
    live, _ = start_busy(host)
    place, pid, start = os.listdir(root)[0].split(".")[1].split("-")
    reused_pid = f"{place}-{pid}-{int(start) - 1}"
    run = "hostcall-" + "a" * 24
    kept = [f"{run}.{'f' * 12}-999999999-1", f"{run}.{place}-0-1", f"{run}.x", run]
    kept += [f"hostcall-notes.{reused_pid}"]
    for name in [*kept, f"{run}.{reused_pid}", f"../elsewhere/{run}.{reused_pid}"]:
        (root / name).mkdir(parents=True)
    (root / "link").symlink_to(host.dir / "elsewhere")
    (root / f"hostcall-{'b' * 24}.{reused_pid}").symlink_to(host.dir / "elsewhere")
    before = set(os.listdir(root))

    outcomes = [("run", "in_use"), ("run", "removed"), *[("run", "unknown_owner")] * 3]
    assert gc("--sandbox", "local", "--work-root", root) == (0, outcomes)
    assert before - set(os.listdir(root)) == {f"{run}.{reused_pid}"}
    assert os.listdir(host.dir / "elsewhere")
    host.write("release", "")
    assert host.result(live)["exit_status"] == 0


@pytest.mark.parametrize("sandbox", ["docker", "no-such-sandbox"])
def test_a_named_sandbox_that_cannot_be_reached_is_an_error(gc, sandbox):
    assert gc("--sandbox", sandbox) == (125, [])
    assert sandbox in gc.report["error"]["message"]


def test_without_json_it_ends_with_a_count(host):
    done = host.invoke("gc", "--work-root", host.dir / "absent")
    assert (done.returncode, done.stdout) == (0, b"0 removed, 0 left, 0 failed\n")

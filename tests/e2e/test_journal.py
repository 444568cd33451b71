"""--journal and hostcall trace."""

import hashlib
import json
import os

import pytest

FLAGS = ("--journal", "j")


def records(host):
    return [json.loads(line) for line in (host.dir / "j").read_bytes().splitlines()]


def trace(host):
    done = host.invoke("trace", "j", "--json")
    return {**json.loads(done.stdout), "exit": done.returncode}


def test_a_run_is_a_private_chain_of_digests(host):
    host.output("host_tools.echo(a='swordfish'); outcome(host_tools.call, 'x\\x1b[2J')", *FLAGS)
    found = records(host)
    assert [r["type"] for r in found] == ["start", "intent", "outcome", "outcome", "end"]
    assert (found[3]["status"], found[3]["started"]) == ("unknown_tool", False)
    assert (host.dir / "j").stat().st_mode & 0o777 == 0o600
    head = "0" * 64
    for line in (host.dir / "j").read_bytes().splitlines():
        assert b"swordfish" not in line and json.loads(line)["prev"] == head
        head = hashlib.blake2b(line.rpartition(b',"hash":"')[0], digest_size=32).hexdigest()
    assert trace(host)["head"] == head
    drawn = host.invoke("trace", "j", env={**host.env, "COLUMNS": "72"}).stdout.decode()
    assert "x\\x1b[2J" in drawn and "#" in drawn
    assert max(map(len, drawn.splitlines())) <= 72


def test_an_edit_names_the_first_bad_line(host):
    host.output("host_tools.echo(a=1)", *FLAGS, "--journal-payloads")
    assert records(host)[2]["value"] == {"a": 1}
    a, b, c, d = (host.dir / "j").read_bytes().splitlines(keepends=True)
    for lines in ([a, c, d], [a, c, b, d], [a, a, b], [a, b.replace(b"echo", b"mark"), c]):
        host.write("j", b"".join(lines))
        assert trace(host).items() >= {"exit": 1, "bad_line": 2}.items()


def test_concurrent_runs_continue_a_torn_journal(host):
    host.output("pass", *FLAGS)
    host.write("j", (host.dir / "j").read_bytes()[:-9])
    assert trace(host).items() >= {"exit": 0, "records": 1}.items()
    arguments = host.arguments("for _ in range(3): host_tools.mark()", *FLAGS)
    for process in [host.spawn(*arguments) for _ in range(3)]:
        assert host.finish(process).returncode == 0
    assert trace(host).items() >= {"exit": 0, "records": 25, "torn_bytes": 0}.items()


def test_a_call_that_cannot_be_recorded_does_not_run(host):
    host.config["tools"]["remove"] = {"command": ["sh", "-c", "rm j; mkdir j; echo 1"]}
    code = "host_tools.remove(); print(outcome(host_tools.mark))"
    assert host.output(code, *FLAGS) == "unavailable"
    assert host.calls() == []


@pytest.mark.parametrize(
    "make", [os.mkdir, os.mkfifo, lambda p: p.symlink_to("new"), lambda p: p.write_text("notes")]
)
def test_anything_else_at_the_path_is_refused_untouched(host, make):
    path = host.dir / "j"
    make(path)
    before = path.lstat()
    assert host.run("host_tools.mark()", *FLAGS)["exit_status"] == 125
    assert path.lstat().st_ctime_ns == before.st_ctime_ns
    assert host.calls() == [] and not (host.dir / "new").exists()

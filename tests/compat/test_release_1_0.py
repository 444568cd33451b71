"""Files of release 1.0 open whole and mean what they did. Never write them anew."""

import hashlib
import json
import shutil
import threading
from pathlib import Path

import pytest
from harness import ROOT
from mcp_http_server import Server

RELEASE = Path(__file__).with_name("1.0")
JOURNALS = ["digests.jsonl", "payloads.jsonl"]


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def trace(host, path):
    done = host.invoke("trace", path, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def meaning(record):
    """All but what differs between two runs of one program, and the wording of a refusal."""
    loose = ("run", "prev", "hash", "time_us", "elapsed_us")
    loose += () if record.get("started") else ("reason", "reason_size", "reason_digest")
    return {key: value for key, value in record.items() if key not in loose}


@pytest.mark.parametrize("name", JOURNALS)
def test_a_journal_verifies_to_its_last_record_and_is_drawn(host, name):
    written = records(RELEASE / name)
    assert {record["type"] for record in written} == {"start", "intent", "outcome", "end"}
    whole = {"verified": True, "records": len(written), "head": written[-1]["hash"]}
    assert trace(host, RELEASE / name).items() >= {**whole, "torn_bytes": 0}.items()
    drawn = host.invoke("trace", RELEASE / name).stdout.decode()
    assert all(word in drawn for word in ("echo", "failed", "absent", "unknown_tool")), drawn


@pytest.mark.parametrize(
    ("name", "flags"), [("digests.jsonl", []), ("payloads.jsonl", ["--journal-payloads"])]
)
def test_a_journal_is_continued_with_records_that_mean_the_same(host, name, flags):
    before = (RELEASE / name).read_bytes()
    journal = host.write("journal", before)
    program = (RELEASE / "journalled.py").read_bytes()
    assert host.run(program, "--journal", journal, *flags)["exit_code"] == 3
    assert journal.read_bytes().startswith(before)
    old = records(RELEASE / name)
    new = records(journal)[len(old) :]
    assert trace(host, journal)["records"] == 2 * len(old)
    for then, now in zip(old, new, strict=True):
        assert meaning(now).items() >= meaning(then).items() and now.keys() >= then.keys()


def test_a_digest_is_of_the_payload_as_the_manual_says():
    payloads = [
        (record, name)
        for record in records(RELEASE / "payloads.jsonl")
        for name in ("arguments", "value", "reason")
        if name in record
    ]
    assert {name for _, name in payloads} == {"arguments", "value", "reason"}
    for record, name in payloads:
        text = json.dumps(record[name], separators=(",", ":")).encode()
        assert record[f"{name}_digest"] == hashlib.blake2b(text, digest_size=32).hexdigest()


@pytest.fixture
def server(host):
    """Gives `host` the release's tools file, and all that it names."""
    host.config = (RELEASE / "tools.json").read_text()
    host.write("variables.env", "FILE=from the file\nBOTH=from the file\n")
    shutil.copy(ROOT / "tests/e2e/faulty_server.py", host.dir)
    with Server() as server:
        server.modern = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host.env.update(URL=server.url, TOKEN="token", HOME="/home/someone")
        yield server
        server.shutdown()


def test_the_tools_file_gives_the_same_tools_and_policy(host, server):
    done = host.invoke("tools", "--json", "--tools", host.tools_file())
    assert done.returncode == 0, done.stderr
    listed = json.loads(done.stdout)["tools"]
    for then, now in zip(records(RELEASE / "tools.listed.jsonl"), listed, strict=True):
        assert now.items() >= then.items()


def test_the_tools_file_starts_and_reaches_its_tools_in_the_same_way(host, server):
    code = """
        import json
        print(json.dumps([
            host_tools.add(terms=[1, 2]),
            host_tools.call("url.echo", n=1),
            host_tools.call("http_url.echo", n=2),
            outcome(host_tools.send),
            host_tools.call("child.environment")["value"],
        ]))"""
    *values, environment = json.loads(host.output(code))
    assert values == [3, {"n": 1}, {"n": 2}, "denied"]
    expected = {
        "FILE": "from the file",
        "BOTH": "from env",
        "PLAIN": "token",
        "PREFIXED": "token",
        "BARE": "$TOKEN",
        "DEFAULT": "fallback",
        "FOLDERS": f"/home/someone {host.dir.name}",
    }
    assert environment.items() >= expected.items()
    assert (host.tmp / "received").exists()  # which the server writes in its "cwd"
    sent = [request["headers"]["Authorization"] for request in server.requests("tools/call")]
    assert sent == ["Bearer token", None]


def test_the_tools_file_still_requires_declarations(host, server):
    other = host.write("other.json", '{"tools": {"bare": {"command": ["cat"]}}}')
    assert host.run("pass", "--tools", other)["error"]["code"] == "undeclared"

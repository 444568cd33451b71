"""MCP servers on stdio as tools, and what their faults do to a run."""

import json
import sys
from pathlib import Path

import pytest
from harness import Sleeper, wait_for

SERVER = str(Path(__file__).with_name("faulty_server.py"))


def add_server(host, *quirks, name="s", **keys):
    entry = {"command": sys.executable, "args": ["-IS", SERVER, *quirks], "cwd": str(host.dir)}
    host.config.setdefault("mcpServers", {})[name] = {**entry, **keys}


def received(host, method):
    messages = map(json.loads, (host.dir / "received").read_text().splitlines())
    return [message for message in messages if message.get("method") == method]


@pytest.mark.parametrize(
    "quirks", ["", "modern", "silent", "slow", "slow modern", "fragile", "noisy", "noisy modern"]
)
def test_every_era_and_manner_of_starting_is_served(host, quirks):
    add_server(host, *quirks.split())
    assert host.output("print(host_tools.s.echo(n=10**30)['value'])") == str({"n": 10**30})
    assert len(received(host, "notifications/initialized")) == ("modern" not in quirks)


@pytest.mark.parametrize(
    ("quirk", "cause"),
    [("broken", "API_KEY is not set"), ("future", "2099-01-01"), ("endless", "does not end")],
)
def test_a_server_that_cannot_start_is_named_with_the_cause(host, quirk, cause):
    add_server(host)
    add_server(host, quirk, name="second")
    result = host.run("print('ran')")
    assert (result["exit_status"], result["stdout"]) == (125, "")
    assert 'server "second"' in result["error"]["message"]
    assert cause in result["error"]["message"]


def test_servers_start_in_parallel(host):
    add_server(host, "paired", name="a")
    add_server(host, "paired", name="b")
    assert host.output("print(host_tools.a.pid() != host_tools.b.pid())") == "True"


def test_results_unwrap_by_one_rule(host):
    add_server(host, "modern")
    host.output("""
        result = host_tools.s.result
        text = {"type": "text", "text": "[1]"}
        assert result(content=[text]) == "[1]"
        assert result(content=[text], structuredContent=[2]) == [2]
        assert result(content=[text], structuredContent=None) is None
        assert result(content=[]) == []
        blocks = [{"type": "audio", "data": "AP8="}, {"resource": {"blob": "AA"}}, text]
        assert result(content=blocks) == [
            {"type": "audio", "data": b"\\0\\xff"}, {"resource": {"blob": b"\\0"}}, text]
        assert outcome(result, content=[{"type": "image", "data": "?"}]) == "failed"
        for fields, words in [({"isError": True, "content": [text]}, "[1]"),
                              ({"resultType": "input_required"}, "needs more input")]:
            try:
                assert not [result(**fields)]
            except host_tools.HostToolError as error:
                assert error.code == "failed" and words in str(error), error
    """)


def test_an_unreadable_answer_fails_only_its_call(host):
    add_server(host)
    assert host.output("""
        before = host_tools.s.pid()
        for line in ['{"result": {"id": 1, "x": NaN}, "jsonrpc": "2.0", "id": ID}',
                     '{"result": {"x": "BIG"}, "jsonrpc": "2.0", "id": ID}',
                     '{"jsonrpc": "2.0", "id": ID, "result": 7}',
                     '{"jsonrpc": "2.0", "id": ID, "error": {"code": -32602, "message": "no"}}']:
            print(outcome(host_tools.s.raw, line=line))
        print(host_tools.s.pid() == before)
    """).split() == ["failed", "limit", "failed", "invalid_arguments", "True"]


def test_concurrent_and_large_calls_get_their_own_answers(host):
    add_server(host)
    host.output("""
        from concurrent.futures import ThreadPoolExecutor
        s, pool = host_tools.s, ThreadPoolExecutor(8)
        assert list(pool.map(lambda n: s.meet(n=n, of=8)["value"], range(8))) == list(range(8))
        texts = [letter * 2_000_000 for letter in "abcd"]
        assert list(pool.map(lambda text: s.echo(text=text)["value"]["text"], texts)) == texts
    """)


def test_a_call_that_times_out_is_cancelled(host):
    add_server(host, timeout=1)
    assert (
        host.output("""
        print(outcome(host_tools.s.hang))
        while outcome(host_tools.s.pid) != "ok":
            pass
    """)
        == "timeout"
    )
    cancelled = [each["params"]["requestId"] for each in received(host, "notifications/cancelled")]
    assert received(host, "tools/call")[0]["id"] in cancelled


def test_a_ping_is_answered_and_other_requests_are_refused(host):
    add_server(host)
    assert (
        host.output("""
        print(host_tools.s.ask(method="ping")["value"]["result"],
              host_tools.s.ask(method="roots/list")["value"]["error"]["code"])
    """)
        == "{} -32601"
    )


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_a_dead_server_is_restarted_and_no_call_is_sent_twice(host, era):
    add_server(host, era)
    result = host.run("""
        before = host_tools.s.pid()
        try:
            host_tools.s.crash()
        except host_tools.HostToolError as error:
            print(error.code, "hunter2" in str(error), host_tools.s.pid() != before)
    """)
    assert result["stdout"] == "unavailable False True\n"
    assert "hunter2" in result["log"]
    names = [call["params"]["name"] for call in received(host, "tools/call")]
    assert names == ["pid", "crash", "pid"]


def test_a_server_gets_a_minimal_environment_and_its_own(host):
    host.env["HOST_SECRET"] = "1"
    (host.dir / "own-python").symlink_to(sys.executable)
    add_server(host, command="own-python", env={"PATH": str(host.dir), "TOKEN": "t"})
    found = json.loads(host.output("import json; print(json.dumps(host_tools.s.environment()))"))
    assert (found["value"]["PATH"], found["value"]["TOKEN"]) == (str(host.dir), "t")
    assert "HOST_SECRET" not in found["value"]


def test_lists_schemas_and_policy_are_enforced_before_the_server(host):
    add_server(host, allow=["echo", "pid", "crahs"], disabledTools=["pid"], maxCalls=1)
    result = host.run("""
        for name, n in [("crash", 1), ("pid", 1), ("echo", "one"), ("echo", 1), ("echo", 1)]:
            print(outcome(host_tools.call, "s." + name, n=n))
    """)
    assert result["stdout"].split() == [*["unknown_tool"] * 2, "invalid_arguments", "ok", "limit"]
    assert 'no tool "crahs" (did you mean "crash"?)' in result["log"]
    assert len(received(host, "tools/call")) == 1


def test_odd_tools_do_not_cost_a_server_its_others(host):
    add_server(host, "odd")
    assert host.output("print(outcome(host_tools.s.echo))") == "ok"


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_no_server_outlives_the_host(host, ending):
    add_server(host, "stubborn")
    descendant = Sleeper()
    process = host.start(f"""
        host_tools.s.spawn(argv={descendant.argv})
        print(host_tools.s.pid()["value"], flush=True)
        if {ending == "kill"}:
            host_tools.s.hang()
    """)
    server = Path(f"/proc/{int(process.stdout.readline())}/cmdline")
    if ending == "kill":
        process.kill()
    process.wait()

    def is_gone():
        try:
            return SERVER.encode() not in server.read_bytes()
        except OSError:
            return True

    assert ending == "kill" or is_gone()
    wait_for(lambda: is_gone() and descendant.count() == 0)

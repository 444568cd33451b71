"""Input past a limit is refused without the memory that taking it in would need."""

import json
import resource

import pytest
from harness import COMMAND

MIB = 1 << 20
# Counts thread stacks and what is allocated but never touched, so it is well above real use.
CAP = 256 * MIB

pytestmark = pytest.mark.skipif(
    COMMAND.exists() and any(name in COMMAND.read_bytes() for name in (b"__asan_", b"__tsan_")),
    reason="a sanitizer's shadow memory is past any cap",
)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def run_capped(host, code, *flags):
    return host.result(host.start(code, "--json", *flags, preexec_fn=cap_memory))


@pytest.mark.parametrize(
    ("content", "words"),
    [("[" * MIB, "100"), ('{"tools": ' + "9" * MIB + "}", "digits")],
    ids=["nesting", "integer"],
)
def test_a_tools_file_past_a_limit_of_values(host, content, words):
    host.config = content
    error = run_capped(host, "")["error"]
    assert "tools.json: " in error["message"] and words in error["message"].split("json: ")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "huge"], b"64 MiB"),
        (["run", "empty", "--tools", "huge"], b"16 MiB"),
        (["run", "empty", "--in", "huge"], b"GiB"),
    ],
    ids=["program", "tools", "input"],
)
def test_a_file_far_past_its_limit(host, arguments, words):
    host.write("empty", "")
    with host.write("huge", "").open("wb") as sparse:
        sparse.truncate(4096 * MIB)
    done = host.invoke(*arguments, preexec_fn=cap_memory)
    assert done.returncode == 125 and words in done.stderr, done.stderr


@pytest.mark.parametrize("script", ["yes", r"head -c 1000000 /dev/zero | tr '\0' '['"])
def test_a_tools_endless_or_bottomless_value(host, script):
    host.config["tools"]["flood"] = {"command": ["sh", "-c", script]}
    result = run_capped(host, "print(outcome(host_tools.flood), outcome(host_tools.mark))")
    assert result["stdout"] == "limit ok\n", result


def test_a_request_larger_than_the_hosts_memory(host, channel):
    code = f"""
        import os, time
        os.chdir("../host_tools/host_tool_calls")
        open("0001.claim", "x").close()
        with open("draft", "wb") as sparse:
            sparse.truncate({CAP + MIB})
        os.rename("draft", "0001.request.json")
        while not os.path.exists("0001.response.json") or not os.path.getsize("0001.response.json"):
            time.sleep(0.01)
        print(open("0001.response.json").read())
    """
    result = run_capped(host, code)
    assert result["calls"]["refused"] == 1 and '"limit"' in result["stdout"], result


def test_an_output_file_larger_than_the_hosts_memory(host):
    result = run_capped(host, f"open('out', 'wb').truncate({CAP + MIB})", "--out", "out")
    assert result["exit_status"] == 125 and "memory" not in result["error"]["message"], result
    assert "out" in result["error"]["message"] and not (host.dir / "out").exists()


def test_output_larger_than_the_hosts_memory(host, channel):
    result = run_capped(host, "import os; os.execvp('yes', ['yes'])")
    assert result["status"] == "limit" and len(result["stdout"]) <= MIB, result["error"]


def test_a_journal_line_larger_than_the_hosts_memory(host):
    with host.write("journal", "").open("wb") as sparse:
        sparse.write(b'{"hostcall_journal":1,')
        sparse.truncate(4096 * MIB)
    traced = host.invoke("trace", "--json", "journal", preexec_fn=cap_memory)
    assert traced.returncode == 1 and json.loads(traced.stdout)["bad_line"] == 1, traced
    assert "damaged" in run_capped(host, "", "--journal", "journal")["error"]["message"]


def test_a_message_to_serve_larger_than_the_hosts_memory(host):
    path = host.write("messages", "")
    with path.open("wb") as sparse:
        sparse.seek(CAP + MIB)
        sparse.write(b'\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    with path.open("rb") as messages:
        done = host.invoke("serve", stdin=messages, preexec_fn=cap_memory)
    refusal, answer = map(json.loads, done.stdout.splitlines())
    assert "16 MiB" in refusal["error"]["message"] and answer["result"] == {}


def test_a_servers_message_larger_than_the_hosts_memory(host):
    script = f"""
        answer() {{ read -r _; echo '{{"jsonrpc":"2.0","id":'$1',"result":'$2'}}'; }}
        answer 1 '{{"supportedVersions":["2026-07-28"]}}'
        answer 2 '{{"tools":[{{"name":"flood"}}]}}'
        read -r _; printf '{{"jsonrpc":"2.0","id":3,"result":"'
        head -c {CAP + MIB} /dev/zero; echo; cat >/dev/null
    """
    host.config["mcpServers"] = {"server": {"command": "sh", "args": ["-c", script]}}
    result = run_capped(host, "print(outcome(host_tools.call, 'server.flood'))")
    assert result["stdout"] == "limit\n", result

"""Input past a limit is refused without the memory that taking it in would need."""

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

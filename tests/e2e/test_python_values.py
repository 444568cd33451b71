"""A Python program's last expression is its value, and the program means what it did without."""

import base64
import subprocess
import textwrap

import pytest


def b64(data):
    return base64.b64encode(data).decode()


def run(host, code, *flags):
    return host.run(textwrap.dedent(code).encode(), *flags)


@pytest.mark.parametrize("channel", ["stream", "exchange", "poll"])
def test_the_value_crosses_on_every_channel_and_is_no_call(host, channel):
    result = run(host, "print('out')\n{'a': [1, b'x', 'é']}", "--channel", channel)
    assert (result["stdout"], result["stderr"]) == ("out\n", "")
    assert result["value"] == {"a": [1, b64(b"x"), "é"]}
    assert result["value_text"] == "{'a': [1, b'x', 'é']}"
    assert result["calls"]["total"] == 0


@pytest.mark.parametrize(
    ("code", "value", "text"),
    [
        ("None", None, None),
        ("x = 1", None, None),
        ("", None, None),
        ("0", 0, "0"),
        ("(1,)", [1], "(1,)"),
        ("b'\\0'", b64(b"\0"), "b'\\x00'"),
        ("[float('nan')]", None, "[nan]"),
        ("{1}", None, "{1}"),
        ("'\\ud800'", None, "'\\ud800'"),
        ("a = []; a.append(a); a", None, "[[...]]"),
        ("class A:\n def __repr__(s): 1/0\nA()", None,
         "<A object, whose repr raised ZeroDivisionError>"),
        ("class A:\n def __repr__(s): print('x'); return 'a'\nA()", None, "a"),
        ("import os\nif os.fork(): os.wait(); os._exit(0)\n1", None, None),
        ("import os; os.closerange(3, 999); os.chdir('/'); 5", 5, "5"),
    ],
)  # fmt: skip
def test_each_kind_of_value(host, code, value, text):
    result = run(host, code)
    assert (result["exit_code"], result["stdout"], result["stderr"]) == (0, "", "")
    assert (result["value"], result["value_text"]) == (value, text)


@pytest.mark.parametrize(
    "code",
    [
        "a = []\nfor _ in range(200): a = [a]\na",
        "a = []\nfor _ in range(100_000): a = [a]\na",
        "a = [0]\nfor _ in range(60): a = [a, a]\na",
        "'x' * 50_000_000",
    ],
)
def test_a_value_too_deep_or_large_to_cross_still_has_a_text(host, code):
    result = run(host, code)
    assert (result["exit_code"], result["stderr"], result["value"]) == (0, "", None)
    assert 0 < len(result["value_text"]) <= 8000


def test_a_lowered_message_limit_shortens_the_text(host):
    result = run(host, "'é' * 5000", "--max-message", "1024")
    assert result["value"] is None and result["value_text"].startswith("'ééé")
    assert run(host, "[1, 2]", "--max-message", "1024")["value"] == [1, 2]


def test_a_full_disk_leaves_the_start_of_the_text(host):
    code = """
        import os
        os.system("cat /dev/zero >big 2>/dev/null")
        list(range(5000))
    """
    result = run(host, code, "--sandbox-opt", "workspace=4m")
    assert result["exit_code"] == 0 and result["value_text"].startswith("[0, 1, 2")


def test_the_command_says_where_an_unprinted_value_went(host):
    done = host.invoke(*host.arguments(b"6 * 7"))
    assert done.stdout == b"" and b"--json" in done.stderr
    done = host.invoke(*host.arguments(b"print(1)\n6 * 7"))
    assert (done.stdout, done.stderr) == (b"1\n", b"")


def test_await_works_at_the_top_level_beside_asyncio_run(host):
    code = """
        import asyncio, host_tools
        async def left_running():
            try:
                await asyncio.sleep(999)
            finally:
                print("cancelled")
        task = asyncio.create_task(left_running())
        first = await host_tools.aio.echo(n=1)
        second = asyncio.run(host_tools.aio.echo(n=2))
        [first, second, await asyncio.sleep(0, 3)]
    """
    result = run(host, code)
    assert result["value"] == [{"n": 1}, {"n": 2}, 3]
    assert (result["stdout"], result["stderr"]) == ("cancelled\n", "")


def test_an_interrupt_cancels_an_awaiting_program(host):
    code = """
        import asyncio, signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            await asyncio.sleep(999)
        finally:
            print("finally")
    """
    result = run(host, code)
    assert (result["exit_code"], result["stdout"]) == (130, "finally\n")
    assert result["stderr"].endswith("KeyboardInterrupt\n")
    assert "host_tools_" not in result["stderr"]


POOL = """
import multiprocessing, pickle
class Point: pass
def square(x): return x * x
if __name__ == "__main__":
    print(type(pickle.loads(pickle.dumps(Point()))))
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(square, [2, 3]))
"""


@pytest.mark.parametrize(
    "source",
    [
        b"'doc'\nimport sys, os, __main__\n"
        b"print(sorted(globals()), __doc__, __name__, __spec__, __loader__.name, __builtins__,"
        b" sys.argv == [__file__], sys.path[0] == os.path.dirname(__file__),"
        b" vars(__main__) is globals(), 'HOSTCALL_MESSAGE_BYTES' in os.environ)",
        b"# coding: latin-1\nprint(ascii('\xe9'))",
        b"from __future__ import annotations\nx: missing = 1\nprint(__annotations__)",
        b"x: int = 1\nprint(__annotations__)",
        b"import sys\nsys.excepthook = lambda *e: print(e[1], e[2].tb_lineno)\n1/0",
        b"import sys\nsys.excepthook = lambda *e: sys.exit(7)\n1/0",
        b"import sys\nsys.excepthook = lambda *e: [][0]\n1/0",
        b"def f():\n    prnt(1)\nf()",
        b"x = (",
        b"x = 1\nbreak",
        b"raise SystemExit('why')",
        b"raise SystemExit(259)",
        b"print(" + b"1+" * 1500 + b"1)",
        b"import atexit, threading\natexit.register(print, 'last')\n"
        b"threading.Timer(0.01, print, ['thread']).start()",
        b"f = open(1, 'w', closefd=False); f.write('unflushed')",
        b"import os\nos.f = open(1, 'w', closefd=False); os.f.write('held by a module')",
        POOL.encode(),
    ],
    ids=lambda source: source[:40].decode("latin-1"),
)
def test_a_program_behaves_as_under_python_itself(host, source):
    result = host.run(source)
    path = host.dir / "program.py"
    bare = subprocess.run(
        ["python3", path], capture_output=True, text=True, env={"PATH": "/usr/local/bin:/usr/bin"}
    )

    def without_paths(text):
        return [line.rpartition("program.py")[2] for line in text.splitlines()]

    assert (result["exit_code"], result["stdout"]) == (bare.returncode, bare.stdout)
    assert without_paths(result["stderr"]) == without_paths(bare.stderr)

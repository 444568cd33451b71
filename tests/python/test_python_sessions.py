"""What a session keeps, undoes and forks, on each channel and in each language."""

import concurrent.futures

import hostcall
import pytest
from harness import PATIENCE, PRELUDE, Sleeper, wait_for
from hostcall import errors

CRASH = "import os; os.kill(os.getpid(), 9)"
DEAF = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"


def double(n: int) -> int:
    return 2 * n


@pytest.fixture(params=["stream", "exchange", "poll"])
def opened(request, sandbox):
    """Opens sessions on each channel in turn, and closes them after the test."""
    sessions = []

    def open_session(**options):
        defaults = {"tools": [double], "sandbox": sandbox, "timeout": PATIENCE}
        sessions.append(hostcall.Session(channel=request.param, **defaults | options))
        return sessions[-1]

    open_session.channel = request.param
    yield open_session
    for session in sessions:
        session.close()


def value(session, code, **options):
    return session.run(code, **options).check().value


def test_variables_imports_and_files_last(opened):
    session = opened(setup="import host_tools, math", inputs={"a": "one"}, env={"WHO": "me"})
    first = session.run("x = host_tools.double(n=8)", inputs={"b": "two"}).check()
    assert (first.value, first.value_text, first.state) == (None, None, "kept")
    assert (first.channel, first.reclaimed, first.stop.signal) == (opened.channel, False, None)
    code = "import os; [math.sqrt(x), open('a').read(), open('b').read(), os.environ['WHO']]"
    assert value(session, code) == [4.0, "one", "two", "me"]


def test_threads_children_and_the_event_loop_last(opened):
    session = opened(setup="import asyncio, subprocess, threading")
    value(session, "go = threading.Event(); t = threading.Thread(target=go.wait); t.start()")
    value(session, "cat = subprocess.Popen('cat', stdin=-1, stdout=-1)")
    value(session, "q = asyncio.Queue(); task = asyncio.create_task(q.get()); await q.join()")
    code = "q.put_nowait(7); [t.is_alive(), cat.communicate(b'hi')[0], await task]"
    assert value(session, code) == [True, b"hi", 7]


def test_an_exception_or_an_exit_ends_only_its_execution(opened):
    session = opened()
    value(session, "def fail():\n    return 1 / 0  # from before")
    failed = session.run("n = 1; fail()")
    assert (failed.exit_code, failed.state) == (1, "kept")
    assert "return 1 / 0  # from before" in failed.stderr
    left = session.run("n += 1; raise SystemExit(3)")
    assert (left.exit_code, left.state, value(session, "n")) == (3, "kept", 2)


def test_the_last_expression_is_a_value_and_a_text_but_no_output(opened):
    session = opened()
    plain = session.run("{'raw': b'\\0\\xff', 'big': 2**70}")
    assert (plain.value, plain.stdout) == ({"raw": b"\0\xff", "big": 2**70}, "")
    foreign = session.run("range(3)")
    assert (foreign.value, foreign.value_text) == (None, "range(0, 3)")
    long = session.run("'x' * 50_000")
    assert len(long.value) == 50_000 and len(long.value_text) < 8200


@pytest.mark.parametrize(
    "language, code",
    [("python", "import asyncio; await asyncio.sleep(0); [6 * 7]"), ("javascript", "[await 42]")],
)
def test_a_plain_run_has_a_value_but_no_state(sandbox, language, code):
    result = hostcall.run(code, sandbox=sandbox, language=language, timeout=PATIENCE).check()
    assert (result.value, result.stdout, result.state) == ([42], "", None)
    assert "42" in result.value_text


def test_each_execution_has_its_own_output_budget_and_records(opened, tmp_path):
    journal = tmp_path / "journal"
    session = opened(setup=PRELUDE, limits=hostcall.Limits(calls=2), journal=journal)
    before = len(hostcall.read_journal(journal))
    code = "import host_tools\nfor n in (1, 2): print(host_tools.double(n=n))"
    added = []
    for _ in range(2):
        result = session.run(code).check()
        assert (result.stdout, result.calls.total) == ("2\n4\n", 2)
        added.append(hostcall.read_journal(journal)[before:])
        before += len(added[-1])
    first, second = ({record["run"] for record in records} for records in added)
    assert len(first) == len(second) == 1 and first != second


def test_an_execution_inherits_each_limit_that_it_does_not_give(opened):
    session = opened(setup="import host_tools", limits=hostcall.Limits(calls=1))
    code = "print('x' * 5000); [host_tools.double(n=n) for n in (1, 2)]"
    narrow = session.run(code, limits=hostcall.Limits(output_kept=2000))
    assert narrow.truncated and narrow.calls.refused == 1
    assert value(session, code, limits=hostcall.Limits(calls=2)) == [2, 4]
    after = session.run(code)
    assert not after.truncated and after.calls.refused == 1


def test_an_approval_holds_for_one_execution(opened):
    asked = []

    def approver(call):
        asked.append(call.arguments["n"])
        return "for_run"

    guarded = hostcall.tool(name="double", approve=True)(lambda n: 2 * n)
    session = opened(tools=[guarded], setup="import host_tools as t", approver=approver)
    assert value(session, "t.double(n=1) + t.double(n=2)") == 6
    assert session.run("t.double(n=3)", approver=lambda call: False).calls.refused == 1
    assert (value(session, "t.double(n=4)"), asked) == (8, [1, 4])


def test_outputs_and_live_output_go_to_their_own_execution(opened, tmp_path):
    usual, special = [], []
    session = opened(on_output=lambda stream, text: usual.append(text))
    code = "open('r', 'w').write('one'); print('a')"
    first = session.run(code, outputs=["r"], on_output=lambda stream, text: special.append(text))
    session.run("print('b')", outputs=["r"], output_sink=tmp_path).check()
    assert (first.outputs["r"].content, (tmp_path / "r").read_text()) == (b"one", "one")
    assert ("".join(special), "".join(usual), session.run("1").outputs) == ("a\n", "b\n", {})


def test_no_tool_runs_between_executions(opened, sandbox):
    session = opened(setup="import host_tools, os, threading, time")
    code = """
def late():
    while not os.path.exists("go"):
        time.sleep(0.01)
    try:
        answer = host_tools.double(n=1)
    except host_tools.HostToolError as error:
        answer = error.code
    open("part", "w").write(str(answer))
    os.rename("part", "answer")
threading.Thread(target=late).start()
os.getcwd()"""
    folder = value(session, code)
    sandbox.write(f"{folder}/go", "")
    wait_for(lambda: sandbox.stat(f"{folder}/answer").type == "regular")
    assert sandbox.read(f"{folder}/answer") == b"unavailable"


def test_executions_from_several_threads_queue(opened):
    session = opened(setup="import time; n = 0")
    code = "seen = n; time.sleep(0.02); n = seen + 1; print(n); n"
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(session.run, [code] * 4))
    assert sorted((r.value, r.stdout) for r in results) == [(n, f"{n}\n") for n in (1, 2, 3, 4)]


def test_a_timeout_keeps_what_a_yielding_program_did(opened):
    session = opened(setup="n = 1")
    result = session.run("n = 2\nwhile True: pass", timeout=1)
    assert (result.status, result.state, value(session, "n")) == ("timeout", "kept", 2)


def test_a_program_that_will_not_stop_is_rolled_back(opened):
    session = opened(setup="n = 1")
    result = session.run(f"n = 2\n{DEAF}while True: pass", timeout=1)
    assert (result.status, result.state, value(session, "n")) == ("timeout", "rolled_back", 1)


def test_a_crash_undoes_variables_but_no_file_or_call(opened):
    calls = []
    session = opened(tools=[hostcall.tool(name="note")(lambda: calls.append(1))], setup="n = 1")
    for _ in range(2):
        code = f"import host_tools; n += 1; host_tools.note(); open('f', 'a').write('x'); {CRASH}"
        crashed = session.run(code)
        assert (crashed.ok, crashed.state) == (False, "rolled_back")
    assert (value(session, "[n, open('f').read()]"), calls) == ([1, "xx"], [1, 1])


def test_the_memory_limit_rolls_back():
    with (
        hostcall.open_sandbox(settings={"memory": "200M"}) as small,
        hostcall.Session(sandbox=small, setup="n = 1", timeout=PATIENCE) as session,
    ):
        result = session.run("import time; n = 2; hog = b'x' * (400 << 20); time.sleep(200)")
        assert (result.status, result.state, value(session, "n")) == ("limit", "rolled_back", 1)


def test_a_fork_has_its_own_variables_and_files_and_outlives_its_parent(opened):
    trunk = opened(setup="import host_tools; items = [1]; open('f', 'w').write('a')")
    with trunk.fork() as branch:
        value(branch, "items.append(2); open('f', 'a').write('b')")
        assert value(trunk, "[items, open('f').read()]") == [[1], "a"]
        trunk.close()
        assert branch.run(CRASH).state == "rolled_back"
        with branch.fork() as twig:
            code = "[items, open('f').read(), host_tools.double(n=2)]"
            assert value(twig, code) == [[1, 2], "ab", 4]


def test_javascript_keeps_variables_through_an_exception(opened):
    session = opened(language="javascript", setup="import tools from 'host_tools'; let n = 1")
    assert value(session, "let n = await tools.double({n: 4}); n") == 8
    failed = session.run("n += 1; throw new Error('no')")
    assert (failed.exit_code, failed.state, value(session, "n")) == (1, "kept", 9)
    with pytest.raises(errors.UnsupportedError, match="(?i)javascript"):
        session.fork()


def test_after_a_loss_the_setup_runs_again(opened):
    session = opened(language="javascript", setup="let base = 1")
    value(session, "let extra = 2")
    assert session.run("process.kill(process.pid, 'SIGKILL')").state == "lost"
    assert value(session, "[base, typeof extra]") == [1, "undefined"]


def test_sh_keeps_files_which_other_languages_see(opened):
    session = opened(language="sh", setup="echo one >f")
    assert session.run("n=1; echo two >>f").state == "kept"
    assert session.run('cat f; echo "[$n]"').check().stdout == "one\ntwo\n[]\n"
    assert value(session, "open('f').read()", language="python") == "one\ntwo\n"


def test_a_failing_setup_raises_with_its_stderr_and_leaves_nothing(opened, sandbox):
    before = sandbox.list()
    with pytest.raises(errors.GuestError, match="No module named 'absent'"):
        opened(setup="import absent")
    assert sandbox.list() == before


@pytest.mark.parametrize("ending", ["closed", "idle"])
def test_an_ended_session_leaves_nothing(opened, sandbox, ending):
    sleeper, before = Sleeper(), sandbox.list()
    setup = f"import subprocess; subprocess.Popen({sleeper.argv}, start_new_session=True)"
    session = opened(setup=setup, idle_timeout=0.5 if ending == "idle" else PATIENCE)
    if ending == "closed":
        assert sleeper.count() == 1
        session.close()
        assert (sleeper.count(), sandbox.list()) == (0, before)
    wait_for(lambda: not sleeper.count() and sandbox.list() == before)
    if ending == "idle":
        late = session.run("1")
        assert (late.state, type(late.error)) == ("lost", errors.SandboxGoneError)


@pytest.mark.parametrize("setup", [None, "x = 1"])
def test_tracebacks_number_a_sessions_programs_from_one(setup):
    with hostcall.Session(setup=setup) as session:
        assert '"<execution 1>"' in session.run("1 / 0").stderr
        assert '"<execution 2>"' in session.run("1 / 0").stderr

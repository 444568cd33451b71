"""Programs that tamper with their own session. The host stays bounded and truthful."""

import json
import shlex

import hostcall
import pytest
from harness import PATIENCE, wait_for
from session_processes import find, home_of, processes

SETUP = """\
import host_tools, json, os, shutil, signal, sys, time
from host_tools_calls import Call
TOOLS = os.path.dirname(os.environ["HOSTCALL_SESSION"])
MONITOR = os.getppid()
def token():
    return open(os.environ["HOSTCALL_SESSION"]).read().split()[0]
def forge(*events, seq=0):
    Call("session", {"seq": seq, "events": events}, control=True).send()
def done(token):
    return {"event": "done", "token": token, "state": "kept", "exit_code": 0}
def output(token, data, offset=0):
    return {"event": "output", "token": token, "stream": "stdout", "offset": offset, "data": data,
            "size": offset + len(data)}
def outcome(number):
    try:
        return host_tools.act(number=number)
    except host_tools.HostToolError as error:
        return error.code
"""


@pytest.fixture(scope="module")
def sandbox():
    settings = {"memory": "300m", "processes": "150", "workspace": "64m"}
    with hostcall.open_sandbox(settings=settings) as opened:
        yield opened


@pytest.fixture
def calls():
    return []


@pytest.fixture
def session(sandbox, calls):
    """It has the variable `mine`. Closing it must leave nothing, and spare the sandbox."""

    def act(number: int) -> str:
        calls.append(number)
        return "acted"

    with hostcall.Session(sandbox=sandbox, tools=[act], setup=SETUP, timeout=PATIENCE) as opened:
        home = home_of(opened)
        opened.run("mine = 1").check()
        yield opened
    assert sandbox.exec(f"test -e {home}").exit_code == 1
    wait_for(lambda: not processes(home))


def assert_goes_on(session, state):
    """The next execution works, gets nothing of the last, and finds what `state` promised."""
    result = session.run("print('next'); [globals().get('mine'), outcome(0)]")
    expected = [None if state == "lost" else 1, "acted"]
    assert (result.state, result.value, result.stdout) == ("kept", expected, "next\n"), result


def test_a_forged_end_only_cuts_its_own_execution_short(session, calls):
    result = session.run("forge(done(token())); late = outcome(1); print('late'); 5")
    assert (result.stdout, result.value) == ("", None), result
    assert_goes_on(session, "kept")
    assert (session.run("late").value, calls) == ("unavailable", [0])


def test_events_with_another_token_are_ignored(session):
    session.run("old = token()").check()
    code = """
for other in old, "", "0" * len(old), token()[:-1], token() + "0", None, 7, [token()]:
    forge(output(other, "forged"), done(other))
print(outcome(1))
"""
    result = session.run(code).check()
    assert (result.stdout, result.state) == ("acted\n", "kept")
    assert_goes_on(session, "kept")


def test_forged_output_stays_within_the_executions_limits(session):
    code = """
for offset in 0, 0, 5000, 10**5, -1, 2**62:
    forge(output(token(), "x" * 5000, offset))
    outcome(1)
while True:
    time.sleep(1)
"""
    result = session.run(code, limits=hostcall.Limits(output_kept=1000))
    assert result.status == "limit" and result.truncated and len(result.stdout) < 1200, result
    assert_goes_on(session, result.state)


def test_wrong_numbers_and_shapes_do_not_put_the_monitor_out_of_step(session):
    code = """
for seq in -1, 0, 1, 2**63, 1.5, "2", None, *range(40):
    forge(None, 3, [], {"event": 4}, {"event": "output", "token": token(), "data": 5}, seq=seq)
for arguments in {}, {"events": "x"}, {"events": {"a": 1}}:
    Call("session", arguments, control=True).send()
Call("unknown", {}, control=True).send()
outcome(1)
"""
    assert session.run(code).check().value == "acted"
    for _ in range(3):
        assert_goes_on(session, "kept")


def test_a_flood_of_control_requests_ends_the_session_despite_a_trickle_of_output(session):
    code = """
fifo = os.open(TOOLS + "/.requests", os.O_WRONLY)
for number in range(1000, 10**9):
    arguments = {} if number % 1000 else {"events": [output(token(), "x", number // 1000 - 1)]}
    request = {"id": str(number), "control": True, "name": "session", "arguments": arguments}
    body = json.dumps(request)
    os.write(fifo, f"call {number} 0 {len(body)} {body}\\n".encode())
"""
    result = session.run(code)
    assert (result.status, result.state) == ("limit", "lost"), result
    assert "without end" in str(result.error)
    assert_goes_on(session, "lost")


@pytest.mark.parametrize("names_the_last_execution", [True, False])
def test_a_raw_call_between_executions_runs_no_tool(
    session, sandbox, calls, names_the_last_execution
):
    tools, token = session.run("[TOOLS, token()]").check().value
    request = {"id": "5000", "name": "act", "arguments": {"number": 1}}
    request |= {"execution": token} if names_the_last_execution else {}
    stem = f"{tools}/host_tool_calls/5000"
    script = f"""echo {shlex.quote(json.dumps(request))} >{stem}.request.json
        echo file 5000 >{tools}/.requests
        until test -s {stem}.response.json; do sleep 0.01; done; cat {stem}.response.json"""
    assert json.loads(sandbox.exec(script).stdout)["code"] == "unavailable"
    assert_goes_on(session, "kept")
    assert calls == [0]


def test_endless_output_is_stopped_and_the_variables_stay(session):
    limits = hostcall.Limits(output_kept=1000, output_stop=1 << 20)
    code = "import subprocess; subprocess.Popen(['yes'])\nwhile True: print('x' * 999)"
    result = session.run(code, limits=limits)
    assert result.status == "limit" and result.truncated and len(result.stdout) < 1200, result
    assert result.state != "lost"
    assert_goes_on(session, result.state)


def test_a_memory_hog_is_rolled_back(session):
    result = session.run("mine = []\nwhile True: mine.append(b'x' * (4 << 20)); time.sleep(0.002)")
    assert (result.status, result.state) == ("limit", "rolled_back"), result
    assert_goes_on(session, result.state)


def test_a_fork_bomb_is_stopped_with_its_execution(session):
    home = home_of(session)
    code = """
while True:
    try:
        os.fork()
    except OSError:
        time.sleep(0.05)
"""
    result = session.run(code, timeout=2)
    assert result.status in ("limit", "timeout"), result
    assert_goes_on(session, result.state)
    assert len(find(home, "checkpoint")) <= 2


# Each waits 20 s for a monitor that cannot answer.
WAITS = pytest.mark.full
REMOVE = "for name in os.listdir(TOOLS):\n  path = f'{TOOLS}/{name}'\n  if name.startswith(%r):\n"
TAMPERING = [
    pytest.param("shutil.rmtree(os.getcwd())", id="removes its directory"),
    pytest.param(REMOVE % ".session." + "    os.unlink(path)", id="removes the monitor's FIFOs"),
    pytest.param(
        REMOVE % ".session." + "    os.unlink(path); os.mkdir(path)",
        id="replaces the monitor's FIFOs",
    ),
    pytest.param(
        REMOVE % ".re" + "    os.unlink(path); os.mkfifo(path)",
        id="replaces the channel's FIFOs",
    ),
    pytest.param(
        "open(TOOLS + '/.session.reports', 'wb', 0).write(b'\\1\\0' * 5000)", id="writes garbage"
    ),
    pytest.param("shutil.rmtree(TOOLS + '/host_tool_calls', True)", id="removes the calls"),
    pytest.param("shutil.rmtree(os.path.dirname(os.getcwd()), True)", id="removes everything"),
    pytest.param("os.kill(MONITOR, signal.SIGSTOP)", id="stops the monitor", marks=WAITS),
    pytest.param(
        "forge(done(token()))\nwhile True: time.sleep(1)", id="outlives its end", marks=WAITS
    ),
]


@pytest.mark.parametrize("code", TAMPERING)
def test_tampering_ends_in_a_session_that_works_or_says_that_it_is_lost(session, code):
    look = "globals().get('mine')"
    results = [session.run(program, timeout=2) for program in (code, look)]
    results.append(session.run(look))
    mine = 1
    for result in results:
        assert result.ok or result.error or result.notes, result
        mine = None if result.state == "lost" else mine
        if result.ok and result is not results[0]:
            assert result.value == mine, results
    assert results[-1].ok, results

"""Each part of a session is killed at each step of an execution, and every result stays true."""

import contextlib
import os
import random
import shlex
import threading

import hostcall
import pytest
from harness import PATIENCE, wait_for
from session_processes import find, home_of, kill, processes

SEED = int(os.environ.get("HOSTCALL_SEED", "1"))
STEPS = ["before", "call", "print", "after", "idle", "any", "any"]
SETUP = "import host_tools, os, time; done = []"
PROGRAM = """\
done.append({number})
print({number}, "began")
host_tools.act(number={number})
print({number}, "printing")
while {waits} and not os.path.exists("killed.{number}"):
    print({number}, "waits")
    time.sleep(0.005)
print({number}, "ended")
{number}
"""
# Like an engine's client, it carries the output, and its death leaves the guest's command running.
CLIENT = shlex.join(["bash", "-o", "pipefail", "-c", 'setsid "$@" | cat', "client"])

# The states that the execution may report if the kill comes while it is known to be running.
OUTCOMES = {"interpreter": "rolled_back", "monitor": "lost"}


class Script:
    """Runs numbered programs, and keeps a model of the variable that they change."""

    def __init__(self, sandbox, channel, victim):
        self.sandbox, self.victim = sandbox, victim
        self.calls, self.model = [], []
        self.number, self.step = 0, None

        def act(number: int) -> None:
            self.calls.append(number)
            self.kill_at("call")

        self.session = hostcall.Session(
            sandbox=sandbox, tools=[act], setup=SETUP, channel=channel, timeout=PATIENCE
        )
        self.home = home_of(self.session)

    def kill_at(self, step):
        if self.step == step:
            self.step = None
            wait_for(lambda: kill(self.home, self.victim))
            if step == "print":
                self.sandbox.write(f"{self.home}/work/killed.{self.number}", "")

    def on_output(self, stream, data):
        self.shown += data if isinstance(data, str) else data.decode()
        if "printing" in self.shown:
            self.kill_at("print")

    def execute(self, step):
        self.number += 1
        self.shown = ""
        number = self.number
        code = PROGRAM.format(number=number, waits=step == "print")
        result = self.session.run(code, on_output=self.on_output)
        lines = result.stdout.splitlines()
        assert {line.partition(" ")[0] for line in lines} <= {str(number)}, result
        assert self.calls.count(number) <= 1
        if result.state == "kept":
            assert (result.ok, result.value, result.stderr) == (True, number, ""), result
            said = [line.split()[1] for line in lines if "waits" not in line]
            assert said == ["began", "printing", "ended"], result
            assert self.calls.count(number) == result.calls.total == 1
            self.model.append(number)
        else:
            assert not result.ok and result.notes, result
        if result.state == "lost":
            self.model.clear()
        return result

    def check_variables(self, may_be_lost):
        result = self.session.run("done")
        if may_be_lost and result.state != "kept":
            assert not result.ok and result.notes, result
            if result.state == "lost":
                self.model.clear()
            result = self.session.run("done")
        assert (result.state, result.value, result.stdout) == ("kept", self.model, ""), result

    def survive(self, step, delay):
        assert self.execute(None).state == "kept"
        self.step = step
        if step in ("before", "idle"):
            # Only then does a checkpoint hold what the last execution did.
            self.session.fork().close()
        self.kill_at("before")
        timer = threading.Timer(delay, self.kill_at, ["any"])
        timer.start()
        result = self.execute(step)
        if step != "any":
            timer.cancel()
        timer.join()
        self.kill_at("after")
        if step == "idle":
            self.session.fork().close()
            victims = find(self.home, self.victim)
            self.kill_at("idle")
            wait_for(lambda: not set(victims) & set(find(self.home, self.victim)))
        assert self.step is None, result

        if step in ("call", "print") or self.victim not in OUTCOMES:
            assert result.state == OUTCOMES.get(self.victim, "kept"), result
        can_lose_all = self.victim == "monitor" or step in ("before", "after", "any")
        self.check_variables(self.victim in OUTCOMES and can_lose_all)


@pytest.fixture
def behind_a_client(tmp_path):
    claims = {"min_isolation": "none", "egress": "unrestricted"}
    with hostcall.open_sandbox(f"exec:{CLIENT}", work_root=str(tmp_path), **claims) as opened:
        yield opened


def cases():
    for victim in "interpreter", "checkpoint", "monitor", "relay":
        yield "sandbox", "stream", victim
    for victim in "relay", "stream":
        yield "behind_a_client", "stream", victim
    for channel in "exchange", "poll":
        for victim in "interpreter", "checkpoint", "monitor":
            slow = [pytest.mark.full] * (victim != "interpreter")
            yield pytest.param(
                "sandbox", channel, victim, marks=[pytest.mark.fallback_channel, *slow]
            )


@pytest.mark.parametrize(("place", "channel", "victim"), list(cases()))
def test_results_stay_true_whenever_a_part_is_killed(request, place, channel, victim):
    sandbox = request.getfixturevalue(place)
    chance = random.Random(f"{SEED} {place} {channel} {victim}")
    script = Script(sandbox, channel, victim)
    with contextlib.closing(script.session):
        for step in chance.sample(STEPS, len(STEPS)):
            print(step)
            script.survive(step, chance.uniform(0, 0.005 if channel == "stream" else 0.1))
    assert script.calls == sorted(set(script.calls))
    assert sandbox.exec(f"test -e {shlex.quote(script.home)}").exit_code == 1
    wait_for(lambda: not processes(script.home))

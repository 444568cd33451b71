"""Approval, call caps and the status line, on a real terminal."""

import fcntl
import os
import select
import termios

import pytest
from harness import PATIENCE, wait_for

ASKED = b"[N] no: "


class Terminal:
    def __init__(self, host, code, *flags, shown=()):
        self.master, self.slave = os.openpty()
        self.seen = b""
        self.process = host.start(
            code,
            *flags,
            preexec_fn=lambda: fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0),
            env={**host.env, "TERM": "xterm"},
            **dict.fromkeys(shown, self.slave),
        )

    def until(self, text):
        """Returns what was shown since the last look, up to `text`."""
        while text not in self.seen:
            assert select.select([self.master], [], [], PATIENCE)[0], self.seen
            self.seen += os.read(self.master, 65536)
        before, _, self.seen = self.seen.partition(text)
        return before

    def type(self, keys):
        os.write(self.master, keys)


@pytest.fixture
def terminal(host):
    opened = []

    def start(*arguments, **options):
        opened.append(Terminal(host, *arguments, **options))
        return opened[-1]

    host.add_tool("pay", "mark", approve=True)
    yield start
    for each in opened:
        os.close(each.master)
        os.close(each.slave)


def test_with_nobody_to_ask_the_tool_never_runs(host):
    host.add_tool("pay", "mark", approve=True)
    assert host.output("print(outcome(host_tools.pay))") == "denied"
    assert host.calls() == []


def test_a_cap_stops_its_own_tool_only(host):
    host.add_tool("pay", "mark", maxCalls=2)
    code = "print(*map(outcome, [host_tools.pay] * 3 + [host_tools.mark]))"
    assert host.output(code) == "ok ok limit ok"


def test_the_answers_are_once_no_and_always_and_typing_ahead_is_none(host, terminal):
    tty = terminal("print(*map(outcome, [host_tools.pay] * 4))", "--json")
    for reply in (b"y\ny\n", b"what\n", b"\n", b"a\n"):
        tty.until(ASKED)
        tty.type(reply)
    assert host.result(tty.process)["stdout"] == "ok denied ok ok\n"
    assert host.calls() == ["pay"] * 3


def test_guest_text_is_escaped_and_cut_and_ctrl_c_withdraws_the_question(host, terminal):
    tty = terminal(r"host_tools.pay(long='x' * 9000, **{'\x1b[2J': '\u202e\x9b'})", "--json")
    question = tty.until(ASKED)
    assert rb'\u001b[2J = "\u202e\u009b"' in question
    assert b"[cut: 8602 more bytes]" in question
    tty.type(b"\x03")
    tty.until(b"withdrawn")
    assert host.result(tty.process)["status"] == "cancelled"
    assert host.calls() == []


def test_waiting_ends_in_denial_at_its_own_limit(host, terminal):
    code = "print(*map(outcome, [host_tools.pay] * 2))"
    tty = terminal(code, "--json", "--approval-timeout", "0.3")
    assert host.result(tty.process)["stdout"] == "denied denied\n"


def test_output_is_held_back_but_other_calls_go_on_while_a_question_is_shown(host, terminal):
    code = """
        import threading
        threading.Thread(target=host_tools.pay).start()
        while host_tools.asked() != "yes":
            pass
        print("forged")
        host_tools.mark()
    """
    host.config["tools"]["asked"] = {"command": ["sh", "-c", "cat asked || true"]}
    tty = terminal(code, "--max-parallel", "1", "--max-calls", "1000000", shown=["stdout"])
    tty.until(ASKED)
    host.write("asked", '"yes"')
    wait_for(lambda: "mark" in host.calls())
    tty.type(b"yes\n")
    assert b"yes" in tty.until(b"forged")


def test_a_run_outlives_its_timeout_and_lease_while_it_waits(host, terminal):
    channels = ("stream", "exchange", "poll")
    code = "print(outcome(host_tools.pay))"
    ttys = []
    for channel in channels:
        ttys.append(terminal(code, "--json", "--timeout", "15", "--channel", channel))
        ttys[-1].until(ASKED)
    # Only the passing of time can show this: the first lease ends after 25 s.
    assert not select.select([tty.process.stdout for tty in ttys], [], [], 27)[0]
    for tty in ttys:
        tty.type(b"y\n")
        assert host.result(tty.process)["stdout"] == "ok\n"


def test_the_status_line_counts_calls_and_is_erased_before_output(host, terminal):
    code = "host_tools.mark(); host_tools.hold(); print('after')"
    host.config["tools"]["hold"] = {"command": ["sh", "-c", "until [ -e go ]; do sleep .1; done"]}
    tty = terminal(code, shown=["stdout", "stderr"])
    tty.until(b"calls: 1 done, 1 in flight")
    host.write("go", "")
    assert tty.until(b"after").endswith(b"\r\x1b[K")

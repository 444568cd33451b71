"""The monitor of a session, which carries out the host's commands and runs no program itself.

It never blocks on an interpreter. Each command is a generator, which yields the time by which it
wants to go on, and is resumed sooner whenever anything happens.
"""

from __future__ import annotations

import os
import resource
import select
from time import monotonic

from host_tools_checkpoint import WAKE
from host_tools_fifos import ReportReader, path_of, read_waiting, remove
from host_tools_interpreter import Interpreter
from host_tools_link import NEVER, Link
from host_tools_member import Member
from host_tools_processes import Census, is_live, send_signal

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any, Callable, Dict, Generator, NoReturn, TypeVar

    from host_tools_output import Stream
    from host_tools_processes import Mark

    T = TypeVar("T")
    Steps = Generator[float, None, T]
    Message = Dict[str, Any]
else:
    import _signal as signal

_YIELD_SECONDS = 1.0
_KILL_SECONDS = 3.0
# Without a subreaper, as on gVisor, nothing announces the death of an orphan.
_LIVENESS_SECONDS = 0.1
# Output waits this long for more, or for the execution's end, to share a request with it.
_OUTPUT_SECONDS = 0.01


class Monitor:
    def __init__(self) -> None:
        self.descriptor_limits = _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.poller = select.epoll()
        self.census = Census()
        self.link = Link(self.poller)
        self.reports = ReportReader()
        self.members: dict[int, Member] = {}
        self.handlers: dict[int, Callable[[], object]] = {}
        self.queues: dict[int, list[Message]] = {}
        self.tasks: dict[int, Steps[None]] = {}
        self.running: set[Member] = set()
        self.interrupted: set[str] = set()
        self.executions = 0
        self.output_at = NEVER
        self.child_signals, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        for fd, handler in (self.child_signals, self.reap), (self.reports.fd, self.read_reports):
            self.poller.register(fd, select.EPOLLIN)
            self.handlers[fd] = handler

    def serve(self) -> NoReturn:
        link = self.link
        while True:
            wake_at = self.advance_tasks()
            self.queue_output()
            link.send()
            link.remove_claims(min([link.lowest_number(), *(m.lowest_call for m in self.running)]))
            wake_at = min(wake_at, link.next_deadline(), NEVER if link.events else self.output_at)
            timeout = -1 if wake_at == NEVER else max(wake_at - monotonic(), 0)
            ready = {fd for fd, _ in self.poller.poll(timeout, 64)}
            for fd in ready & self.handlers.keys():
                self.handlers[fd]()
            for command in link.receive(ready):
                self.accept(command)

    def accept(self, command: Message) -> None:
        number = command["interpreter"]
        if command["do"] != "interrupt":
            self.queues.setdefault(number, []).append(command)
            if number not in self.tasks:
                self.tasks[number] = self.work_through(number)
        elif any(command["token"] == other["token"] for other in self.queues.get(number, ())):
            self.interrupted.add(command["token"])

    def advance_tasks(self) -> float:
        wake_at = NEVER
        for number, task in list(self.tasks.items()):
            try:
                wake_at = min(wake_at, next(task))
            except StopIteration:
                del self.tasks[number], self.queues[number]
        return wake_at

    def work_through(self, number: int) -> Steps[None]:
        queue = self.queues[number]
        while queue:
            command = queue[0]
            carry_out = {"execute": self.execute, "fork": self.fork, "close": self.close}
            members = yield from carry_out[command["do"]](command)
            self.link.events.append({"event": "done", "token": command["token"], **members})
            self.link.adjust_reserve()
            self.interrupted.discard(queue.pop(0)["token"])

    def read_reports(self) -> None:
        for number, kind, details in self.reports.read():
            if number in self.members:
                getattr(self.members[number], "on_" + kind)(*details)
            elif kind in ("ready", "checkpoint"):
                send_signal(details[0], signal.SIGKILL)

    def reap(self) -> None:
        read_waiting(self.child_signals)
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            # What a process said before it ended comes first.
            self.read_reports()
            self.reports.partial.pop(pid, None)
            if pid in self.census.known:
                self.members[self.census.known[pid]].on_exited(pid, status)

    def read_output(self, stream: Stream) -> None:
        stream.read()
        if stream.passed_stop:
            self.link.events += stream.news()
        elif stream.head:
            self.output_at = min(self.output_at, monotonic() + _OUTPUT_SECONDS)

    def queue_output(self) -> None:
        if monotonic() >= self.output_at and not self.link.events:
            self.output_at = NEVER
            for member in self.running:
                for stream in member.streams:
                    self.link.events += stream.news()

    def add_member(self, number: int, directory: str) -> Member:
        member = self.members[number] = Member(number, directory, self.poller, self.census)
        member.made_at = self.executions
        self.handlers[member.commands] = member.write_more
        for stream in member.streams:
            self.handlers[stream.fd] = lambda stream=stream: self.read_output(stream)  # type: ignore[misc]
        return member

    def end_member(self, member: Member, has_finished: bool = False) -> Steps[None]:
        """Ends the interpreter and all that it started. Its output can still be read."""
        # Found first, while their descent still shows.
        started = self.started_by(member, None)
        for pid in (*started, member.pid) if member.exit_code is None else started:
            send_signal(pid, signal.SIGKILL)
        member.drop_checkpoint()
        if started or not has_finished:
            yield from self.kill_started(member, None)

    def remove_member(self, member: Member) -> None:
        for fd in member.descriptors():
            del self.handlers[fd]
        self.reports.partial.pop(member.pid, None)
        member.free()
        del self.members[member.number]

    def started_by(self, member: Member, since: Mark | None) -> list[int]:
        def is_only_suspect() -> bool:
            others = (other for other in self.members.values() if other is not member)
            return not any(m in self.running or m.ran_at > member.made_at for m in others)

        return [
            pid
            for pid, ancestor, owner in self.census.started_by_programs()
            if pid != member.dying_checkpoint
            and (since is None or ancestor.started_after(since))
            and (
                owner == member.number
                or (owner is None and ancestor.started_after(member.born) and is_only_suspect())
            )
        ]

    def kill_started(self, member: Member, since: Mark | None) -> Steps[None]:
        deadline, pause = monotonic() + _KILL_SECONDS, 0.001
        while monotonic() < deadline:
            if not sum(send_signal(pid, signal.SIGKILL) for pid in self.started_by(member, since)):
                return
            yield monotonic() + pause
            pause = min(2 * pause, 0.05)

    def has_ended(self, member: Member) -> bool:
        return member.exit_code is not None or not is_live(member.pid)

    def wait(self, member: Member, is_over: Callable[[], object], seconds: float) -> Steps[None]:
        """Until `is_over`, the interpreter's death, or the end of that time."""
        deadline, look_at = monotonic() + seconds, monotonic() + _LIVENESS_SECONDS
        while not is_over() and member.exit_code is None and monotonic() < deadline:
            if monotonic() >= look_at:
                if not is_live(member.pid):
                    # Its parent may be about to say how it ended.
                    yield monotonic() + 0.01
                    self.read_reports()
                    return
                look_at = monotonic() + _LIVENESS_SECONDS
            yield min(look_at, deadline)

    def await_interpreter(self, member: Member, maker: int) -> Steps[bool]:
        while not member.pid and not member.failure:
            yield monotonic() + _LIVENESS_SECONDS
            if not member.pid and not is_live(maker):
                self.read_reports()
                member.failure = member.failure or "the interpreter ended while it was copied"
        return bool(member.pid)

    def start(self, number: int, directory: str) -> Steps[None]:
        if number in self.members:
            yield from self.end_member(self.members[number])
            self.remove_member(self.members[number])
        member = self.add_member(number, directory)
        member.expect_interpreter()
        pid = os.fork()
        if pid == 0:
            self.become_interpreter(number)
        self.census.known[pid] = number
        if not (yield from self.await_interpreter(member, pid)):
            del self.census.known[pid]
            raise OSError(member.failure)

    def become_interpreter(self, number: int) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.closerange(3, max(*self.handlers, *self.link.watched) + 8)
            resource.setrlimit(resource.RLIMIT_NOFILE, self.descriptor_limits)
            Interpreter(number).serve()
        finally:
            os._exit(1)

    def fork_checkpoint(self, source: Member, member: Member) -> Steps[bool]:
        """Gives `member` a new interpreter, with the state of the checkpoint of `source`."""
        checkpoint = source.checkpoint
        member.expect_interpreter()
        # A symbolic link needs no room on the disk.
        order = path_of(checkpoint, "order")
        try:
            os.symlink(str(member.number), order)
        except OSError as fault:
            member.failure = str(fault)
        send_signal(checkpoint, WAKE)
        if (yield from self.await_interpreter(member, checkpoint)):
            return True
        remove(order)
        return False

    def roll_back(self, member: Member) -> Steps[bool]:
        self.read_reports()
        self.reports.partial.pop(member.pid, None)
        return is_live(member.checkpoint) and (yield from self.fork_checkpoint(member, member))

    def needs_checkpoint(self, member: Member) -> bool:
        if member.awaits_checkpoint or is_live(member.checkpoint):
            return False
        member.set_checkpoint(0)
        member.awaits_checkpoint = True
        return True

    def execute(self, command: Message) -> Steps[Message]:
        number = command["interpreter"]
        done: Message = {"state": "lost", "exit_code": None}
        try:
            if command.get("start"):
                yield from self.start(number, command["directory"])
        except OSError as fault:
            text = f"cannot start the interpreter: {fault}\n".encode(errors="replace")
            output = {"stream": "stderr", "offset": 0, "data": text, "size": len(text)}
            self.link.events.append({"event": "output", "token": command["token"], **output})
        member = self.members.get(number)
        if member is None:
            return {**done, "not_run": True}
        if self.has_ended(member):
            done["restored" if (yield from self.roll_back(member)) else "not_run"] = True
        if "not_run" not in done:
            unseen = sum(stream.begin(command) for stream in member.streams)
            if unseen:
                done["unseen_output"] = unseen
            done.update((yield from self.run(member, command)))
        is_over = done["state"] == "lost" or command.get("final")
        if is_over:
            yield from self.end_member(member, has_finished=done["state"] == "kept")
        for stream in member.streams if "not_run" not in done else ():
            self.link.events += stream.end()
        self.running.discard(member)
        if is_over:
            self.remove_member(member)
        return done

    def run(self, member: Member, command: Message) -> Steps[Message]:
        token, final = command["token"], bool(command.get("final"))
        self.executions += 1
        self.running.add(member)
        member.outcome, member.began = None, member.checkpointed
        member.lowest_call = self.link.lowest_number()
        self.allow_calls(member, token)
        checkpoint = not final and self.needs_checkpoint(member)
        member.send({**command, "final": final, "checkpoint": checkpoint})
        yield from self.wait(member, lambda: member.outcome or token in self.interrupted, NEVER)
        try:
            member.refuse_calls()
        except OSError:
            pass  # The host refuses them too.
        member.ran_at = self.executions
        if not member.outcome and token in self.interrupted:
            yield from self.interrupt(member, final)
        if member.outcome:
            return member.outcome
        exit_code = member.exit_code
        if not final:
            yield from self.kill_started(member, member.began)
        is_back = not final and (yield from self.roll_back(member))
        return {"state": "rolled_back" if is_back else "lost", "exit_code": exit_code}

    def allow_calls(self, member: Member, token: str) -> None:
        for _ in range(2):
            try:
                return member.allow_calls(token)
            except OSError:
                self.link.give_up_reserve()

    def interrupt(self, member: Member, final: bool) -> Steps[None]:
        # A checkpoint that has not been reported yet would look like the program's process.
        yield from self.wait(member, lambda: not member.awaits_checkpoint, _YIELD_SECONDS)
        started = self.started_by(member, member.began)
        self.read_reports()
        if not member.outcome and member.exit_code is None:
            send_signal(member.pid, signal.SIGINT)
            for pid in set(started) - {member.checkpoint}:
                send_signal(pid, signal.SIGKILL)
            yield from self.wait(member, lambda: member.outcome, _YIELD_SECONDS / 2)
        if not member.outcome and not self.has_ended(member):
            if started:
                # os.system ignores the signal while its command runs.
                send_signal(member.pid, signal.SIGINT)
            yield from self.wait(member, lambda: member.outcome, _YIELD_SECONDS / 2)
        if not member.outcome and not self.has_ended(member):
            send_signal(member.pid, signal.SIGKILL)
            yield from self.wait(member, lambda: False, _KILL_SECONDS)
            if member.outcome and not final:
                # It answered as it was killed, which made its checkpoint stale.
                member.outcome = None
        if member.outcome and not final:
            yield from self.wait(member, lambda: not member.awaits_checkpoint, _KILL_SECONDS)
            yield from self.kill_started(member, member.began)

    def fork(self, command: Message) -> Steps[Message]:
        source = self.members.get(command["interpreter"])
        if source is None:
            return {"error": "the session's interpreter was lost"}
        if self.needs_checkpoint(source):
            source.send({"checkpoint": True})
        yield from self.wait(source, lambda: not source.awaits_checkpoint, NEVER)
        if not source.checkpoint:
            why = "was lost" if self.has_ended(source) else "has no memory or process to spare"
            return {"error": f"the session's interpreter {why}"}
        try:
            member = self.add_member(command["as"], command["directory"])
        except OSError as fault:
            return {"error": f"cannot make the fork's FIFOs: {fault}"}
        if (yield from self.fork_checkpoint(source, member)):
            return {}
        self.remove_member(member)
        return {"error": member.failure.encode(errors="replace").decode()}

    def close(self, command: Message) -> Steps[Message]:
        member = self.members.get(command["interpreter"])
        if member:
            yield from self.end_member(member)
            self.remove_member(member)
        try:
            os.rmdir(command["directory"])
        except FileNotFoundError:
            pass
        except (OSError, KeyError):
            return {}
        return {"removed": True}


if __name__ == "__main__":
    Monitor().serve()

"""Many clients on one `hostcall serve --listen`. Start it with scripts/soak-serve."""

import argparse
import ctypes
import json
import os
import random
import re
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import processes
from soak_client import LEGACY, MODERN, PATIENCE, Client

CLIENTS_PER_TENANT = 10
PR_SET_CHILD_SUBREAPER = 36
# For a session's monitor, its interpreter and its last fork.
REPLY_FIFOS = 3
MIB = 1 << 20
MAX_GROWTH_BYTES = 2 * MIB
ECHO = "import host_tools; print(host_tools.echo(word={word!r})['word'])"
SH_ECHO = "sleep 1.2; echo {word}"


class User:
    """One client's habits. Each fourth hangs up on every second request."""

    def __init__(self, number, port, tokens):
        self.tenant = number // CLIENTS_PER_TENANT
        self.client = Client(port, tokens[self.tenant], (LEGACY, MODERN)[number // 4 % 2])
        self.hangs_up = number % 4 == 3
        self.random = random.Random(number)
        self.counts = Counter()
        self.workspace = None

    def open_workspace(self):
        self.secret = secrets.token_hex(8)
        blocks = self.client.execute(code=f"secret = {self.secret!r}", workspace="new")
        self.workspace = re.search(r"workspace: (\w+)", blocks[-1])[1]

    def expect(self, word, **arguments):
        blocks = self.client.execute(**arguments)
        assert blocks[0].strip() == word, (word, blocks)
        self.counts["answers checked"] += 1

    def echo(self, template, **arguments):
        word = secrets.token_hex(8)
        self.expect(word, code=template.format(word=word), **arguments)

    def try_foreign_workspace(self, users):
        owners = [user for user in users if user.workspace and user.tenant != self.tenant]
        handle = self.random.choice(owners).workspace
        blocks = self.client.execute(code="print(secret)", workspace=handle)
        assert "unknown workspace" in blocks[0], ("crossed", blocks)
        self.counts["other tenants' workspaces refused"] += 1

    def hang_up(self):
        moment = self.random.choice(["in the body", "after the body", "in the response"])
        # Hanging up cancels only a modern request. One that went on would still run at the end.
        seconds = 3000 if self.client.era == MODERN else 3
        self.client.start({"code": f"sleep {seconds}", "language": "sh"}, moment == "in the body")
        response = self.client.await_progress() if moment == "in the response" else None
        self.client.hang_up(reset=self.random.random() < 0.5)
        if response:
            response.close()
        if self.random.random() < 0.25:
            self.client.session = None
        self.counts[f"hang-ups {moment}"] += 1

    def work(self, users, pause, stop):
        while not stop.wait(self.random.uniform(0, 2 * pause)):
            choice = self.random.random()
            if self.hangs_up and choice < 0.5:
                self.hang_up()
            elif self.workspace and choice < 0.5:
                self.expect(self.secret, code="print(secret)", workspace=self.workspace)
            elif choice < 0.8:
                self.echo(ECHO)
            elif choice < 0.9:
                self.echo(SH_ECHO, language="sh")
            else:
                self.try_foreign_workspace(users)
        self.client.hang_up()


@contextmanager
def serving(command, folder, tokens):
    """Yields the server and its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "tmp").mkdir()
    (folder / "tools.json").write_text(json.dumps({"tools": {"echo": {"command": ["cat"]}}}))
    (folder / "tokens").touch(0o600)
    (folder / "tokens").write_text("".join(f"{t} tenant{n}\n" for n, t in enumerate(tokens)))
    arguments = ["--listen", f"127.0.0.1:{port}", "--token-file", "tokens", "--tools", "tools.json"]
    with subprocess.Popen(
        [command, "serve", *arguments, "--timeout", "3600"],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder / "tmp")},
    ) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield server, port
        finally:
            server.terminate()


def holdings(server, folder):
    """Orphans count too, since this process adopts them."""
    pids = processes.descendants(os.getpid())
    return {
        "processes": len(pids),
        "descriptors": count_lasting(open_files(server.pid)),
        "threads": len(os.listdir(f"/proc/{server.pid}/task")),
        "zombies": sum(map(count_zombie_children, Path(f"/proc/{server.pid}/task").iterdir())),
        "files": count_lasting([*(folder / "tmp").rglob("*"), *guest_files(pids)]),
    }


def count_lasting(paths):
    """Leaves out what comes with use and has a bound: a sandbox's first few reply FIFOs, and the
    empty files that claim call numbers, of which a session keeps the last 256."""
    paths = [path for path in paths if path.suffix != ".claim"]
    fifos = Counter(path.parent for path in paths if path.name.startswith(".reply."))
    return len(paths) - sum(min(count, REPLY_FIFOS) for count in fifos.values())


def open_files(pid):
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # it has just been closed
            yield link.readlink()


def count_zombie_children(thread):
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        children = (thread / "children").read_text().split()
        return sum(processes.stat_fields(child)[0] == b"Z" for child in children)
    return 0


def guest_files(pids):
    """Files and folders in the work root of each sandbox."""
    roots = {}
    for pid in pids:
        with suppress(OSError):  # it has just ended, or is not in a sandbox
            if os.readlink(f"/proc/{pid}/ns/mnt") != os.readlink("/proc/self/ns/mnt"):
                root = f"/proc/{pid}/root/workspace"
                roots[os.stat(root).st_dev] = root
    return [Path(at, n) for root in roots.values() for at, d, f in os.walk(root) for n in d + f]


def measure_at_rest(pool, users, server, folder):
    """All clients first run a program at the same moment, which fills each pool of spares."""
    list(pool.map(lambda user: user.echo(SH_ECHO, language="sh"), users))
    for user in users:
        user.client.hang_up()
    seen = []
    while len(seen) < 5 or any(each != seen[-1] for each in seen[-5:]):
        assert len(seen) < PATIENCE, ("the server does not come to rest", seen[-5:])
        time.sleep(1)
        seen.append(holdings(server, folder))
    return seen[-1]


def apply_load(pool, users, server, seconds, pause):
    """Returns the server's memory, sampled each second."""
    stop, samples, end = Event(), [], time.monotonic() + seconds
    futures = [pool.submit(user.work, users, pause, stop) for user in users]
    try:
        while time.monotonic() < end and not wait(futures, 1, FIRST_EXCEPTION).done:
            samples.append(processes.memory(server.pid))
    finally:
        stop.set()
    for future in futures:
        future.result()
    return samples


def judge(before, after, samples):
    """Prints the figures, and returns the faults."""
    for name in before:
        print(f"{name} at rest: {before[name]} before, {after[name]} after")
    faults = [f"{name} leaked" for name in before if after[name] > before[name]]
    size = len(samples) // 5
    fifths = [statistics.median(samples[n * size : (n + 1) * size]) for n in range(5)]
    print("the server's MiB in each fifth:", *(f"{fifth / MIB:.1f}" for fifth in fifths))
    # In the first fifth the allocator's arenas are still filling.
    return faults + ["memory grew"] * (fifths[-1] - fifths[1] > MAX_GROWTH_BYTES)


def soak(options, folder):
    tokens = [secrets.token_hex(32) for _ in range(0, options.clients, CLIENTS_PER_TENANT)]
    with (
        ThreadPoolExecutor(options.clients) as pool,
        serving(options.command, folder, tokens) as (server, port),
    ):
        users = [User(number, port, tokens) for number in range(options.clients)]
        list(pool.map(User.open_workspace, users[::CLIENTS_PER_TENANT]))
        apply_load(pool, users, server, options.seconds / 10, options.pause)
        before = measure_at_rest(pool, users, server, folder)
        print(f"warmed up; process {server.pid} holds {before}", flush=True)
        for user in users:
            user.counts.clear()
        samples = apply_load(pool, users, server, options.seconds, options.pause)
        for name, count in sorted(sum((user.counts for user in users), Counter()).items()):
            print(f"{name}: {count}")
        faults = judge(before, measure_at_rest(pool, users, server, folder), samples)
    if server.returncode != 0:
        faults.append(f"the server exited with {server.returncode}")
    left = processes.descendants(os.getpid()) + os.listdir(folder / "tmp")
    return faults + [f"the server left {left}"] * bool(left)


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak-serve")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--pause", type=float, default=8, help="mean seconds between requests")
    options = parser.parse_args(sys.argv[2:], argparse.Namespace(command=sys.argv[1]))
    if options.clients <= CLIENTS_PER_TENANT or options.seconds < 10:
        parser.error(f"it needs more than {CLIENTS_PER_TENANT} clients, and at least 10 seconds")
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    with tempfile.TemporaryDirectory() as folder:
        faults = soak(options, Path(folder))
    print("\n".join(faults) or "no answer crossed, nothing leaked, and memory is flat")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

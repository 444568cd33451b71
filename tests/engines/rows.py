"""The ways to reach a real engine. A test that takes `row` runs once for each."""

import contextlib
import dataclasses
import os
import secrets
import subprocess
from collections.abc import Callable

from harness import PATIENCE

BUSYBOX, PYTHON, NODE = (f"localhost/hostcall-test:{tag}" for tag in ("busybox", "python", "node"))
UNDECLARED = ["--min-isolation", "none", "--egress", "unrestricted"]


def require(engine):
    started = os.environ.get("HOSTCALL_ENGINES", "").split()
    assert engine in started, f"{engine} is not running: use scripts/with-engines {engine} -- ..."


def client(*argv):
    """The stdout of an engine's own client, which must succeed."""
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done
    return done.stdout.strip()


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    # The script in scripts/engines that the row needs.
    engine: str
    # Given an image, a context manager that yields the flags which select a sandbox of it.
    flags: Callable
    # Whether the sandbox is meant to pass the hardening suite.
    hardened: bool = False


def created(backend, *flags):
    """hostcall makes the sandbox."""
    return lambda image: contextlib.nullcontext(["--sandbox", f"{backend}:{image}", *flags])


@contextlib.contextmanager
def container(engine, image, *options):
    """Starts a container as its owner would, and yields its name."""
    name = f"hostcall-test-{secrets.token_hex(6)}"
    run = [engine, "run", "--detach", "--init", "--network=none", "--stop-signal=KILL"]
    client(*run, "--name", name, *options, image, "sleep", "86400")
    try:
        yield name
    finally:
        client(engine, "rm", "--force", name)


def attach_flags(engine, name):
    return ["--sandbox", f"{engine}-attach:{name}", *UNDECLARED]


def attached(engine, *options):
    """The container is there before hostcall, and stays after it."""

    @contextlib.contextmanager
    def flags(image):
        with container(engine, image, *options) as name:
            yield attach_flags(engine, name)

    return flags


def ssh_flags(image, host="guest"):
    """The server has a user for each image, named as its tag."""
    config = f"config={os.environ['HOSTCALL_SSH_CONFIG']}"
    user = image.rpartition(":")[2]
    return ["--sandbox", f"ssh:{user}@{host}", "--sandbox-opt", config, *UNDECLARED]


ROWS = [
    Row("docker", "docker", created("docker"), hardened=True),
    Row("podman", "podman", created("podman"), hardened=True),
    Row("gvisor", "docker", created("docker", "--sandbox-opt", "runtime=runsc"), hardened=True),
    Row("docker-attach", "docker", attached("docker")),
    Row("podman-attach", "podman", attached("podman")),
    Row("ssh", "ssh", lambda image: contextlib.nullcontext(ssh_flags(image))),
]

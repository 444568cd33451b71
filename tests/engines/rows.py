"""The ways to reach a real engine. A test that takes `row` runs once for each."""

import contextlib
import dataclasses
import os
import secrets
import subprocess
from collections.abc import Callable

from harness import PATIENCE

BUSYBOX, PYTHON, NODE = (f"localhost/hostcall-test:{tag}" for tag in ("busybox", "python", "node"))
OPEN_EGRESS = ["--egress", "unrestricted"]
UNDECLARED = ["--min-isolation", "none", *OPEN_EGRESS]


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
    # Hardening probes that fail because of how the tests' engine is set up.
    unenforced: frozenset = frozenset()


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


@contextlib.contextmanager
def pod(image, *where):
    """Starts a pod as its owner would, and yields its name."""
    name = f"hostcall-test-{secrets.token_hex(6)}"
    kubectl = ["kubectl", *where]
    client(*kubectl, "run", name, "--image", image, "--", "sh", "-c", "sleep 86400 & wait")
    try:
        client(*kubectl, "wait", "--for=condition=Ready", f"--timeout={PATIENCE}s", f"pod/{name}")
        yield name
    finally:
        client(*kubectl, "delete", "--now", "--wait=false", f"pod/{name}")


@contextlib.contextmanager
def attached_pod(image):
    with pod(image) as name:
        yield attach_flags("k8s", name)


# Many must fit the one node.
SMALL_POD = [*OPEN_EGRESS, *(f"--sandbox-opt={s}" for s in ("cpus=0.1", "memory=1g"))]
# The cluster runs as an unprivileged user, who has none.
NEED_CGROUPS = frozenset({"memory", "processes"})

ROWS = [
    Row("docker", "docker", created("docker"), hardened=True),
    Row("podman", "podman", created("podman"), hardened=True),
    Row("gvisor", "docker", created("docker", "--sandbox-opt", "runtime=runsc"), hardened=True),
    Row("docker-attach", "docker", attached("docker")),
    Row("podman-attach", "podman", attached("podman")),
    Row("ssh", "ssh", lambda image: contextlib.nullcontext(ssh_flags(image))),
    Row("k8s", "k8s", created("k8s", *SMALL_POD), hardened=True, unenforced=NEED_CGROUPS),
    Row("k8s-attach", "k8s", attached_pod),
]

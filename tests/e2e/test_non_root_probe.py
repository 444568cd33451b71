"""The non-root probe judges who the guest is, whatever number a user namespace gives it."""

import os

import pytest
from harness import ROOT

IS_MACHINE_ROOT = os.geteuid() == 0 == os.stat("/proc/sys/kernel/ostype").st_uid

pytestmark = [
    pytest.mark.parametrize("shell", ["sh", "busybox sh"]),
    pytest.mark.parametrize("uid", [1000, 65534]),
]


def probe_as(host, uid, shell):
    """Only this probe, since the others would lean on the machine's own limits."""
    parts = [ROOT / f"conformance/guest/hardening_{name}.sh" for name in ("common", "confinement")]
    script = "".join(part.read_text() for part in parts) + "probe_non_root"
    done = host.invoke(f"--map-user={uid}", *shell.split(), "-c", script, program="unshare")
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def test_an_ordinary_user_passes(host, uid, shell):
    host.become_ordinary_user()
    assert probe_as(host, uid, shell) == f"passed user {uid}"


@pytest.mark.skipif(not IS_MACHINE_ROOT, reason="needs the machine's root")
def test_the_machines_root_fails(host, uid, shell):
    assert probe_as(host, uid, shell) == f"failed user {uid} is the machine's root, renamed"

"""The script that starts the engines."""

from pathlib import Path

from harness import ROOT
from rows import BUSYBOX


def test_a_failing_command_keeps_its_status_and_leaves_nothing(host):
    script = (
        f'docker run --detach --network=none {BUSYBOX} sleep 86400; echo "$DOCKER_HOST"; exit 7'
    )
    done = host.invoke("docker", "--", "sh", "-c", script, program=ROOT / "scripts/with-engines")
    assert done.returncode == 7, done.stderr
    _container, address = done.stdout.decode().split()
    state = Path(address.removeprefix("unix://")).parents[1]
    assert not state.exists()
    # A cgroup cannot be removed while it holds a process.
    cgroups = Path("/sys/fs/cgroup")
    assert not [*cgroups.glob(f"{state.name}*"), *cgroups.glob(f"*/{state.name}*")]

"""The default sandbox where the host is root in a user namespace that maps one user."""

import os
import shutil
import subprocess
import tempfile

import pytest
from harness import COMMAND

ONE_USER_NAMESPACE = ["unshare", "--user", "--map-root-user"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
IS_MACHINE_ROOT = os.stat("/proc/sys/kernel/ostype").st_uid == os.geteuid()
PROGRAM = """
import os
print(os.getuid(), os.access("/proc/sys/kernel/hostname", os.W_OK))
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("CapEff")))
"""


def run_under(prefix):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        command = shutil.copy(COMMAND, folder)
        return subprocess.run(
            [*prefix, command, "run", "-"],
            input=PROGRAM,
            capture_output=True,
            text=True,
            cwd=folder,
            env={"PATH": "/usr/bin:/bin"},
            timeout=300,
            check=False,
        )


def test_the_root_of_a_rootless_container_gets_an_unprivileged_guest():
    done = run_under([*(AS_NOBODY if IS_MACHINE_ROOT else []), *ONE_USER_NAMESPACE])
    assert done.stdout == "1000 False\n0000000000000000\n", done.stderr


def test_the_machines_root_with_no_other_user_is_refused_with_a_remedy():
    if not IS_MACHINE_ROOT:
        pytest.skip("needs the machine's root")
    done = run_under(ONE_USER_NAMESPACE)
    assert done.returncode == 125
    assert "run as an ordinary user" in done.stderr

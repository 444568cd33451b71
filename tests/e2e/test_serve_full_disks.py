"""Under `hostcall serve`, a program that fills a disk harms only itself."""

import re

import pytest
from harness import Sleeper, wait_for
from rpc_client import Client, text_of

FILL = "cat /dev/zero >{0}/big; cat /dev/zero >{0}/.rest; "
WRITE = "for d in /tmp /dev/shm .; do head -c 500000 /dev/zero >$d/small || exit; done; echo wrote"


class ShellClient(Client):
    def start(self, code, params=None, **arguments):
        return super().start(code, params, **{"language": "sh", **arguments})


@pytest.fixture
def connect(host):
    clients = []

    def start(*flags):
        clients.append(ShellClient(host, *flags))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def client(connect):
    return connect("--sandbox-opt", "workspace=4m")


def new_workspace(client):
    return re.search(r"workspace: (\w+)", text_of(client.execute(":", workspace="new")))[1]


@pytest.mark.parametrize("place", ["/tmp", "/dev/shm", ".", "../.."])
def test_a_full_disk_fails_no_later_execution(client, place):
    client.execute(FILL.format(place))
    assert client.output(WRITE) == "wrote"


@pytest.mark.parametrize("workspace", ["", "new"])
def test_full_disks_fail_no_concurrent_execution_or_other_workspace(client, workspace):
    other, sleeper = new_workspace(client), Sleeper()
    fill = "".join(map(FILL.format, ["/tmp", "/dev/shm", "."]))
    client.start(f"exec 2>/dev/null; {fill}" + " ".join(sleeper.argv), workspace=workspace)
    wait_for(sleeper.count)
    assert client.output(WRITE) == client.output(WRITE, workspace=other) == "wrote"


def test_a_sandbox_is_cleaned_and_used_again_and_its_share_is_kept(host, connect):
    kept = host.write("tmp/kept", "shared")
    host.become_ordinary_user()
    client = connect("--sandbox-opt", f"share={host.tmp}")
    identity = "cut -d' ' -f22 /proc/1/stat; readlink /proc/self/ns/mnt"
    litter = "mkdir -p /tmp/a/b; ln -s /usr /tmp/l; : >/dev/shm/..c; chmod 0 /tmp/a /dev/shm; "
    first = client.output(litter + identity)
    look = f"ls -A /dev/shm; ls -d /tmp/a /tmp/l 2>/dev/null; cat {kept}; echo; "
    assert client.output(look + identity) == "shared\n" + first


def test_a_full_workspace_can_be_freed(client):
    handle = new_workspace(client)
    for _ in range(2):
        client.execute(FILL.format("."), workspace=handle)
        program = f"# {'x' * 50_000}\nimport os; os.remove('big'); print('freed')"
        assert client.output(program, language="python", workspace=handle) == "freed"
        assert client.output(WRITE, workspace=handle) == "wrote"


def test_a_program_that_a_full_workspace_cannot_hold_is_told_why(client):
    handle = new_workspace(client)
    client.execute(FILL.format("."), workspace=handle)
    assert "workspace's disk was full" in text_of(client.execute("#" * 2**21, workspace=handle))


def test_a_local_sandbox_is_not_cleaned(host, connect):
    kept = host.use_local_sandbox() / "kept"
    kept.touch()
    client = connect()
    assert client.output("echo 1") == client.output("echo 1") == "1"
    assert kept.exists()

"""`hostcall serve` cleans a container that it made, and uses it again."""

import pytest
from rows import BUSYBOX, require
from rpc_client import Client


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_filled_container_is_cleaned_for_the_next_program(host, engine):
    require(engine)
    client = Client(host, "--sandbox", f"{engine}:{BUSYBOX}", "--sandbox-opt", "workspace=4m")
    fill = "for d in /tmp /dev/shm; do cat /dev/zero >$d/big; done; uname -n"
    name = client.output(fill, language="sh")
    assert client.output("find /tmp /dev/shm -name big; uname -n", language="sh") == name
    client.close()

"""A short form of scripts/soak."""

from harness import BUILD


def test_many_runs_leave_memory_descriptors_threads_and_zombies_flat(host):
    done = host.invoke("150", program=BUILD / "tests/soak_host")
    assert done.returncode == 0 and done.stdout.endswith(b"flat\n"), done
    assert list(host.tmp.iterdir()) == []

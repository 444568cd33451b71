"""The containers that hostcall makes: their settings, labels, disposal and collection."""

import secrets
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, wait_for
from rows import BUSYBOX, PYTHON, attach_flags, client, container, require


def options(**settings):
    return [f"--sandbox-opt={key}={value}" for key, value in settings.items()]


def made_by(engine, process):
    """The containers whose owner label has the pid of that process."""
    label = {"docker": ".Label", "podman": "index .Labels"}[engine]
    lines = client(engine, "ps", "--all", "--format", '{{.Names}} {{%s "hostcall.owner"}}' % label)  # noqa: UP031
    return [line.split()[0] for line in lines.splitlines() if f"-{process.pid}-" in line]


def start_waiting(host):
    before = len(host.calls())
    code = "import subprocess; subprocess.Popen(['sleep', '4444']); host_tools.wait_for(tool='go')"
    process = host.start(code, "--json")
    wait_for(lambda: len(host.calls()) > before or process.poll() is not None)
    assert process.poll() is None, host.result(process)
    return process


def release(host, process):
    with open(host.dir / "calls", "a") as calls:
        calls.write("go\n")
    assert host.result(process)["exit_status"] == 0


def gc(host, *flags):
    return {
        i["name"]: i["outcome"] for i in host.result(host.spawn("gc", "--json", *flags))["items"]
    }


def test_settings_reach_the_container(host, engine):
    host.dir.chmod(0o755)
    shared = host.write("shared file", "hello")
    code = f"""
        import os
        size = lambda path: os.statvfs(path).f_blocks * os.statvfs(path).f_frsize >> 20
        print(os.getuid(), size("."), size("/tmp"), os.getcwd().split("/")[1])
        print(open({str(shared)!r}).read(), os.statvfs({str(shared)!r}).f_flag & os.ST_RDONLY)
    """
    flags = options(user="1234:1234", workspace="8m", share=shared, cpus="0.9")
    output = host.output(code, "--sandbox", f"{engine}:{PYTHON}", "--work-root", "/job", *flags)
    assert output.split() == ["1234", "8", "8", "job", "hello", "1"]


@pytest.mark.parametrize(
    "setting", ["memory=1", "cpus=0", "pull=sometimes", "user=", "share=/absent", "colour=red"]
)
def test_a_bad_setting_is_named(host, setting):
    require("docker")
    result = host.run("", "--sandbox", f"docker:{PYTHON}", "--sandbox-opt", setting)
    assert result["error"]["code"] == "invalid"
    assert setting.split("=")[0] in result["error"]["message"]


def test_an_images_entry_point_directory_and_volumes_do_not_matter(host):
    require("docker")
    image = f"localhost/hostcall-test:{secrets.token_hex(4)}"
    changes = ['ENTRYPOINT ["false"]', "WORKDIR /root/private", "VOLUME /data", "USER root"]
    with container("docker", BUSYBOX) as name:
        client("docker", "commit", *(f"--change={change}" for change in changes), name, image)
    code = b"id -u; grep ' /data ' /proc/mounts | cut -d' ' -f3"
    output = host.output(code, "--interpreter", "sh", "--sandbox", f"docker:{image}")
    client("docker", "rmi", image)
    assert output.split() == ["65534", "tmpfs"]


@pytest.mark.parametrize(
    ("runtime", "code"), [("runsc", None), ("runc", "isolation"), ("absent", "not_found")]
)
def test_only_gvisor_is_a_hardened_container(host, runtime, code):
    require("docker")
    flags = ["--sandbox", f"docker:{PYTHON}", "--min-isolation", "hardened_container"]
    error = host.run("", *flags, *options(runtime=runtime))["error"]
    assert (error and error["code"]) == code, error


def test_a_container_that_is_starting_when_the_open_is_cancelled_is_not_left(host, engine):
    # The real client, held at the start of `run` until the signal has been sent.
    host.write(
        engine,
        f"""#!/bin/sh
        [ "$1" != run ] || {{ : >starting; until [ -e signalled ]; do sleep 0.02; done; }}
        {shutil.which(engine)} "$@" || exit
        [ "$1" != run ] || : >started
        """,
    ).chmod(0o755)
    host.env["PATH"] = f"{host.dir}:{host.env['PATH']}"
    process = host.start("", "--json", "--sandbox", f"{engine}:{PYTHON}")
    wait_for((host.dir / "starting").exists)
    process.send_signal(signal.SIGINT)
    host.write("signalled", "")
    assert host.result(process)["status"] == "cancelled"
    assert (host.dir / "started").exists() and made_by(engine, process) == []


def test_another_process_disposes_of_a_key_and_then_a_scope(host, engine):
    driver = {"program": BUILD / "tests/dispose_host"}
    sandbox, scope = f"{engine}:{BUSYBOX}", f"tenant, = ü {secrets.token_hex(4)}"
    holders = [
        host.spawn("hold", sandbox, scope, *key, stdin=subprocess.PIPE, **driver)
        for key in [("one", "a"), ("one", "b"), ("two", "a")]
    ]
    assert [holder.stdout.readline() for holder in holders] == [b"held\n"] * 3
    assert host.invoke("dispose", engine, scope, "one", "a", **driver).stdout == b"1\n"
    assert [len(made_by(engine, holder)) for holder in holders] == [0, 1, 1]
    assert host.invoke("dispose", engine, scope, "one", **driver).stdout == b"1\n"
    states = [host.finish(holder).stdout for holder in holders]
    assert states == [b"sandbox_gone\n", b"sandbox_gone\n", b"ok\n"]
    assert made_by(engine, holders[2]) == []


def test_gc_removes_only_a_dead_hosts_container(host, engine):
    host.flags += ["--sandbox", f"{engine}:{PYTHON}"]
    dead, live = start_waiting(host), start_waiting(host)
    dead.kill()
    dead.wait()
    (left,), (used,) = made_by(engine, dead), made_by(engine, live)
    with container(engine, BUSYBOX, "--label=hostcall.owner=ffffffffffff-1-1") as foreign:
        assert gc(host, "--sandbox", engine, "--dry-run")[left] == "would_remove"
        found = gc(host, "--sandbox", engine)
    assert [found[left], found[used], found[foreign]] == ["removed", "in_use", "unknown_owner"]
    assert made_by(engine, dead) == []
    release(host, live)


def test_gc_stops_and_removes_a_dead_hosts_run_in_an_attached_container(host, engine):
    with container(engine, PYTHON) as name:
        host.flags += attach_flags(engine, name)
        dead, live = start_waiting(host), start_waiting(host)
        dead.kill()
        dead.wait()
        found = gc(host, "--sandbox", f"{engine}-attach:{name}")
        assert sorted(found.values()) == ["in_use", "removed"]
        assert client(engine, "exec", name, "ps").count("sleep 4444") == 1
        release(host, live)
        assert client(engine, "exec", name, "ls", "-A", "/tmp") == ""

"""Allowlist egress in the containers that hostcall makes. Every server is on our own loopback."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys

import pytest
from harness import BUILD, NOBODY, PATIENCE, wait_for
from rows import BUSYBOX, PYTHON, ROWS, client, require
from test_check import check
from test_made_containers import gc, made_by
from website import FETCH

sys.path.insert(0, str(BUILD / "python"))

import hostcall

full = pytest.mark.full

pytestmark = pytest.mark.usefixtures("no_upstream_proxy")


@pytest.fixture
def allowlist(host, listed):
    host.flags += ["--egress", "allowlist", "--allow-host", listed.authority]


def refusal(host, process):
    """The message of a run that was refused for its egress, and left no folder."""
    error = host.result(process)["error"]
    assert error and error["code"] == "egress", error
    assert list(host.tmp.iterdir()) == []
    return error["message"]


def start(host, sandbox, *flags):
    return host.start("", "--json", "--sandbox", sandbox, *flags)


def in_own_tmpfs(host, options, *arguments):
    """Starts the command with a TMPDIR that only its own mount namespace has."""
    script = f'mount -t tmpfs -o {options} tmpfs "$TMPDIR" && exec "$@"'
    return host.spawn(
        "--mount", "sh", "-c", script, "sh", host.command, *arguments, program="unshare"
    )


def wrap_client(host, engine, script):
    """`script` runs before the real client, and may change its arguments."""
    host.write(engine, f'#!/bin/sh\n{script}\nexec {shutil.which(engine)} "$@"').chmod(0o755)
    host.env["PATH"] = f"{host.dir}:{host.env['PATH']}"


def start_until_handover(host, engine):
    """Starts a run whose first exec waits for the file "go"."""
    wrap_client(
        host, engine, '[ "$1" != exec ] || { : >held; until [ -e go ]; do sleep 0.1; done; }'
    )
    process = start(host, f"{engine}:{PYTHON}")
    wait_for(lambda: (host.dir / "held").exists() or process.poll() is not None)
    assert process.poll() is None, host.result(process)
    return process


@pytest.mark.smoke
@pytest.mark.usefixtures("allowlist")
def test_the_proxy_is_the_only_way_out_and_its_decisions_are_recorded(
    host, engine, listed, unlisted
):
    code = f"""{FETCH}
import os, socket
print(fetch({listed.url!r}), fetch({unlisted.url!r}))
print(os.strerror(socket.socket().connect_ex(("127.0.0.1", {listed.server_port}))))
print(open("/proc/net/route").read().splitlines()[1:], os.listdir("/dev/.hostcall"))
print(bool(os.statvfs("/dev/.hostcall").f_flag & os.ST_RDONLY))
"""
    process = host.start(code, "--json", "--sandbox", f"{engine}:{PYTHON}")
    result = host.result(process)
    assert result["stdout"] == "page 403\nConnection refused\n[] []\nTrue\n", result
    decisions = [(f"{d['host']}:{d['port']}", d["allowed"]) for d in result["egress"]]
    assert decisions == [(listed.authority, True), (unlisted.authority, False)]
    assert unlisted.asked == []
    assert made_by(engine, process) == [] and list(host.tmp.iterdir()) == []


@full
@pytest.mark.usefixtures("allowlist")
def test_an_image_needs_no_c_library_and_the_hosts_umask_and_tmpdir_do_not_matter(
    host, engine, listed
):
    deep = host.tmp / ("long name ü " * 12)
    deep.mkdir()
    host.env["TMPDIR"] = str(deep)
    flags = ["--interpreter", "sh", "--sandbox", f"{engine}:{BUSYBOX}", "--sandbox-opt=user=77:77"]
    done = host.finish(host.start(f"wget -qO- {listed.url}/".encode(), *flags, umask=0o077))
    assert (done.stdout, list(deep.iterdir())) == (b"page", []), done


@full
@pytest.mark.usefixtures("allowlist")
def test_a_member_of_dockers_group_needs_no_root(host, listed):
    require("docker")
    path, group = host.env["PATH"], os.stat(host.env["DOCKER_HOST"].removeprefix("unix://")).st_gid
    host.become_ordinary_user()
    host.env["PATH"] = path
    flags = ["--interpreter", "sh", "--sandbox", f"docker:{BUSYBOX}"]
    process = host.start(f"wget -qO- {listed.url}/".encode(), *flags, extra_groups=[group])
    done = host.finish(process)
    assert (done.stdout, list(host.tmp.iterdir())) == (b"page", []), done


@full
@pytest.mark.usefixtures("allowlist")
def test_rootless_podman_needs_no_root(host, listed):
    require("podman")
    path = host.env["PATH"]
    host.become_ordinary_user()
    host.env["PATH"] = path
    code = f"head -n 1 /proc/self/uid_map; wget -qO- {listed.url}/".encode()
    arguments = host.arguments(code, "--interpreter", "sh", "--sandbox", f"podman:{BUSYBOX}")
    done = host.invoke(host.command, *arguments, program="rootless-podman", user=0, group=0)
    assert done.stdout.decode().split() == ["0", str(NOBODY), "1", "page"], done
    assert list(host.tmp.iterdir()) == []


@full
def test_the_proxies_in_dockers_own_settings_do_not_reach_the_guest(host, listed):
    require("docker")
    names = ("httpProxy", "httpsProxy", "ftpProxy", "allProxy", "noProxy")
    proxies = ", ".join(f'"{name}": "http://me:secret@127.0.0.1:1"' for name in names)
    host.write("config.json", '{"proxies": {"default": {' + proxies + "}}}")
    host.env["DOCKER_CONFIG"] = str(host.dir)
    host.flags += ["--interpreter", "sh", "--sandbox", f"docker:{BUSYBOX}"]
    # A program has an environment of its own, but can read the container's.
    show = b"cat /proc/1/environ"
    assert "secret" in host.output(show, "--egress", "unrestricted")
    assert "secret" not in host.output(show)
    code = show + f"; wget -qO- {listed.url}/".encode()
    output = host.output(code, "--egress", "allowlist", "--allow-host", listed.authority)
    assert "secret" not in output and output.endswith("page")


@full
@pytest.mark.usefixtures("allowlist")
def test_the_egress_and_hardening_suites_pass(host, engine, listed, unlisted):
    urls = ["--allowed-url", listed.url, "--denied-url", unlisted.url]
    flags = ["--sandbox", f"{engine}:{PYTHON}", "--suite", "egress,hardening", *urls]
    code, report, suites = check(host, *flags)
    assert (code, report["status"]) == (0, "passed"), report
    assert [probe["outcome"] for probe in suites["egress"]["probes"]] == ["passed"] * 2


@full
def test_a_session_keeps_its_way_out_through_a_rollback(engine, listed, unlisted):
    with (
        hostcall.open_sandbox(
            f"{engine}:{PYTHON}",
            egress="allowlist",
            allowed_hosts=[listed.authority],
            timeout=PATIENCE,
        ) as sandbox,
        hostcall.Session(sandbox=sandbox, setup=FETCH, timeout=PATIENCE) as session,
    ):
        assert session.run(f"fetch({listed.url!r})").value == "page"
        assert session.run("import os; os.kill(os.getpid(), 9)").state == "rolled_back"
        assert session.run(f"[fetch({listed.url!r}), fetch({unlisted.url!r})]").value == [
            "page",
            403,
        ]


@full
def test_a_router_reuses_a_container_only_for_the_same_list_and_proxy(engine, listed, unlisted):
    one, two = listed.authority, unlisted.authority
    key = hostcall.Key("egress", str(os.getpid()), engine)

    def visit(router, allowed, *addresses):
        spec = hostcall.Spec("fetch", egress="allowlist", allowed_hosts=[allowed])
        script = "hostname" + "".join(f"; wget -qO- http://{a}/ || printf no" for a in addresses)
        with router.acquire(key, spec, timeout=PATIENCE) as sandbox:
            return sandbox.exec(script, timeout=PATIENCE).stdout.split()

    with (
        hostcall.Router(min_isolation="container") as router,
        hostcall.Router(min_isolation="container") as other,
    ):
        router.add(f"{engine}:{BUSYBOX}")
        other.add(f"{engine}:{BUSYBOX}")
        name, pages = visit(router, one, one, two)
        assert pages == b"pageno"
        assert visit(router, one, one, two) == [name, pages]
        other_name, pages = visit(other, two, one, two)
        assert (other_name != name, pages) == (True, b"nopage")
        with pytest.raises(hostcall.errors.ExistsError):
            visit(router, two)


@full
@pytest.mark.usefixtures("allowlist")
def test_only_its_owner_enters_the_folder_and_gc_removes_a_killed_hosts(host, engine):
    process = start_until_handover(host, engine)
    (folder,), (container,) = host.tmp.iterdir(), made_by(engine, process)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert gc(host, "--sandbox", engine, "--dry-run")[str(folder)] == "in_use"
    process.kill()
    process.wait()
    host.write("go", "")
    os.chown(folder, NOBODY, NOBODY)
    assert str(folder) not in gc(host, "--sandbox", engine, "--dry-run")
    os.chown(folder, os.geteuid(), os.getegid())
    assert gc(host, "--sandbox", engine)[str(folder)] == "removed"
    assert list(host.tmp.iterdir()) == []
    assert container not in client(engine, "ps", "--all", "--format", "{{.Names}}")


@full
@pytest.mark.usefixtures("allowlist")
def test_a_cancelled_open_leaves_nothing(host, engine):
    process = start_until_handover(host, engine)
    process.send_signal(signal.SIGINT)
    assert host.result(process)["status"] == "cancelled"
    assert made_by(engine, process) == [] and list(host.tmp.iterdir()) == []


@full
@pytest.mark.usefixtures("allowlist")
def test_a_container_that_cannot_start_leaves_nothing_and_blames_no_egress(host, engine):
    process = start(host, f"{engine}:{PYTHON}", "--sandbox-opt", "user=absent")
    error = host.result(process)["error"]
    assert error["code"] == "backend" and "absent" in error["message"], error
    assert made_by(engine, process) == [] and list(host.tmp.iterdir()) == []


@full
@pytest.mark.usefixtures("allowlist")
@pytest.mark.parametrize("scheme", ["tcp", "ssh"])
@pytest.mark.parametrize("setting", ["DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST"])
def test_an_engine_behind_a_network_address_is_refused_without_a_word_to_it(host, setting, scheme):
    engine = "podman" if setting == "CONTAINER_HOST" else "docker"
    require(engine)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        if setting == "DOCKER_CONTEXT":
            host.env["DOCKER_CONFIG"] = str(host.dir)
            create = ["docker", "context", "create", "far", "--docker", f"host={address}"]
            subprocess.run(create, env=host.env, check=True, capture_output=True)
            del host.env["DOCKER_HOST"]
            address = "far"
        host.env[setting] = address
        assert f"{engine} is reached over {scheme}" in refusal(
            host, start(host, f"{engine}:{PYTHON}")
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@full
@pytest.mark.usefixtures("allowlist")
def test_an_engine_that_has_other_files_is_refused(host):
    require("docker")
    arguments = host.arguments("", "--json", "--sandbox", f"docker:{PYTHON}")
    process = in_own_tmpfs(host, "exec", *arguments)
    assert f"docker does not see this machine's {host.tmp}" in refusal(host, process)
    assert made_by("docker", process) == []


@full
@pytest.mark.usefixtures("allowlist")
def test_the_hosts_tmpdir_may_be_mounted_noexec(host, listed):
    require("podman")
    code = f"ls -A /tmp; wget -qO- {listed.url}/".encode()
    arguments = host.arguments(code, "--interpreter", "sh", "--sandbox", f"podman:{BUSYBOX}")
    done = host.finish(in_own_tmpfs(host, "noexec", *arguments))
    assert done.stdout == b"page", done


@full
@pytest.mark.usefixtures("allowlist")
def test_gvisor_is_refused_whether_or_not_it_is_asked_for(host):
    require("docker")
    process = start(host, f"docker:{PYTHON}", "--sandbox-opt", "runtime=runsc")
    assert "gVisor has a network stack of its own" in refusal(host, process)
    # As if it were the daemon's default runtime.
    wrap_client(host, "docker", '[ "$1" != run ] || { shift; set -- run --runtime=runsc "$@"; }')
    process = start(host, f"docker:{PYTHON}")
    assert "cannot hand a socket to the host's proxy" in refusal(host, process)
    assert made_by("docker", process) == []


@full
@pytest.mark.usefixtures("allowlist")
@pytest.mark.parametrize("name", ["docker-attach", "podman-attach", "k8s", "k8s-attach"])
def test_a_sandbox_whose_network_is_not_ours_is_refused(host, name):
    require(next(row.engine for row in ROWS if row.name == name))
    message = refusal(host, start(host, f"{name}:any", "--min-isolation", "none"))
    assert f"the {name} sandbox cannot give allowlist" in message and "on this machine" in message

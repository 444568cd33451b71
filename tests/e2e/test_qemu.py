"""The qemu sandbox through the command: starting, ending, and what is said when it cannot start."""

import json
import os
import platform
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import machine
import pytest
from harness import wait_for
from website import FETCH

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="qemu needs an x86-64 host")

QEMU = "/usr/bin/qemu-system-x86_64"
# It stands in for QEMU, and so for a guest that has taken over its kernel.
FAKE_QEMU = """#!/usr/bin/python3
import os, struct, sys, time
def send(channel, kind, lane=0, body=b"", size=None):
    os.write(3, struct.pack("QIHH", channel, size or len(body), kind, lane) + body)
READY, OPEN, ANSWER, DATA = 1, 2, 3, 4
{}
time.sleep(300)
"""


@pytest.fixture(autouse=True)
def cache(host):
    host.env["XDG_CACHE_HOME"] = str(host.dir / "cache")
    return host.dir / "cache/hostcall/qemu"


@pytest.fixture
def kernel(host):
    """A copy that any user can read, with only the modules that matter."""
    folder = host.dir / "kernel"
    for pattern in (
        "vmlinuz-*",
        "modules.builtin",
        "virtio*.ko*",
        "9p*.ko*",
        "netfs.ko*",
        "fscache*.ko*",
    ):
        for path in machine.UNPACKED.rglob(pattern):
            copy = folder / path.relative_to(machine.UNPACKED)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
    return folder / "boot" / machine.kernel().name


def failure(result):
    assert result["exit_status"] != 0, result
    return result["error"]["message"]


def module(kernel, name):
    (path,) = kernel.parents[1].rglob(f"{name}.ko*")
    return path


def hide_payload(kernel):
    """Leaves the image bootable, but with nothing that hostcall can find to unpack."""
    with kernel.open("r+b") as image:
        image.seek(0x24C)
        image.write(bytes(4))


def run_with_mounts(host, mounts, *flags):
    """Runs in a mount namespace whose /dev has no kvm, so even the default mode cannot open it."""
    host.become_ordinary_user()
    private = ["--dev-bind", "/", "/", "--dev", "/dev", *mounts, host.command]
    return host.result(
        host.spawn(*private, *host.arguments(b"", "--json", *flags), program="bwrap")
    )


def run_fake_qemu(host, kernel, code, *flags):
    fake = host.write("qemu", FAKE_QEMU.format(code))
    fake.chmod(0o755)
    hide_payload(kernel)
    settings = machine.flags(kernel=kernel, accel="tcg")
    return run_with_mounts(host, ["--ro-bind", fake, QEMU], *settings, *flags)


def descendants(pid):
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_an_ordinary_users_program_calls_a_tool_from_another_kernel(host, kernel, cache):
    host.become_ordinary_user()
    code = "import os; print(host_tools.echo(n=1), os.uname().release, os.getuid())"
    release = kernel.name.removeprefix("vmlinuz-")
    assert host.output(code, *machine.flags(kernel=kernel)) == f"{{'n': 1}} {release} 1000"
    assert sorted(path.name.split("-")[0] for path in cache.iterdir()) == ["initramfs", "kernel"]
    assert list(host.tmp.iterdir()) == []


def test_emulation_is_refused_where_a_microvm_is_asked_for(host):
    result = host.run("", *machine.flags(accel="tcg"), "--min-isolation", "microvm")
    assert "gives container isolation, which is below the floor of microvm" in failure(result)


@pytest.mark.parametrize(
    "mounts", [[], ["--dev-bind", "/dev/null", "/dev/kvm"]], ids=["missing", "unusable"]
)
def test_the_default_is_a_microvm_and_never_falls_back(host, kernel, mounts):
    hide_payload(kernel)
    flags = machine.flags(kernel=kernel, accel=None)
    result = run_with_mounts(host, mounts, *flags, "--min-isolation", "microvm")
    assert "cannot use /dev/kvm" in failure(result) and "accel=tcg" in failure(result)


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("accel=hvf", "accel=hvf must be kvm"),
        ("cpus=0.5", "cpus=0.5 must be a whole number from 1 to 255"),
        ("memory=64m", "not a size of at least 256m"),
        ("workspace=big", "the qemu setting workspace=big"),
        ("workspace=4g", "does not fit in a machine of 2048 MiB; raise the qemu setting memory"),
        ("disk=1g", 'no setting "disk"; it has accel, kernel, cpus, workspace, memory'),
        ("kernel=/nonexistent", "cannot read the kernel /nonexistent"),
        ("kernel=/bin/sh", "/bin/sh is not a Linux kernel image"),
    ],
)
def test_a_bad_setting_is_named(host, setting, complaint):
    result = host.run("", *machine.flags(accel="tcg"), "--sandbox-opt", setting)
    assert complaint in failure(result)


def test_a_host_without_qemu_is_told_what_to_install(host, kernel):
    mounts = ["--ro-bind", host.write("nothing", ""), QEMU]
    result = run_with_mounts(host, mounts, *machine.flags(kernel=kernel, accel="tcg"))
    assert "apt install qemu-system-x86" in failure(result)


def test_a_host_without_a_kernel_is_told_what_to_install(host):
    modules = ["--tmpfs", "/usr/lib/modules"] if os.path.isdir("/usr/lib/modules") else []
    flags = machine.flags(kernel=None, accel="tcg")
    result = run_with_mounts(host, ["--tmpfs", "/boot", *modules], *flags)
    assert "needs a kernel" in failure(result) and "apt install linux-image-amd64" in failure(
        result
    )


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda kernel: module(kernel, "9pnet").unlink(), "lacks the module 9pnet"),
        (lambda kernel: kernel.chmod(0), "may not read the kernel"),
        (lambda kernel: module(kernel, "9p").write_bytes(b"\x1f\x8bxx"), "cannot unpack"),
    ],
    ids=["no 9p", "unreadable", "damaged module"],
)
def test_a_kernel_that_will_not_do_is_explained(host, kernel, cache, spoil, complaint):
    host.become_ordinary_user()
    spoil(kernel)
    assert complaint in failure(host.run("", *machine.flags(kernel=kernel, accel="tcg")))
    assert not cache.exists()


def test_the_initramfs_is_made_once_and_again_if_it_is_damaged(host, kernel, cache):
    def initramfs():
        code = 'import zlib; sys.exit(f\'crc {zlib.crc32(open("/initramfs", "rb").read())}\')'
        log = failure(run_fake_qemu(host, kernel, code))
        assert "did not start: crc" in log
        return log

    first = initramfs()
    (cached,) = cache.glob("initramfs-*")
    outdated = cache / "kernel-outdated"
    outdated.touch()
    os.utime(outdated, (0, 0))
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-100])
    assert (initramfs(), cached.read_bytes()) == (first, whole)
    assert not outdated.exists()
    module(kernel, "9p").unlink()
    assert initramfs() == first


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("send(0, DATA, 2, b'x')", "a frame before its greeting"),
        ("send(0, READY); os.read(3, 9); send(0, DATA, 2, size=1 << 31)", "of the wrong size"),
        ("send(0, READY); os.read(3, 9); send(800, DATA, 2, b'x')", "that was never opened"),
    ],
)
def test_a_bad_frame_ends_the_machine_and_is_named(host, kernel, code, fault):
    result = run_fake_qemu(host, kernel, code)
    assert "the guest broke the protocol" in failure(result) and fault in failure(result)


@pytest.mark.full
def test_qemu_is_confined_and_dies_with_a_killed_host(host):
    process = host.start("print(flush=True); import time; time.sleep(300)", *machine.flags())
    process.stdout.readline()
    started = descendants(process.pid)
    (qemu,) = (
        Path(f"/proc/{pid}")
        for pid in started
        if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(QEMU.encode())
    )
    status = dict(line.split(":\t") for line in (qemu / "status").read_text().splitlines())
    assert "0" not in status["Uid"].split() and int(status["CapEff"], 16) == 0
    own = Path("/proc/self/status").read_text().partition("Seccomp_filters:")[2].split()[0]
    assert int(status["Seccomp_filters"]) == int(own) + 2
    interfaces = (qemu / "net/dev").read_text().splitlines()[2:]
    assert [line.split(":")[0].strip() for line in interfaces] == ["lo"]
    process.kill()
    wait_for(lambda: not any(map(is_running, started)))
    assert list(host.tmp.iterdir()) == []


@pytest.mark.full
def test_an_installed_kernel_boots_with_itself_and_its_modules_packed(host, kernel):
    for name, packer in {"9p": ["xz"], "9pnet": ["zstd", "-q", "--rm"], "netfs": ["gzip"]}.items():
        if (path := module(kernel, name)).suffix == ".ko":
            subprocess.run([*packer, path], check=True)
    hide_payload(kernel)
    mounts = ["--tmpfs", "/boot", "--symlink", kernel, f"/boot/{kernel.name}"]
    mounts += ["--symlink", "/bin/sh", "/boot/vmlinuz-99"]
    result = run_with_mounts(host, mounts, *machine.flags(kernel=None, accel="tcg"))
    assert (result["status"], result["exit_status"]) == ("exited", 0), result


@pytest.mark.full
@pytest.mark.usefixtures("no_upstream_proxy")
def test_every_conformance_suite_passes(host, listed, unlisted):
    urls = ["--allowed-url", listed.url, "--denied-url", unlisted.url]
    egress = ["--egress", "allowlist", "--allow-host", listed.authority, *urls]
    flags = machine.flags(memory="512m", processes=48, workspace="64m")
    # Emulation beside another stage of CI gets a small part of one processor.
    check = host.spawn("check", "--json", "--timeout", "900", *flags, *egress)
    done = host.finish(check, seconds=1800)
    assert done.returncode == 0, done.stdout
    suites = json.loads(done.stdout)["suites"]
    assert len(suites) == 7 and listed.asked and not unlisted.asked, suites


@pytest.mark.full
@pytest.mark.usefixtures("no_upstream_proxy")
def test_unrestricted_egress_reaches_any_host_but_only_through_the_proxy(host, unlisted):
    unlisted.pages["/large"] = b"0123456789abcdef" * (1 << 19)
    code = f"""{FETCH}
import socket
from concurrent.futures import ThreadPoolExecutor
print(set(ThreadPoolExecutor(8).map(fetch, ["{unlisted.url}"] * 16)))
print(fetch("{unlisted.url}/large") == "0123456789abcdef" * (1 << 19))
print(socket.if_nameindex(), socket.socket().connect_ex(("127.0.0.1", {unlisted.server_port})) != 0)
"""
    lines = host.output(code, *machine.flags(), "--egress", "unrestricted").splitlines()
    assert lines == ["{'page'}", "True", "[(1, 'lo')] True"]


@pytest.mark.full
def test_twenty_boots_of_twenty_succeed(host):
    program = host.write("program.sh", "echo booted")

    def boot(_):
        done = host.invoke("run", program, *host.flags, *machine.flags())
        return done.returncode, done.stdout, done.stderr

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(boot, range(20))) == [(0, b"booted\n", b"")] * 20


@pytest.mark.full
def test_a_machine_whose_memory_is_filled_with_files_says_so(host):
    code = "for f in /dev/shm/f /tmp/f f; do head -c 100000000 /dev/zero >$f; done; sleep 300"
    flags = machine.flags(memory="256m", workspace="100m")
    done = host.invoke("run", host.write("program.sh", code), "--json", *host.flags, *flags)
    assert "raise the setting `memory`); open" in json.loads(done.stdout)["error"]["message"]

"""One virtual machine, through Python's API."""

import os
import platform
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hostcall
import machine
import pytest
from harness import PATIENCE

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="qemu needs an x86-64 host"),
]


@hostcall.tool
def double(n: int) -> int:
    return 2 * n


@pytest.fixture(scope="module")
def share():
    with (
        tempfile.TemporaryDirectory(prefix="hostcall-test-") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("XDG_CACHE_HOME", folder)
        os.chmod(folder, 0o755)
        shared = Path(folder, "a, b")
        shared.mkdir(0o755)
        (shared / "note").write_text("shared")
        Path(folder, "secret").write_text("")
        yield shared


@pytest.fixture(scope="module")
def sandbox(share):
    settings = machine.settings(memory="512m", cpus=2, workspace="16m", share=str(share))
    options = {"min_isolation": machine.ISOLATION, "settings": settings, "timeout": PATIENCE}
    with hostcall.open_sandbox("qemu", **options) as opened:
        yield opened


def test_the_machine_has_its_settings_and_sees_only_its_share(guest, share):
    code = f"""
import errno, os, shutil
memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
print(os.cpu_count(), 400 < memory <= 512, shutil.disk_usage("/workspace").total >> 20)
print(open("{share}/note").read(), os.listdir("{share.parent}"))
try:
    open("{share}/note", "w")
except OSError as error:
    print(error.errno in (errno.EROFS, errno.EACCES), host_tools.double(n=21))
"""
    assert guest(code, double) == ["2 True 16", "shared ['a, b']", "True 42"]


def test_a_change_to_a_share_is_seen_at_once(sandbox, share):
    for text in ("one", "a longer one", "2"):
        (share / "changing").write_text(text)
        assert sandbox.exec(f"cat '{share}/changing'", timeout=PATIENCE).stdout == text.encode()


def test_large_files_and_outputs_arrive_whole_side_by_side(sandbox):
    def round_trip(number):
        content = os.urandom(1_000_003 + number)
        sandbox.write(f"file-{number}", content)
        echoed = sandbox.exec(f"cat file-{number}", timeout=PATIENCE).stdout
        return sandbox.read(f"file-{number}") == content == echoed

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(round_trip, range(6)))
    sandbox.exec("rm file-*", timeout=PATIENCE)


def test_a_file_that_does_not_fit_is_an_error(sandbox):
    with pytest.raises(hostcall.errors.GuestError, match="No space left"):
        sandbox.write("large", bytes(17 << 20))
    assert sandbox.exec("rm large", timeout=PATIENCE).exit_code == 0


def test_a_session_rolls_back_after_a_crash_a_timeout_and_too_much_memory(sandbox):
    deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass"
    with hostcall.Session(
        tools=[double], sandbox=sandbox, setup="n = 1", timeout=PATIENCE
    ) as session:
        crashed = session.run("n = 2; import os; os.kill(os.getpid(), 9)")
        stuck = session.run(f"n = 3; {deaf}", timeout=5)
        greedy = session.run("n = 4; hog = b'x' * (370 << 20); import time; time.sleep(200)")
        assert [crashed.state, stuck.state, greedy.state] == ["rolled_back"] * 3
        assert (stuck.status, greedy.status) == ("timeout", "limit")
        assert session.run("import host_tools; host_tools.double(n=n)").value == 2


def test_a_run_by_name_has_the_hosts_venv_and_time_zone(share, monkeypatch):
    venv = share.parent / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (next(venv.glob("lib/*/site-packages")) / "private.py").write_text("answer = 42")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    result = hostcall.run(
        "import private, time; print(private.answer, time.tzname[0])",
        sandbox="qemu",
        settings=machine.settings(),
        interpreter=venv / "bin/python",
        timeout=PATIENCE,
    )
    assert result.check().stdout == "42 JST\n"

"""What is particular to ssh."""

import socket
from pathlib import Path

import pytest
from harness import wait_for
from rows import BUSYBOX, PYTHON, require, ssh_flags
from test_exec_sandbox import refusal

WAIT = "host_tools.wait_for(tool='never')"


@pytest.fixture(autouse=True)
def server():
    require("ssh")


def clients(host):
    """The command lines that name a control socket of this host."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found.append(path.read_bytes())
        except OSError:
            continue
    return [line for line in found if f"{host.tmp}/hostcall-ssh-".encode() in line]


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_the_shared_connection_ends_with_the_host(host, end):
    process = host.start(WAIT, *ssh_flags(PYTHON))
    wait_for(lambda: host.calls() or process.poll() is not None)
    assert any(b"[mux]" in line for line in clients(host))
    getattr(process, end)()
    (host.dir / "calls").write_text("never\n")
    wait_for(lambda: not clients(host) and not list(host.tmp.iterdir()))


def test_more_execs_at_once_than_the_server_has_sessions_succeed(host):
    code = """
        import asyncio
        async def main():
            return await asyncio.gather(*(host_tools.aio.echo(v=v) for v in range(32)))
        print(sum(reply["v"] for reply in asyncio.run(main())))
    """
    flags = ["--channel", "poll", "--max-parallel", "32"]
    assert host.output(code, *ssh_flags(PYTHON), *flags) == "496"


def test_a_program_of_apostrophes_survives_the_login_shell(host):
    code = 'print(len("' + "'" * 15000 + '"))'
    assert host.output(code, *ssh_flags(PYTHON)) == "15000"


def test_exit_code_255_is_the_programs(host):
    result = host.run("raise SystemExit(255)", *ssh_flags(PYTHON))
    assert (result["status"], result["exit_code"]) == ("exited", 255), result


def test_a_closed_port_is_named(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = f"port={closed.getsockname()[1]}"
        message = refusal(host, *ssh_flags(BUSYBOX), "--sandbox-opt", port)
    assert "cannot reach busybox@guest" in message and "Connection refused" in message
    assert not list(host.tmp.iterdir())


def test_a_refused_login_is_named(host):
    assert "Permission denied" in refusal(host, *ssh_flags("stranger"))


def test_an_unknown_host_key_is_refused_without_a_prompt(host):
    flags = ["--sandbox-opt", "option=HostKeyAlias=another"]
    assert "Host key verification failed" in refusal(host, *ssh_flags(BUSYBOX), *flags)


def test_a_host_that_starts_with_a_dash_stays_a_name(host):
    message = refusal(host, *ssh_flags(BUSYBOX), "--sandbox", "ssh:-V")
    assert "hostname" in message and "OpenSSH" not in message

"""Output, files and processes that default settings must not lose track of."""

import resource

import pytest
from harness import Sleeper

FILLS_THE_DISK = """
    import os
    with open("big", "wb", 0) as big:
        try:
            while True: big.write(b"x" * 65536)
        except OSError: pass
    for n in range({lines}): print("line", n)
    os.remove("big")
"""
DETACHES = """
    import resource, subprocess as p
    p.Popen({argv}, start_new_session=True, stdout=p.DEVNULL, stderr=p.DEVNULL, env={{}},
            preexec_fn=lambda: resource.setrlimit(resource.{limit}, (1 << 20, 1 << 20)))
"""


def test_output_that_a_full_disk_loses_is_no_success(host, channel):
    result = host.run(FILLS_THE_DISK.format(lines=30_000), "--sandbox-opt", "workspace=8m")
    assert result["stdout"].count("\n") < 30_000
    assert (result["status"], result["truncated"]) == ("limit", True)
    assert "disk was full" in result["error"]["message"]


def test_a_little_output_survives_a_full_disk(host):
    printed = host.output(FILLS_THE_DISK.format(lines=100), "--sandbox-opt", "workspace=8m")
    assert printed.count("line") == 100


@pytest.mark.parametrize("ending", ["process.exit(3)", "process.kill(process.pid, 9)"])
@pytest.mark.parametrize(("stream", "method"), [("stdout", "log"), ("stderr", "error")])
def test_node_delivers_all_that_it_printed_before_a_sudden_end(host, stream, method, ending):
    code = f"console.{method}('x'.repeat(800000)); {ending}"
    assert host.run(code.encode(), "--lang", "javascript")[stream] == "x" * 800_000 + "\n"


def test_a_program_may_close_the_shims_descriptors(host, channel):
    code = """
        import os
        host_tools.mark()
        os.closerange(3, 1024)
        files = [open(f"f{n}", "w+b") for n in range(6)]
        print(host_tools.echo(v=1), sum(os.path.getsize(f.name) for f in files))
    """
    assert host.output(code) == "{'v': 1} 0"


def test_javascript_may_close_the_request_fifo(host):
    code = b"""
        import fs from "node:fs"; import tools from "host_tools";
        await tools.mark();
        const open = (fd) => { try { return fs.readlinkSync(`/proc/self/fd/${fd}`) } catch {} };
        fs.closeSync(+fs.readdirSync("/proc/self/fd").find((fd) => open(fd)?.endsWith("requests")));
        const files = [0, 1, 2].map((n) => fs.openSync(`f${n}`, "w+"));
        console.log((await tools.echo({v: 1})).v, ...files.map((fd) => fs.fstatSync(fd).size));
    """
    assert host.output(code, "--lang", "javascript") == "1 0 0 0"


def test_a_detached_child_is_found_when_the_host_has_a_file_size_limit(host):
    host.use_local_sandbox()
    child = Sleeper()
    process = host.start(
        DETACHES.format(argv=child.argv, limit="RLIMIT_FSIZE"),
        "--json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30)),
    )
    assert host.result(process)["stop"] == {"signal": "sent", "reach": "run", "confirmed": True}
    assert child.count() == 0


@pytest.fixture
def own_processes(host):
    """Runs the command in a pid namespace, so that no other test sees the stray that it leaves."""
    host.use_local_sandbox()
    script = 'sleep 0.02; "$@"'
    return ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "sh", "-c", script, "sh"]


def test_a_child_that_sheds_every_tag_leaves_the_stop_unconfirmed(host, own_processes):
    code = DETACHES.format(argv=["sleep", "5"], limit="RLIMIT_RSS")
    arguments = host.arguments(code, "--json")
    result = host.result(host.spawn(*own_processes, host.command, *arguments, program="bwrap"))
    assert result["status"] == "exited"
    assert not result["stop"]["confirmed"] and result["stop"]["reach"] != "run"


def test_no_child_hides_from_bwrap(host):
    child = Sleeper()
    result = host.run(DETACHES.format(argv=child.argv, limit="RLIMIT_RSS"))
    assert result["stop"] == {"signal": "sent", "reach": "run", "confirmed": True}

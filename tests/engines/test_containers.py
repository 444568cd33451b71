"""Docker, Podman and gVisor, seen from the engine's side too."""

import contextlib
import json

import pytest
from harness import BUILD, NOBODY, PATIENCE, wait_for
from rows import BUSYBOX, NODE, PYTHON, ROWS, attach_flags, client, container, require


def on_rows(*names):
    rows = [row for row in ROWS if row.name in names]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.name, indirect=True)


CREATED = ("docker", "podman", "gvisor")
ATTACHED = ("docker-attach", "podman-attach")
SAY_HOSTNAME = "import os; print(os.uname().nodename)\n"


@pytest.fixture
def attach(host, engine):
    """attach(OPTION...) starts a container for `host`, and returns a way to run commands in it."""
    with contextlib.ExitStack() as stack:

        def start(*options):
            name = stack.enter_context(container(engine, PYTHON, *options))
            host.flags += [*attach_flags(engine, name), "--work-root", "/tmp"]
            return lambda *argv: client(engine, "exec", name, *argv)

        yield start


def containers(engine):
    return client(engine, "ps", "--all", "--quiet").split()


def refusal(host, *flags):
    result = host.run("host_tools.mark()", *flags)
    assert (result["status"], result["exit_status"], host.calls()) == ("error", 125, []), result
    return result["error"]["message"]


@on_rows(*CREATED)
@pytest.mark.usefixtures("python_guest")
def test_a_container_that_hostcall_makes_is_not_root_and_goes_with_the_run(host, row):
    name, uid = host.output(SAY_HOSTNAME + "print(os.getuid())").split()
    assert uid != "0"
    assert name not in containers(row.engine)


@on_rows(*CREATED)
@pytest.mark.usefixtures("python_guest")
def test_a_container_has_the_hosts_time_zone_and_gives_up_matching_files(host):
    host.env["TZ"] = "Europe/Berlin"
    code = "import time; open('a.csv', 'w').write(time.strftime('%z', time.localtime(1.72e9)))"
    host.output(code, "--out=**/*.csv")
    assert (host.dir / "a.csv").read_text() == "+0200"


@on_rows(*CREATED)
def test_the_node_image_runs_node(host, enter):
    enter(NODE)
    assert host.output(b"node -p '6 * 7'", "--interpreter", "sh") == "42"


@on_rows(*CREATED, *ATTACHED)
@pytest.mark.usefixtures("python_guest")
def test_a_container_that_dies_ends_the_run_with_that_cause(host, row, channel):
    code = "import os; host_tools.note(name=os.uname().nodename); host_tools.wait_for(tool='never')"
    host.config["tools"]["note"] = {"command": ["tee", "note.json"]}
    process = host.start(code, "--json")
    wait_for(lambda: host.calls() or process.poll() is not None)
    assert host.calls(), host.result(process)
    client(row.engine, "kill", json.loads((host.dir / "note.json").read_text())["name"])
    result = host.result(process)
    assert (result["status"], result["exit_status"]) == ("error", 125), result
    assert result["error"]["code"] == "sandbox_gone", result
    assert host.calls() == ["wait_for"]


def test_a_guest_that_is_not_root_owns_its_inputs_and_leaves_nothing(host, attach):
    inside = attach("--user", f"{NOBODY}:{NOBODY}")
    code = """
        import os
        with open("in.txt", "a") as file:
            file.write(host_tools.mark())
        os.makedirs("locked/inner"); os.chmod("locked", 0)
        print(os.getuid())
    """
    flags = ["--in", host.write("in.txt", "a "), "--out", "in.txt", "--out-dir", "out"]
    assert host.output(code, *flags) == str(NOBODY)
    assert (host.dir / "out/in.txt").read_text() == "a mark"
    assert inside("ls", "-A", "/tmp") == ""


@pytest.mark.parametrize("channel_name", ["exchange", "poll"])
def test_files_written_as_root_serve_a_program_that_is_not_root(host, channel_name):
    require("docker")
    (host.dir / "data/deep").mkdir(parents=True)
    host.write("data/deep/in.txt", "input")
    host.write("data/run", "#!/bin/sh\necho ran").chmod(0o755)
    code = """
import host_tools, os
print(os.getuid(), os.stat("data/deep/in.txt").st_uid, open("data/deep/in.txt").read())
print(host_tools.copy(text="x" * 300_000) == {"text": "x" * 300_000})
open("data/out.txt", "w").close()
os.system("data/run")
"""
    with container("docker", PYTHON, "--user", f"{NOBODY}:{NOBODY}") as name:
        host.env["CONTAINER"] = name
        done = host.invoke(channel_name, code, program=BUILD / "tests/root_writing_host")
        assert (done.returncode, done.stdout) == (0, b"65534 0 input\nTrue\nran\n"), done
        assert client("docker", "exec", name, "ls", "-A", "/tmp") == ""


def test_a_timeout_stops_its_own_run_and_not_its_neighbour(host, attach, channel):
    inside = attach()
    # It waits through every try below, which on a busy machine outlasts a tool's default timeout.
    host.add_tool("wait_for", "wait_for", timeout=PATIENCE)
    neighbour = host.start(
        """
        import subprocess
        child = subprocess.Popen(["sleep", "1111"], start_new_session=True)
        host_tools.wait_for(tool="release")
        print(child.poll(), host_tools.echo(n=1))
        """,
        "--json",
    )
    wait_for(lambda: host.calls() or neighbour.poll() is not None)

    code = """
        import signal, subprocess
        subprocess.Popen(["sleep", "2222"], start_new_session=True)
        host_tools.mark()
        signal.pause()
    """
    seconds = 4
    # On a busy machine the time can run out before the program gets going.
    while "mark" not in host.calls():
        assert seconds < PATIENCE
        result = host.run(code, "--timeout", str(seconds))
        assert (result["status"], result["exit_status"]) == ("timeout", 124), result
        seconds *= 3
    assert result["stop"]["confirmed"] and result["reclaimed"], result
    assert "sleep 2222" not in inside("ps")

    with open(host.dir / "calls", "a") as calls:
        calls.write("release\n")
    result = host.result(neighbour)
    assert (result["exit_status"], result["stdout"]) == (0, "None {'n': 1}\n"), result
    assert "sleep 1111" not in inside("ps")
    assert inside("ls", "-A", "/tmp") == ""


@pytest.mark.parametrize("suffix", ["", "-attach"])
def test_a_missing_client_is_named(host, engine, suffix):
    host.env["PATH"] = str(host.tmp)
    flags = attach_flags(engine, "any") if suffix else ["--sandbox", f"{engine}:{PYTHON}"]
    message = refusal(host, *flags)
    assert engine in message and "install" in message


def test_a_stopped_daemon_is_named_by_its_socket(host, engine):
    variable = {"docker": "DOCKER_HOST", "podman": "CONTAINER_HOST"}[engine]
    host.env[variable] = f"unix://{host.dir}/stopped.sock"
    assert "stopped.sock" in refusal(host, "--sandbox", f"{engine}:{PYTHON}")


def test_an_unknown_image_is_named(host, engine):
    # An image ID, which no engine would look for in a registry.
    image = "0123456789abcdef" * 4
    assert image in refusal(host, "--sandbox", f"{engine}:{image}")


def test_an_unknown_container_is_named(host, engine):
    message = refusal(host, *attach_flags(engine, "hostcall-test-absent"))
    assert "hostcall-test-absent" in message and "no such" in message.lower()


def test_an_image_without_python_is_told_from_a_failing_program(host, engine):
    assert "python3" in refusal(host, "--sandbox", f"{engine}:{BUSYBOX}")

"""`hostcall serve` keeps an interpreter for each workspace, and forks a clean one otherwise."""

import re
import time

import pytest
from harness import Sleeper, wait_for
from rpc_client import Client, text_of


@pytest.fixture
def connect(host):
    clients = []

    def start(*flags):
        clients.append(Client(host, *flags))
        return clients[-1]

    yield start
    for client in clients:
        client.close()


def new_workspace(client, code="", **arguments):
    result = client.execute(code, workspace="new", **arguments)
    assert not result["isError"], text_of(result)
    return {"workspace": re.search(r"workspace: (\w+)", text_of(result))[1], **arguments}


def test_a_workspace_keeps_each_languages_variables_and_shows_values(connect):
    client = connect()
    here = new_workspace(client, "a = 20; open('f', 'w').write('shared')")
    client.execute("const a = 'js'", language="javascript", **here)
    assert "[value]\n21" in text_of(client.execute("a + 1", **here))
    assert client.output("console.log(a)", language="javascript", **here) == "js"
    assert client.output("cat f", language="sh", **here) == "shared"
    assert "NameError" in text_of(client.execute("a"))


def test_the_model_is_told_of_a_rollback(connect):
    client = connect()
    here = new_workspace(client, "a = 1")
    assert "not undone" in text_of(client.execute("a = 2; import os; os.abort()", **here))
    assert client.output("print(a)", **here) == "1"


def test_an_idle_workspace_ends_and_its_handle_says_why(connect):
    client, sleeper = connect("--idle-timeout", "0.5"), Sleeper()
    here = new_workspace(client, f"import subprocess; subprocess.Popen({list(sleeper.argv)})")
    wait_for(lambda: not sleeper.count())
    assert "idle for too long" in text_of(client.execute("1", **here))
    time.sleep(0.6)  # so that the spare template expires too
    assert client.output("print(1)") == "1"


def test_a_workspace_that_a_successful_program_filled_can_be_freed(connect):
    client = connect("--sandbox-opt", "workspace=4m")
    here = new_workspace(client, "import os")
    assert not client.execute("os.system('cat /dev/zero >big')", **here)["isError"]
    assert client.output("os.remove('big'); print(host_tools.echo(n=1))", **here) == "{'n': 1}"


def test_plain_executions_fork_one_template_and_share_nothing(host, connect):
    client = connect(
        "--setup", host.write("setup.py", "import json, os, random\nborn = os.urandom(8)")
    )
    program = """
places = ["f", "/tmp/f", "/dev/shm/f"]
print(born.hex(), random.random(), hasattr(json, "mark") or any(map(os.path.exists, places)))
json.mark = [open(place, "w").close() for place in places]
"""
    templates, numbers, leaks = zip(
        *(client.output(program).split() for _ in range(8)), strict=True
    )
    assert len(set(templates)) <= 4
    assert len(set(numbers)) == 8
    assert set(leaks) == {"False"}


@pytest.mark.parametrize("place", ["os.getcwd()", "os.path.dirname(os.getcwd())", "'/tmp'"])
def test_each_execution_finds_the_setups_files_as_it_left_them(host, connect, place):
    setup = f"import os\npath = {place} + '/data'\nwith open(path, 'w') as f: f.write('new')"
    client = connect("--setup", host.write("setup.py", setup))
    for _ in range(3):
        assert client.output("print(open(path).read()); open(path, 'a').write('er'); pass") == "new"


def test_a_detached_child_is_dead_by_the_reply(connect):
    client, sleeper = connect(), Sleeper()
    client.execute(
        f"import subprocess; subprocess.Popen({list(sleeper.argv)}, start_new_session=True)"
    )
    assert sleeper.count() == 0


@pytest.mark.parametrize(
    ("language", "code"), [("python", "import os; os.kill(-1, 9)"), ("sh", "kill -KILL -1")]
)
def test_a_template_that_was_killed_fails_nobody(connect, language, code):
    client = connect()
    client.execute(code, language=language)
    assert [client.output("print(1)") for _ in range(3)] == ["1"] * 3


@pytest.mark.parametrize(
    ("name", "setup", "code"),
    [
        ("setup.py", "a = 7", "print(a)"),
        ("setup.js", "const a = 7", "console.log(a)"),
        ("setup.sh", "echo 7 >a", "cat a"),
    ],
)
def test_the_setup_preloads_every_execution_and_workspace(host, connect, name, setup, code):
    client = connect("--setup", host.write(name, setup))
    for workspace in ("", "new", ""):
        assert text_of(client.call("execute_code", code=code, workspace=workspace)).startswith(
            "7\n"
        )


@pytest.mark.parametrize("workspace", ["", "new"])
def test_a_failing_setup_is_reported(host, connect, workspace):
    client = connect("--setup", host.write("setup.py", "import no_such_module"))
    result = client.execute("print('ran')", workspace=workspace)
    assert result["isError"]
    assert re.search(r"setup.*no_such_module", text_of(result), re.DOTALL)
    assert "ran\n" not in text_of(result)
    assert client.output("echo 1", language="sh") == "1"

"""The programs under examples/ do what they say."""

import re
import shutil

import pytest
from harness import BUILD, ROOT


def test_the_c_host_serves_its_function(host):
    code = "import host_tools; print(host_tools.length(text='hello')); host_tools.length(text=5)"
    done = host.invoke(code, program=BUILD / "examples/host")
    assert (done.returncode, done.stdout) == (1, b"5\n")
    assert b"text must be a string" in done.stderr


def test_the_kind_passes_files_in_and_out_around_a_call(host):
    code = (
        "import host_tools, pathlib\n"
        "text = host_tools.echo(text=open('input.txt').read())['text']\n"
        "pathlib.Path('output.txt').write_text(text.upper())"
    )
    done = host.invoke(host.tools_file(), code, "quiet", program=BUILD / "examples/kind")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"QUIET", b"")
    assert host.calls() == ["echo"]


def git(host, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = host.invoke("-C", "repository", *identity, *arguments, program="git")
    assert done.returncode == 0, done.stderr


@pytest.fixture
def demo(host):
    """Runs a copy of the demo as an ordinary user, on the folder `repository`."""
    for folder in ("scripts", "examples"):
        shutil.copytree(ROOT / folder, host.dir / folder, ignore=shutil.ignore_patterns("eslint"))
    (host.dir / "repository").mkdir()
    host.become_ordinary_user()
    host.env = {name: value for name, value in host.env.items() if not name.startswith("GIT_")}
    host.env.update(HOSTCALL=str(host.command), HOME=str(host.dir))
    return lambda: host.invoke("repository", *host.flags, program=host.dir / "scripts/demo")


def test_the_demo_ranks_files_by_their_changes(host, demo):
    git(host, "init")
    for number in range(1, 19):
        for name, period in {"-busy *.c": 1, "é\n.txt": 2, "calm": 9}.items():
            if number % period == 0:
                host.write(f"repository/{name}", str(number))
        git(host, "add", ".")
        git(host, "commit", "-m", f"change {number}")
    done = demo()
    report = done.stdout.decode()
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^ +(\d+)  (.+?) +\d{4}-\d\d-\d\d  change 18$", report, re.MULTILINE)
    assert rows == [("18", "-busy *.c"), ("9", "é?.txt"), ("2", "calm")]
    assert re.search(r"^13 host calls took \d+\.\d\d s", report, re.MULTILINE)


def test_the_demo_takes_a_repository_without_commits(host, demo):
    git(host, "init")
    done = demo()
    assert done.returncode == 0 and b"no commits" in done.stdout


def test_the_demo_explains_a_folder_that_is_no_repository(host, demo):
    host.env["GIT_CEILING_DIRECTORIES"] = str(host.dir)
    done = demo()
    assert done.returncode == 1 and b"is not a git repository" in done.stderr

"""The examples of the guide to sessions print what it says."""

import re
import shlex

from harness import BUILD, ROOT

PAGE = (ROOT / "docs/guides/sessions.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.M | re.S)


def test_the_python_examples_print_what_their_comments_say(python):
    code = "\n".join(blocks("python"))
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", code, re.M)
    assert len(promised) >= 8
    assert python("-c", code).splitlines() == promised


def test_the_c_example_survives_a_crash(host):
    [command], [shown] = blocks("sh"), blocks("text")
    done = host.invoke(*shlex.split(command)[1:], program=BUILD / "examples/session")
    assert (done.returncode, done.stdout.decode()) == (0, shown), done.stderr


def test_the_demo_shows_a_session_that_survives_a_crash(host):
    assert host.invoke("init", "repository", program="git").returncode == 0
    host.env["HOSTCALL"] = str(BUILD / "hostcall")
    done = host.invoke("repository", program=ROOT / "scripts/demo")
    assert done.returncode == 0, done.stderr
    assert re.search(r"^\[rolled back.*\n>>> len\(squares\)\n100000$", done.stdout.decode(), re.M)

"""Which host files an output may replace."""

import os

import pytest

WRITE = "open('old', 'w').write('half'); open('new', 'w').write('why')\n"
BOTH = ("--out", "old", "--out", "new")


@pytest.mark.parametrize("ending", ["1 / 0", "import os; os.abort()"])
def test_a_failed_program_lands_only_new_files(host, ending):
    old = host.write("old", "whole")
    result = host.run(WRITE + ending, "--in", "old", *BOTH)
    assert result["status"] == "exited" and result["exit_status"] in (1, 134)
    assert (old.read_text(), (host.dir / "new").read_text()) == ("whole", "why")
    assert [each["name"] for each in result["outputs"]] == ["new"]
    assert [(each["name"], each["handle"]) for each in result["held_back"]] == [("old", None)]
    assert not list(host.dir.glob(".hostcall-*"))


def test_the_command_names_what_it_held_back(host):
    host.write("old", "whole")
    done = host.invoke(*host.arguments(WRITE + "exit(3)", *BOTH))
    assert done.returncode == 3 and b'"old" was held back' in done.stderr
    assert b'"new"' not in done.stderr


@pytest.mark.parametrize(("before", "after"), [(0o750, 0o750), (0o666, 0o666), (0o4755, 0o755)])
def test_a_replaced_file_keeps_its_mode(host, before, after):
    old = host.write("old", "whole")
    old.chmod(before)
    host.output(WRITE, *BOTH)
    assert (old.read_text(), old.stat().st_mode & 0o7777) == ("half", after)


def test_a_read_only_file_is_refused_before_the_run(host):
    old = host.write("old", "whole")
    old.chmod(0o444)
    result = host.run("host_tools.mark()\n" + WRITE, *BOTH)
    assert result["exit_status"] == 125 and "read-only" in result["error"]["message"]
    assert (old.read_text(), host.calls()) == ("whole", [])


def test_a_file_that_becomes_read_only_during_the_run_stays(host):
    old = host.write("old", "whole")
    host.config["tools"]["lock"] = {"command": ["sh", "-c", "chmod 444 old; echo 1"]}
    result = host.run("host_tools.lock()\n" + WRITE, *BOTH)
    assert "read-only" in result["error"]["message"] and old.read_text() == "whole"


def test_the_journal_is_not_replaced_under_another_spelling(host):
    (host.dir / "here").symlink_to(".")
    result = host.run(WRITE, *BOTH, "--journal", "here/old")
    assert result["exit_status"] == 125 and "journal" in result["error"]["message"]
    assert host.invoke("trace", "old").returncode == 0


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_tools_file_is_not_replaced_under_another_name(host, link):
    old = host.write("old", "{}")
    link(old, host.dir / "more.json")
    result = host.run(WRITE, *BOTH, "--tools", "more.json")
    assert "tools file" in result["error"]["message"] and old.read_text() == "{}"

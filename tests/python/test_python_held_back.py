"""What a failed program's outputs do to a sink, and the files that no output replaces."""

import hostcall
import pytest


def write(sandbox, exit_code, **options):
    code = f"printf half >a; printf kept >b; exit {exit_code}"
    outputs = ["a", hostcall.Output("b", consume=True)]
    return hostcall.run(code, language="sh", sandbox=sandbox, outputs=outputs, **options)


def test_a_function_gets_nothing_from_a_failed_program(sandbox):
    delivered = []
    result = write(sandbox, 1, output_sink=delivered.append)
    assert delivered == [] and list(result.outputs) == ["b"]
    assert {name: each.content for name, each in result.held_back.items()} == {"a": b"half"}


def test_a_directory_keeps_its_file_until_the_program_succeeds(sandbox, tmp_path):
    (tmp_path / "a").write_text("whole")
    assert write(sandbox, 1, output_sink=tmp_path).held_back["a"].content == b"half"
    assert (tmp_path / "a").read_text() == "whole"
    assert write(sandbox, 0, output_sink=tmp_path).held_back == {}
    assert (tmp_path / "a").read_text() == "half"


@pytest.mark.parametrize(("loaded", "moved"), [("a", "a"), ("a", "saved"), ("first", "first")])
def test_a_tools_file_stays_protected_when_it_is_saved_or_moved(sandbox, tmp_path, loaded, moved):
    for name in (loaded, moved):
        (tmp_path / name).write_text("{}")
    with hostcall.Registry() as tools:
        tools.load(tmp_path / loaded)
        (tmp_path / moved).rename(tmp_path / "a")
        with pytest.raises(hostcall.Error, match="tools file"):
            write(sandbox, 0, tools=tools, output_sink=tmp_path).check()
    assert (tmp_path / "a").read_text() == "{}"

"""Outputs that are patterns: what they match, and what they never bring back."""

import pytest


def run(host, names, *flags, then=""):
    code = f"""
        import os, pathlib
        for name in {names!r}:
            pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
            pathlib.Path(name).write_text("x")
        {then}"""
    return host.run(code, "--out-dir", "out", *flags)


def landed(result):
    assert result["exit_status"] == 0, result
    return [output["name"] for output in result["outputs"]]


@pytest.mark.parametrize("local", [False, True])
def test_patterns_bring_back_each_match_once_with_its_media_type(host, local):
    if local:
        host.use_local_sandbox()
    names = ["b.csv", "a.csv", ".a.csv", "x/c.csv", "x/y/d.json", "x/e", "charts/2/f.svg", "g.png"]
    patterns = ["./*.csv", "**/*.json", "charts/**", "[a-b].cs?", "g.*", "b.csv"]
    optional = ["--out-optional=*.md", "--out-optional=*.MD"]
    result = run(host, names, *(f"--out={each}" for each in patterns), *optional)
    assert landed(result) == ["a.csv", "x/y/d.json", "charts/2/f.svg", "g.png", "b.csv"]
    types = ["text/csv", "application/json", "image/svg+xml", "text/plain", "text/csv"]
    assert [output["media_type"] for output in result["outputs"]] == types
    assert (host.dir / "out/charts/2/f.svg").read_text() == "x"


def test_a_file_with_the_very_name_comes_back_alone(host):
    assert landed(run(host, ["r[1].csv", "r1.csv"], "--out=r[1].csv")) == ["r[1].csv"]


def test_links_and_special_files_are_left_out_with_a_note(host):
    then = "os.symlink('a', 'file'); os.symlink('.', 'folder'); os.mkfifo('pipe')"
    result = run(host, ["a"], "--out=**", then=then)
    assert landed(result) == ["a"]
    assert 'leaves out links and special files, such as "file"' in result["notes"][0]


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["a.txt"], '"*.csv" is not in the working directory'),
        (["a.csv", "b\x1b[2J.csv"], "control or direction character"),
        (["a.csv", "A.csv"], "collides"),
        ([f"{n}.csv" for n in range(4)], "limit of 3 on the number of files"),
        ([f"{n}.csv" for n in range(99)], "limit of 3 on the number of files"),
    ],
)
def test_nothing_lands_if_a_match_cannot(host, names, words):
    result = run(host, names, "--out=*.csv", "--max-out-files=3")
    assert result["exit_status"] == 125, result
    assert words in result["error"]["message"]
    assert "\x1b" not in result["error"]["message"]
    assert not list(host.dir.glob("out/*"))


@pytest.mark.full
def test_the_search_is_bounded(host):
    host.use_local_sandbox()
    result = run(host, [f"{n}/a" for n in range(1001)], "--out=**/*.csv")
    assert "over 1000 folders" in result["error"]["message"]

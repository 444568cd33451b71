"""The manual's links lead somewhere, its indexes are complete, and its C code is real."""

import re

import pytest
from harness import BUILD, ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "examples").rglob("*.md")), *MANUAL]
C_HOST = (ROOT / "docs/guides/c-host.md").read_text()


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor, which may be empty, of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found]


def unlisted(index, paths):
    return {path.resolve() for path in paths if path != index} - {to for to, _ in links(index)}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", C_HOST, re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_index_lists_every_page():
    assert not unlisted(ROOT / "docs/README.md", MANUAL)


def test_the_index_of_the_examples_lists_every_example():
    folder = ROOT / "examples"
    examples = list(folder.glob("[a-z]*"))
    assert examples and not unlisted(folder / "README.md", examples)


def test_the_walk_through_quotes_the_whole_example_host():
    _, code = (ROOT / "examples/host.c").read_text().split("*/\n", 1)
    assert "".join(blocks("c")).split() == code.split()


def test_the_walk_throughs_program_prints_what_is_shown(host):
    [commands], [shown] = blocks("sh"), blocks("text")
    [program] = re.findall(r"^\./host '(.*)'$", commands, re.M)
    done = host.invoke(program, program=BUILD / "examples/host")
    assert (done.returncode, done.stdout.decode()) == (0, shown), done.stderr

"""The descriptions of parameters in a docstring's `Args:` section."""

import re
from collections.abc import Container

_SECTION = re.compile(
    r"^(?P<indent> *)(?:Args|Arguments|Parameters|Keyword Args|Keyword Arguments): *\n"
    r"(?P<entries>(?:\s*?^(?P=indent) +\S.*\n?)+)",
    re.MULTILINE,
)
_ENTRY = re.compile(r"\s*(?P<name>\w+) *(?:\(.*?\))? *:(?P<text>.*)", re.DOTALL)


def split_arguments(docstring: str, names: Container[str]) -> tuple[str, dict[str, str]]:
    """The docstring without the entries for `names`, and the text of each of those."""
    found: dict[str, str] = {}

    def take(section: re.Match[str]) -> str:
        entries = section["entries"].lstrip("\n")
        indent = len(entries) - len(entries.lstrip(" "))
        kept = ""
        for entry in re.split(rf"(?m)^(?= {{1,{indent}}}\S)", entries):
            match = _ENTRY.fullmatch(entry)
            if match and match["name"] in names:
                found[match["name"]] = " ".join(match["text"].split())
            else:
                kept += entry
        return section[0].removesuffix(section["entries"]) + kept if kept.strip() else ""

    rest = _SECTION.sub(take, docstring)
    return re.sub(r"\n{3,}", "\n\n", rest).strip() if found else docstring, found

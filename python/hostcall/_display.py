"""How a result looks in a notebook and at a prompt. Whatever the guest wrote is cut and escaped."""

import base64
import html
import re
import reprlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._registry import Call
    from ._result import Calls, Result

SECTION_CHARACTERS = 10_000
REPR_CHARACTERS = 200
LISTED_CALLS = 20

# Control characters but tab and newline, surrogates, and those that reorder the text around them.
_UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_PRE_STYLE = "margin:0 0 .5em;max-height:24em;overflow:auto;white-space:pre-wrap"


def _shortened(text: str, most: int) -> str:
    """Keeps both ends, since a traceback's cause comes last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}[… {len(text) - most:,} characters …]{text[-most // 2 :]}"


def in_notebook() -> bool:
    return "ipykernel" in sys.modules


class CallList:
    """An execution's first calls and its first refusals, a line for each."""

    def __init__(self) -> None:
        self._lines: dict[int, str] = {}
        self._refusals = 0

    def add(self, call: "Call", refusal: str | None) -> None:
        self._refusals += bool(refusal)
        if len(self._lines) < LISTED_CALLS or (refusal and self._refusals <= LISTED_CALLS):
            given = ", ".join(f"{name}={reprlib.repr(v)}" for name, v in call.arguments.items())
            line = _shortened(f"{call.tool}({given})", REPR_CHARACTERS).replace("\n", "\\n")
            self._lines[call.number] = f"✗ {line}: {refusal}" if refusal else f"✓ {line}"

    def text(self, total: int) -> str:
        lines = [line for _, line in sorted(self._lines.items())]
        if total > len(lines):
            lines.append(f"and {total - len(lines):,} more")
        return "\n".join(lines)


def _ending(result: "Result") -> str:
    ending = f"exited with {result.exit_code}" if result.status == "exited" else result.status
    if result.state in ("rolled_back", "lost"):
        ending += f", variables {result.state.replace('_', ' ')}"
    return ending + (", output truncated" if result.truncated else "")


def _counted(calls: "Calls") -> str:
    troubles = ", ".join(
        f"{n:,} {kind}" for kind, n in vars(calls).items() if n and kind != "total"
    )
    total = f"{calls.total:,} call{'' if calls.total == 1 else 's'}"
    return f"{total} ({troubles})" if troubles else total


def _sections(result: "Result") -> Iterator[tuple[str, str]]:
    files = {"outputs": result.outputs, "held_back": result.held_back}
    sections = {
        "stdout": result.stdout,
        "stderr": result.stderr,
        "value": result.value_text,
        "error": result.error and str(result.error),
        "notes": "\n".join(result.notes),
        **{
            title: "\n".join(f"{name} ({file.size:,} bytes)" for name, file in artifacts.items())
            for title, artifacts in files.items()
        },
    }
    return ((title, text) for title, text in sections.items() if text)


def as_line(result: "Result") -> str:
    parts = [_ending(result), _counted(result.calls)]
    parts += [f"{title}={_shortened(text, REPR_CHARACTERS)!r}" for title, text in _sections(result)]
    if result.images:
        parts.append(f"images={len(result.images)}")
    return f"<Result {', '.join(parts)}>"


def _preformatted(text: str) -> str:
    """Notebooks typeset $...$ as TeX everywhere but in <pre>."""
    kept = _shortened(text.replace("\r\n", "\n"), SECTION_CHARACTERS)
    visible = _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], kept)
    return f'<pre style="{_PRE_STYLE}">{html.escape(visible)}</pre>'


def as_html(result: "Result") -> str:
    mark = "✓" if result.ok else "✗"
    parts = [f"<p><b>{mark} {_ending(result)}</b> · {_counted(result.calls)}</p>"]
    parts += [f"<small>{title}</small>{_preformatted(text)}" for title, text in _sections(result)]
    if result._call_list:
        parts.append(f"<small>calls</small>{_preformatted(result._call_list)}")
    for number, image in enumerate(result.images, 1):
        encoded = base64.b64encode(image.data).decode()
        address = html.escape(f"data:{image.media_type};base64,{encoded}")
        parts.append(f'<img alt="image {number}" style="max-width:100%" src="{address}">')
    return f"<div>{''.join(parts)}</div>"

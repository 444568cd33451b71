"""What a run gives back."""

import base64
import dataclasses
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from ._display import CallList, as_html, as_line
from ._hooks import error_of
from ._terms import Channel
from .errors import Error, GuestError

T = TypeVar("T")

QUOTED_STDERR = 2000


@dataclasses.dataclass(frozen=True)
class Artifact:
    """An output. `content` is None once it has landed. Show a model `display`, never `handle`."""

    name: str
    size: int
    media_type: str | None
    digest: str
    display: str
    content: bytes | None = dataclasses.field(repr=False)
    handle: str | None


@dataclasses.dataclass(frozen=True)
class Image:
    """A picture that the program showed, as with `plt.show()`: PNG, JPEG, GIF or WebP."""

    media_type: str
    data: bytes = dataclasses.field(repr=False)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {self.media_type: base64.b64encode(self.data).decode()}


@dataclasses.dataclass(frozen=True)
class Calls:
    total: int
    refused: int
    failed: int
    unfinished: int


@dataclasses.dataclass(frozen=True)
class EgressDecision:
    """What the proxy of an allowlist did with `count` requests. `reason` says why the host was
    refused, or allowed but not reached. If `shared`, they may have been another program's."""

    host: str
    port: int
    allowed: bool
    reason: str | None
    address: str | None
    count: int
    shared: bool


@dataclasses.dataclass(frozen=True)
class Stop:
    """What was done to end the run's processes, and whether they were seen gone."""

    signal: Literal["sent", "refused", "absent", "unrecorded", "unknown"] | None
    reach: Literal["nothing", "program", "group", "run"]
    confirmed: bool


@dataclasses.dataclass(frozen=True)
class Result:
    """How a run ended. `error` says why, unless the status is "exited". `held_back` has the outputs
    that were kept from the sink because the program failed.

    `value` is the program's last expression, or None if that cannot cross, and `value_text` is how
    its language shows it. `state` says what became of a session's variables; a plain run has none.
    """

    status: Literal["exited", "timeout", "cancelled", "limit", "error"]
    exit_code: int | None
    stdout: str
    stderr: str
    truncated: bool
    error: Error | None
    calls: Calls
    channel: Channel | None
    stop: Stop
    reclaimed: bool
    outputs: Mapping[str, Artifact]
    notes: tuple[str, ...]
    held_back: Mapping[str, Artifact] = dataclasses.field(default_factory=dict)
    value: Any = None
    value_text: str | None = None
    state: Literal["kept", "rolled_back", "lost"] | None = None
    images: tuple[Image, ...] = ()
    egress: tuple[EgressDecision, ...] = ()
    egress_omitted: int = 0
    _for_model: str = dataclasses.field(default="", repr=False, compare=False)
    _call_list: str = dataclasses.field(default="", repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """Whether the program exited with 0, and nothing else went wrong."""
        return self.status == "exited" and self.exit_code == 0

    def for_model(self) -> str:
        """What to give the model that wrote the program, as `hostcall serve` does: its output, its
        value, how it ended, the calls that failed and its files. Send `images` beside it."""
        return self._for_model

    def check(self) -> "Result":
        """Returns the result if it is ok. Otherwise raises its error, or GuestError after an exit
        code other than 0."""
        if self.error:
            raise self.error
        if not self.ok:
            tail = self.stderr[-QUOTED_STDERR:].rstrip()
            shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in tail)
            raise GuestError(f"the program exited with {self.exit_code}\n{shown}".rstrip())
        return self

    def __repr__(self) -> str:
        return as_line(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def _fill(kind: type[T], values: Mapping[str, Any]) -> T:
    return kind(**{name: values[name] for name in kind.__annotations__})


def result_of(
    summary: dict[str, Any],
    artifacts: list[tuple[Any, ...]],
    held_back: list[tuple[Any, ...]],
    for_model: str,
    call_list: CallList | None = None,
) -> Result:
    error = summary["error"]
    richer = {
        "error": error and error_of(error["code"], error["message"].encode()),
        "calls": _fill(Calls, summary["calls"]),
        "stop": _fill(Stop, summary["stop"]),
        "outputs": {fields[0]: Artifact(*fields) for fields in artifacts},
        "held_back": {fields[0]: Artifact(*fields) for fields in held_back},
        "images": tuple(_fill(Image, image) for image in summary["images"]),
        "egress": tuple(_fill(EgressDecision, each) for each in summary["egress"]),
        "_for_model": for_model,
        "_call_list": call_list.text(summary["calls"]["total"]) if call_list else "",
        "notes": tuple(summary["notes"]),
    }
    return _fill(Result, summary | richer)

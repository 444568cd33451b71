"""Schemas come from hints, and arguments arrive as the hinted types."""

import dataclasses
import enum
import functools
import inspect
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, NewType, TypedDict

import hostcall
import pytest


class Colour(enum.Enum):
    RED = "red"
    BLUE = 2


class Side(enum.Enum):
    LEFT = "left"


class Point(NamedTuple):
    x: float
    y: float


class Page(TypedDict, total=False):
    size: int
    after: "bytes | None"


@dataclasses.dataclass
class Tree:
    label: str
    colour: Colour = Colour.RED
    children: list["Tree"] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Sum:
    left: "Sum | Product | int"
    op: Literal["+"]


@dataclasses.dataclass
class Product:
    left: "Sum | Product | int"
    op: Literal["*"]


# A hint, what the guest sends, and what the tool gets.
ARRIVALS = [
    (int, 2.0, 2),
    (int, -(10**40), -(10**40)),
    (float, 3, 3.0),
    (bytes, b"\0\xff", b"\0\xff"),
    (bytes, "AP8=", b"\0\xff"),
    (None, None, None),
    (Any, {"a": [b"x", 1.0]}, {"a": [b"x", 1.0]}),
    (list, [1, "a"], [1, "a"]),
    (Sequence[float], [1], [1.0]),
    (tuple[int, str], [1, "a"], (1, "a")),
    (tuple[float, ...], [1, 2], (1.0, 2.0)),
    (tuple[()], [], ()),
    (set[int], [1, 1], {1}),
    (frozenset[tuple[int, int]], [[1, 2]], frozenset({(1, 2)})),
    (dict[int, float], {"-1": 2}, {-1: 2.0}),
    (Mapping[Side, bool], {"left": True}, {Side.LEFT: True}),
    (float | int, 1, 1),
    (float | None, 1, 1.0),
    (bytes | str, "AP8=", "AP8="),
    (str | bytes, b"a", b"a"),
    (list[int] | Point, [1.5, 2], Point(1.5, 2.0)),
    (Literal[1, True, "a"], True, True),
    (Colour, 2, Colour.BLUE),
    (NewType("Id", float), 1, 1.0),
    (Annotated[float, "metres"], 1, 1.0),
    (Page, {"after": "AA=="}, {"after": b"\0"}),
    (
        Tree,
        {"label": "a", "children": [{"label": "b", "colour": 2}]},
        Tree("a", children=[Tree("b", Colour.BLUE)]),
    ),
    (Sum | Product, {"left": {"left": 1, "op": "+"}, "op": "*"}, Product(Sum(1, "+"), "*")),
]
MISFITS = [
    (int, True),
    (int, 1.5),
    (float, 10**400),
    (str, b"bytes"),
    (bytes, "not base64!"),
    (tuple[int, int], [1]),
    (dict[int, int], {"01": 1}),
    (Literal[1], True),
    (Colour, "green"),
    (Page, {"sise": 1}),
    (Tree, {"label": "a", "children": [{}]}),
    (int | None, "1"),
]


def taking(hint, name, received):
    def function(value):
        received.append(value)

    function.__annotations__["value"] = hint
    return hostcall.tool(name=name)(function)


def send_each(guest, cases):
    received = []
    tools = [taking(case[0], f"t{i}", received) for i, case in enumerate(cases)]
    calls = (f"print(outcome(host_tools.t{i}, value={case[1]!r}))" for i, case in enumerate(cases))
    return guest("\n".join(calls), *tools), received


def described(function):
    return hostcall.Registry([function]).describe()["tools"][0]


def test_arguments_arrive_as_their_hinted_types(guest):
    outcomes, received = send_each(guest, ARRIVALS)
    assert outcomes == ["ok"] * len(ARRIVALS)
    assert [repr(value) for value in received] == [repr(case[2]) for case in ARRIVALS]


def test_arguments_that_do_not_fit_never_reach_the_tool(guest):
    assert send_each(guest, MISFITS) == (["invalid_arguments"] * len(MISFITS), [])


def test_a_refusal_names_the_place_of_bad_base64(guest):
    program = (
        "try: host_tools.t(value=[{}, {'after': '?'}])\nexcept Exception as error: print(error)"
    )
    [message] = guest(program, taking(list[Page], "t", []))
    assert "$.value[1].after" in message


def test_deeply_nested_unions_are_built_once_for_each_level(guest):
    built = []

    @dataclasses.dataclass
    class Leaf:
        def __post_init__(self):
            built.append(self)

    @dataclasses.dataclass
    class A:
        inner: "A | B | Leaf"
        tag: Literal["a"]

    @dataclasses.dataclass
    class B:
        inner: "A | B | Leaf"
        tag: Literal["b"]

    @hostcall.tool
    def take(value: "A | B") -> None: ...

    value = functools.reduce(lambda inner, _: {"inner": inner, "tag": "b"}, range(8), {})
    guest(f"host_tools.take(value={value})", take)
    assert len(built) <= 2


def test_a_shell_guest_sends_and_gets_bytes_as_base64(sandbox):
    def reverse(data: bytes) -> bytes:
        return data[::-1]

    program = """host_tools reverse '{"data": "AP8="}'"""
    result = hostcall.run(program, language="sh", tools=[reverse], sandbox=sandbox)
    assert result.check().stdout == '"/wA="\n'


def test_the_schema_has_descriptions_defaults_and_what_is_required():
    def find(query: Annotated[str, "Words"], side: Side = Side.LEFT, odd=...) -> list[int]:
        """Finds things.

        Slowly."""

    tool = described(find)
    assert tool["description"] == "Finds things.\n\nSlowly."
    assert tool["inputSchema"] == {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words"},
            "side": {"enum": ["left"], "default": "left"},
            "odd": {},
        },
        "required": ["query"],
        "additionalProperties": False,
    }
    assert tool["outputSchema"] == {"type": "array", "items": {"type": "integer"}}


def test_stubs_say_that_bytes_come_back_as_bytes():
    def load() -> bytes: ...

    tools = hostcall.Registry([load])
    assert "-> bytes" in tools.prompt()
    assert "Uint8Array" in tools.stubs("javascript")


@pytest.mark.skipif(not hasattr(typing, "NotRequired"), reason="needs Python 3.11")
def test_not_required_counts_also_in_a_string():
    class Query(TypedDict):
        text: str
        page: "typing.NotRequired[int]"

    schema = described(taking(Query, "t", []))["inputSchema"]
    assert schema["$defs"]["Query"]["required"] == ["text"]


def test_every_kind_of_parameter_gets_its_argument(guest):
    def mixed(a: int = 1, b: int = 2, /, c: int = 3, *, cls: int = 4, **rest: float):
        return repr((a, b, c, cls, rest))

    assert guest("print(host_tools.call('mixed', b=5, cls=6, e=7))", mixed) == [
        "(1, 5, 3, 6, {'e': 7.0})"
    ]


@dataclasses.dataclass
class Holder:
    lock: complex


def spread(*items: int): ...
def unknown(value: "Nowhere"): ...  # noqa: F821
def nested(holders: list[Holder]): ...
def odd_keys(table: dict[float, int]): ...
def odd_value() -> complex: ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (spread, r"\*items"),
        (unknown, "Nowhere"),
        (nested, 'tool "nested": parameter "holders": Holder: field "lock": complex cannot'),
        (odd_keys, "a key must be"),
        (odd_value, "return type: complex"),
        (max, "no signature"),
        (lambda: None, "has no name"),
        ("name", "a tool is a function"),
    ],
)
def test_what_cannot_be_described_is_refused_at_decoration(function, cause):
    with pytest.raises(TypeError, match=cause):
        hostcall.tool(function)


def test_a_decorated_function_is_still_itself():
    async def fetch(key: str) -> str:
        """Fetches."""

    assert hostcall.tool(name="add")(lambda a, b: a + b)(1, b=2) == 3
    first, second = hostcall.tool(fetch), hostcall.tool(name="other")(fetch)
    assert inspect.iscoroutinefunction(first)
    assert (first.__doc__, inspect.signature(first)) == ("Fetches.", inspect.signature(fetch))
    assert [described(each)["name"] for each in (first, second)] == ["fetch", "other"]


def test_a_method_is_a_tool_once_it_has_an_instance(guest):
    class Shop:
        stock = 7

        @hostcall.tool
        def left(self, less: int) -> int:
            return self.stock - less

    assert guest("print(host_tools.left(less=2))", Shop().left) == ["5"]
    with pytest.raises(TypeError, match="is a method"):
        hostcall.Registry([Shop.left])


def test_a_partial_keeps_its_settings_and_its_keywords(guest):
    def read(tenant: str, region: str, **more: int) -> str:
        return tenant + region

    inner = hostcall.tool(max_calls=1)(functools.partial(read, tenant="ours"))
    program = """
print(outcome(host_tools.call, "read", tenant="theirs"))
print(outcome(host_tools.call, "read", region="theirs"))
print(host_tools.read(), outcome(host_tools.read))
"""
    printed = guest(program, functools.partial(inner, region="-eu"))
    assert printed == ["invalid_arguments", "invalid_arguments", "ours-eu limit"]


class Caller:
    @hostcall.tool(source=None, sink="mail", identity="app", approve=True, max_calls=2, name="send")
    def __call__(self, to: str = "", body: str = ""): ...


@pytest.mark.parametrize(
    "inner",
    [
        Caller(),
        Caller().__call__,
        functools.partial(Caller(), to="ada"),
        functools.partial(functools.partial(Caller().__call__, to="ada"), body=""),
    ],
)
def test_no_wrapping_loses_a_tools_guards(inner):
    for function, name in [(inner, "send"), (hostcall.tool(name="other")(inner), "other")]:
        aggregate = hostcall.Registry([function], require_declared=True).aggregate()
        assert aggregate.requires_approval and aggregate.outbound_caps == {"mail"}
        assert described(function)["name"] == name


def test_a_static_method_stays_one(guest):
    class Shop:
        @hostcall.tool
        @staticmethod
        def twice(number: int) -> int:
            return 2 * number

    assert guest("print(host_tools.twice(number=2))", Shop().twice) == ["4"]


T = typing.TypeVar("T")


@dataclasses.dataclass
class Batch(typing.Generic[T]):
    items: Iterable[T]
    rest: "Batch[T] | None" = None


def test_a_generic_class_has_the_types_that_it_is_given(guest):
    def take(sides: Batch[Side], points: Batch[Point], free: Batch, other: T) -> str:
        return repr([sides.rest.items, points.items, free.items, other])

    program = """
given = {"points": {"items": [[1, 2]]}, "free": {"items": ["left"]}, "other": 3}
print(host_tools.take(sides={"items": [], "rest": {"items": ["left"]}}, **given))
print(outcome(host_tools.take, sides={"items": [[1, 2]]}, **given))
"""
    expected = [[Side.LEFT], [Point(1.0, 2.0)], ["left"], 3]
    assert guest(program, take) == [repr(expected), "invalid_arguments"]


def test_a_partial_still_knows_the_local_types_of_its_tool():
    def make():
        @dataclasses.dataclass
        class Local:
            size: int

        @hostcall.tool
        def take(tenant: str, value: "Local"): ...

        return take

    schema = described(functools.partial(make(), tenant="ours"))["inputSchema"]
    assert schema["properties"] == {"value": {"$ref": "#/$defs/Local"}}

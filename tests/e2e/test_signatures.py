"""What signatures and stubs keep of a schema, and what gives way when it is too large."""

import ast
import re

import pytest
from test_stubs import HOSTILE, rejected_lines, tools

LANGUAGES = ["python", "javascript", "sh"]
TEXT = {"type": "string"}
NUMBER = {"type": "number"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def optional(schema, **more):
    return {"anyOf": [schema, {"type": "null"}], **more}


ADDRESS = record("street", street={**TEXT, "description": "With its number."}, postcode=TEXT)
LEG = record(
    "unit",
    unit={**TEXT, "description": "Furlong or league."},
    stops=optional({"type": "integer", "minimum": 0, "exclusiveMaximum": 73}, default=2),
    then=optional({"$ref": "#/$defs/Leg"}),
)
PLAN = {
    **record(
        "day",
        "legs",
        day={**TEXT, "format": "date", "pattern": "^spelt out$"},
        at={"type": "array", "prefixItems": [{**NUMBER, "maximum": 90}, TEXT], "maxItems": 2},
        legs={"type": "array", "items": {"$ref": "#/$defs/Leg"}, "minItems": 1},
        row={"type": "array", "items": [TEXT, TEXT], "minItems": 1, "additionalItems": NUMBER},
        home=ADDRESS,
        work=ADDRESS,
    ),
    "$defs": {"Leg": LEG},
}
PRICE = record("cost", cost={**NUMBER, "description": "In pence."})


@pytest.fixture
def host(host):
    host.config["tools"].clear()
    host.add_tool("plan", "echo", inputSchema=PLAN, outputSchema=PRICE)
    host.add_tool("post", "echo", inputSchema=record("to", to=ADDRESS, copies=NUMBER))
    return host


def signatures(host, *flags):
    return tools(host, *flags, "--format", "signatures")


@pytest.mark.parametrize(
    "flags", [["pyi"], ["dts"], *(["prompt", "--lang", each] for each in LANGUAGES)]
)
def test_details_at_any_depth_are_kept_and_a_repeated_type_is_written_once(host, flags):
    text = tools(host, "--format", *flags).replace('\\"', '"')  # docstrings escape quotes
    for line in [
        'day: (format "date")',
        "at[0]: (<= 90)",
        "legs: (items >= 1)",
        "legs[].unit: Furlong or league.",
        "legs[].stops: (>= 0, < 73, default 2)",
        "home.street: With its number.",
        "work: members as in home",
        "(result).cost: In pence.",
    ]:
        assert f" {line}\n" in text
    assert text.count("postcode") == 1 and "left out" not in text


def test_a_signature_has_tuples_and_no_keyword_only_mark(host):
    assert signatures(host).startswith(
        "host_tools.plan(day: str, at: tuple[float, str] = ..., legs: list[TLeg1], "
        "row: tuple[str] | tuple[str, str, *list[float]] = ..., home: T2 = ..., work: T2 = ...)"
    )
    assert "at?: [number, string]" in signatures(host, "--lang", "javascript")


def test_types_are_shared_only_if_what_they_refer_to_is_the_same(host):
    for name, inner in ("a", TEXT), ("b", NUMBER), ("c", TEXT):
        definitions = {"Box": record(item={"$ref": "#/$defs/Item"}), "Item": inner}
        schema = {**record(box={"$ref": "#/$defs/Box"}), "$defs": definitions}
        host.add_tool(name, "echo", inputSchema=schema)
    a, b, c = re.findall(r"\(box: (\w+)", signatures(host))
    assert a == c != b


def test_nested_text_stays_text(host):
    inner = {**TEXT, "description": HOSTILE, "format": HOSTILE, "default": {HOSTILE: HOSTILE}}
    host.add_tool("odd", "echo", inputSchema=record(outer=record(**{HOSTILE: inner})))
    [odd] = [
        node
        for node in ast.parse(tools(host, "--format", "pyi")).body
        if getattr(node, "name", "") == "odd"
    ]
    assert len(odd.body) == 1 and "exit 3" in ast.get_docstring(odd)
    declarations = tools(host, "odd", "--format", "dts")
    assert "exit 3" in declarations.split("/**")[1].split("*/")[0]
    assert re.search(r"/\*\*(?:(?!\*/).)*\*/\s+odd\(", declarations, re.S)
    assert all(line.startswith("    ") for line in signatures(host, "odd").splitlines()[1:])


WORDY = {
    f"f{i}": {**NUMBER, "maximum": 900 + i, "description": f"Field {i}. " + "é" * 400}
    for i in range(40)
}
UNLIKE = {f"p{i}": record(**{f"m{i}_{j}": TEXT for j in range(30)}) for i in range(30)}


@pytest.mark.parametrize(
    "schema, kept",
    [
        (record(box=record(**WORDY)), ["box.f39: Field 39.", "(<= 939)"]),
        (record(zone={"enum": [f"zone/{i}" for i in range(2000)]}), ['"zone/0"', "1976 more"]),
        (record(**UNLIKE), ["p0: ", "p29: "]),
    ],
)
def test_detail_gives_way_to_the_budget_but_not_in_stubs(host, schema, kept):
    host.add_tool("big", "echo", description="Does much.", inputSchema=schema)
    text = signatures(host, "big")
    assert len(text.encode()) <= 8192 and "\\ufffd" not in text
    assert all(part in text for part in [*kept, "Does much.", "left out for size"]), text
    assert len(tools(host, "big", "--format", "pyi")) > 16384


@pytest.mark.full
def test_mypy_checks_tuples_and_positional_arguments(host):
    host.write("host_tools.pyi", tools(host, "--format", "pyi"))
    wrong = [
        "t.plan('d')",
        "t.plan('d', (1, 'a'))",
        "t.plan('d', ('a', 1), [])",
        "t.plan('d', legs=[], row=('a', 'b', 'c'))",
        "t.post(2)",
    ]
    right = [
        "t.plan('d', (1, 'a'), [{'unit': 'a'}], ('a', 'b', 1, 2))['cost'] + 1",
        "t.plan('d', legs=[], row=('a',)); t.plan('d', [1, 'a'], legs=[])",
        "t.post({'street': 'a'}, 2); t.call('post', {'copies': 1})",
        "async def f() -> float: return (await t.aio.plan('d', legs=[]))['cost']",
    ]
    host.write("use.py", "\n".join(["import host_tools as t", *wrong, *right]))
    found, report = rejected_lines(host, "mypy", "build-linters/bin", "--strict", "use.py")
    assert found == {("use.py", str(line + 2)) for line in range(len(wrong))}, report


@pytest.mark.full
def test_tsc_checks_tuples(host):
    host.write("host_tools.d.ts", tools(host, "--format", "dts"))
    members = ["at: ['a', 1]", "row: ['a', 'b', 'c']", "at: [1, 'a']", "row: ['a', 'b', 1, 2]"]
    calls = [f"t.plan({{day: 'd', legs: [], {each}}})" for each in members]
    host.write("use.ts", ";\n".join(["import t from 'host_tools'", *calls]))
    flags = "--strict --noEmit --target es2020 --lib es2020 use.ts host_tools.d.ts".split()
    found, report = rejected_lines(host, "tsc", "scripts/eslint/node_modules/.bin", *flags)
    assert found == {("use.ts", "2"), ("use.ts", "3")}, report

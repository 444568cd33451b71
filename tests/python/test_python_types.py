"""Dates, generators, rows and tables cross as their users expect."""

import collections
import contextvars
import datetime as dt
import itertools
import json
import sqlite3
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import hostcall
import pytest
from test_python_hints import described, send_each

KEY = uuid.UUID(int=7)
NOON = dt.datetime(2024, 2, 29, 12, tzinfo=dt.timezone.utc)


def received(guest, value, hint=None):
    def give():
        return {"deep": [value]}

    if hint:
        give.__annotations__["return"] = dict[str, list[hint]]
    [line] = guest("import json; print(json.dumps(host_tools.give()['deep'][0]))", give)
    return json.loads(line)


def test_text_arrives_as_the_hinted_type(guest):
    cases = [
        (dt.datetime, "2024-02-29T12:00:00Z", NOON),
        (dt.date | None, "2024-02-29", NOON.date()),
        (dt.time, "12:00", dt.time(12)),
        (dt.timedelta, "-P1DT2H0.5S", -dt.timedelta(days=1, hours=2, seconds=0.5)),
        (dt.timedelta, 90, dt.timedelta(seconds=90)),
        (list[Decimal], ["1.10", 0.1, 3], [Decimal("1.10"), Decimal("0.1"), Decimal(3)]),
        (dict[uuid.UUID, Path], {str(KEY): "a/b"}, {KEY: Path("a/b")}),
    ]
    assert repr(send_each(guest, cases)[1]) == repr([case[2] for case in cases])


def test_bad_text_never_reaches_the_tool(guest):
    cases = [(dt.date, "2023-02-29"), (dt.timedelta, "P"), (dt.timedelta, 1e300), (Path, "a\0")]
    cases += [(Decimal, "NaN"), (Decimal, "1e999999999"), (Decimal, True), (uuid.UUID, "7")]
    assert send_each(guest, cases) == (["invalid_arguments"] * len(cases), [])


def test_results_are_text_at_any_depth(guest):
    value = [{NOON.date(): NOON}, Decimal("1.10"), KEY, Path("a"), dt.timedelta(), iter([1])]
    value += [-dt.timedelta(days=1, minutes=1, seconds=0.5)]
    assert received(guest, value) == [
        *({"2024-02-29": "2024-02-29T12:00:00+00:00"}, "1.10", str(KEY), "a", "PT0S", [1]),
        "-P1DT1M0.5S",
    ]


def test_a_default_of_none_allows_none(guest):
    def find(text: str = None):
        return text

    program = "print(host_tools.find(text=None), outcome(host_tools.find, text=1))"
    assert guest(program, find) == ["None invalid_arguments"]


def test_describing_a_default_does_not_use_it_up(guest):
    numbers = iter([1, 2])

    def take(source=numbers):
        return next(source)

    assert guest("print(host_tools.take())", take) == ["1"]


def test_generators_run_within_the_call(guest, monkeypatch):
    monkeypatch.setattr("hostcall._values.MAX_YIELDED_ITEMS", 100)
    user = contextvars.ContextVar("user")
    user.set("ada")

    def plain() -> Iterable[str]:
        yield user.get()

    async def streamed() -> AsyncIterator[str]:
        yield user.get()

    async def returned() -> Iterator[str]:
        return (user.get() for _ in "1")

    def refusing():
        yield 1
        raise hostcall.ToolError("no", code="denied")

    def endless():
        return itertools.count()

    program = """t = host_tools
print(t.plain() + t.streamed() + t.returned(), outcome(t.refusing), outcome(t.endless))"""
    printed = guest(program, plain, streamed, returned, refusing, endless)
    assert printed == ["['ada', 'ada', 'ada'] denied failed"]


def test_rows_keep_their_names_and_only_exposed_errors_are_read(guest):
    @hostcall.tool(expose=(sqlite3.Error,))
    def query(sql: str) -> Iterable[sqlite3.Row]:
        if not sql:
            raise KeyError("secret")
        database = sqlite3.connect(":memory:")
        database.row_factory = sqlite3.Row
        try:
            yield from database.execute(sql)
        finally:
            database.close()

    program = """
for sql in "select 1 as id, 2 as id", "select nothing_here", "":
    try: print(host_tools.query(sql=sql))
    except host_tools.HostToolError as error: print(error)
"""
    rows, exposed, hidden = guest(program, query)
    assert rows == "[{'id': 1, 'id:1': 2}]"
    assert "no such column: nothing_here" in exposed and "secret" not in hidden


def test_given_schemas_replace_those_of_the_hints(guest):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}}

    @hostcall.tool(input_schema=schema, output_schema={"type": "string"})
    def page(n: float) -> complex:
        return repr(n)

    assert described(page)["inputSchema"] == schema
    assert described(page)["outputSchema"] == {"type": "string"}
    program = "print(host_tools.page(n=1), outcome(host_tools.page, n=0))"
    assert guest(program, page) == ["1.0 invalid_arguments"]


def test_args_of_a_docstring_describe_parameters():
    def find(query: str, page: int = 1, **more: int):
        """Finds things.

        Args:
            query (str): Words, as in
                title: tea.

            page: Which page.

        Returns:
            page: Not a parameter.
        """

    tool = described(find)
    assert tool["description"] == "Finds things.\n\nReturns:\n    page: Not a parameter."
    texts = [each["description"] for each in tool["inputSchema"]["properties"].values()]
    assert texts == ["Words, as in title: tea.", "Which page."]
    assert "Which page." in hostcall.Registry([find]).prompt()


def test_numpy_values_are_plain(guest):
    np = pytest.importorskip("numpy")
    value = [
        {np.int64(1): np.bool_(True)},
        np.array([[1.5, np.nan]]),
        np.float64("nan"),
        [np.array(3), np.dtype("int64")],
        np.array(["2024-02-29", "NaT"], "datetime64[ns]"),
        np.timedelta64(10**9, "ns"),
        np.array([(1, 2.0)], [("a", "i4"), ("b", "f4")]),
        np.ma.array([1.0, 2.0], mask=[0, 1]),
    ]
    assert received(guest, value, list[np.ndarray]) == [
        *({"1": True}, [[1.5, None]], None, [3, "int64"], ["2024-02-29T00:00:00.000000000", None]),
        *("PT1S", [{"a": 1, "b": 2.0}], [1.0, None]),
    ]


def test_a_dataframe_is_its_records(guest):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"k": ["a", "b"], "n": [2**60 + 1, 2], "x": [0.5, None]})
    dated = pd.DataFrame({"t": pd.to_datetime(["2024-02-29", None]), "i": pd.array([None, 1])})
    grouped = frame.groupby("k").agg({"n": ["max"]})
    value = [frame[frame.n > 2], dated, grouped, frame.x, frame.set_index("k").x, frame[:0]]
    assert received(guest, value, list[pd.DataFrame]) == [
        [{"k": "a", "n": 2**60 + 1, "x": 0.5}],
        [{"t": "2024-02-29T00:00:00", "i": None}, {"t": None, "i": 1}],
        [{"k": "a", "n.max": 2**60 + 1}, {"k": "b", "n.max": 2}],
        [0.5, None],
        {"a": 0.5, "b": None},
        [],
    ]


def test_a_return_hint_may_name_any_collection_that_can_be_sent():
    def tally() -> tuple[
        collections.Counter[str],
        collections.defaultdict[float, int],
        collections.deque[int],
        collections.ChainMap,
        bytearray,
    ]:
        return (
            collections.Counter("aa"),
            collections.defaultdict(int, {1.5: 1}),
            collections.deque([1]),
            collections.ChainMap({"b": 2}),
            bytearray(b"c"),
        )

    result = hostcall.run("import host_tools; print(host_tools.tally())", tools=[tally]).check()
    assert result.stdout == "[{'a': 2}, {'1.5': 1}, [1], {'b': 2}, b'c']\n"

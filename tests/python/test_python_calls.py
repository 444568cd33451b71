"""The ways in which a Python guest may call a tool, in a plain run and in a session."""

import json
import textwrap
import threading
from typing import Any

import hostcall
import pytest
from harness import PATIENCE

_meeting = threading.Barrier(2)


def echo(v: Any = None) -> Any:
    return v


@hostcall.tool(name="shop.find")
def find(text: str, limit: int = 10) -> list:
    return [text, limit]


def save(record: dict | None, note: str = "") -> list:
    return [record, note]


def pay(amount: float, memo: str) -> list:
    return [amount, memo]


@hostcall.tool(concurrent=True)
def meet() -> bool:
    _meeting.wait(PATIENCE)
    return True


TOOLS = [echo, find, save, pay, meet]


@pytest.fixture(params=["plain", "session"])
def run(request, sandbox):
    def checked(start):
        def run_program(code):
            result = start("import host_tools\n" + textwrap.dedent(code))
            assert result.stderr == ""
            return result.check()

        return run_program

    options = {"tools": TOOLS, "sandbox": sandbox, "timeout": PATIENCE}
    if request.param == "plain":
        yield checked(lambda code: hostcall.run(code, **options))
    else:
        with hostcall.Session(**options) as session:
            yield checked(session.run)


REFUSAL = """
        def refusal(function, *positional, **named):
            try:
                function(*positional, **named)
            except (TypeError, ImportError, host_tools.HostToolError) as error:
                return str(error)
"""


def test_a_server_is_a_module(run):
    code = """
        from host_tools.shop import find
        from host_tools.aio.shop import find as awaited
        import host_tools.shop as shop
        assert shop is host_tools.shop and find is shop.find
        assert "did you mean 'shop'" in refusal(__import__, "host_tools.shpo")
        assert "from host_tools import echo" in refusal(__import__, "host_tools.echo")
        find(text="a") + await awaited(text="b")
    """
    assert run(REFUSAL + code).value == ["a", 10, "b", 10]


def test_arguments_bind_by_position_or_from_one_dict(run):
    code = """
        from host_tools import call, echo, save, shop
        assert shop.find("a", 2) == shop.find("a", limit=2) == ["a", 2]
        assert shop.find({"text": "a"}, limit=2) == call("shop.find", {"text": "a", "limit": 2})
        assert save({"record": 1}) == [{"record": 1}, ""]
        assert echo({"v": 1}) == 1 and echo({"w": 1}) == {"w": 1} and echo({}) == {}
        [
            refusal(shop.find, "a", 2, 3),
            refusal(shop.find, "a", text="b"),
            refusal(call, "echo", {"v": 1}, v=2),
            refusal(call, "echo", 1),
        ]
    """
    many, twice, twice_in_call, no_dict = run(REFUSAL + code).value
    assert "at most 2" in many and "shop.find(text=..., limit=...)" in many
    assert "two values for 'text'" in twice and "two values for 'v'" in twice_in_call
    assert "call('echo', {'name': ...})" in no_dict


def test_a_plain_wrapper_can_be_awaited(run):
    code = """
        import asyncio, functools
        from asyncio import gather
        from host_tools import echo, meet, shop

        @functools.wraps(echo)
        def decorated(v):
            return echo(v) + 1

        async def main():
            for v in None, True, 1, "a", b"b", [1], {"w": 1}:
                early = echo(v)
                assert type(early) is type(v) and await early == await echo(v) == v
                assert await gather(early, echo(v)) == [v, v]
            assert await decorated(1) == 2
            assert await gather(meet(), meet()) == [True, True]
            both = [meet() for _ in "ab"]
            both.append(shop.find(text=1))
            *met, error = await asyncio.gather(*both, return_exceptions=True)
            assert met == [True, True] and error.code == "invalid_arguments"
            assert await asyncio.wait_for(echo(1), 60) == await asyncio.create_task(echo(1)) == 1
            (done,), _ = await asyncio.wait([echo(2)])
            return [done.result()] + [await each for each in asyncio.as_completed([echo(None)])]

        return [await main(), asyncio.run(main()), asyncio.run(echo(3))]
    """
    assert run(code).value == [[2, None], [2, None], 3]


def test_only_asyncio_gets_a_coroutine(run):
    code = """
        import asyncio
        def gather(*values):
            return values
        values = [host_tools.echo(1)]
        async def main():
            assert values == [1] == await asyncio.gather(*values)
            try:
                await object()
            except TypeError:
                return gather(host_tools.echo(2))
        asyncio.run(main())
    """
    assert run(code).value == [2]


def test_ordinary_types_are_converted(run):
    code = """
        import dataclasses, datetime, enum, pathlib, uuid
        from decimal import Decimal
        Colour = enum.Enum("Colour", {"RED": "red"})
        Row = dataclasses.make_dataclass("Row", ["day", "data"])
        day, third = datetime.date(2024, 3, 1), Decimal(1) / 3
        assert host_tools.pay(third, Decimal("1.50")) == [1 / 3, "1.50"]
        assert host_tools.echo(Row(day, b"a")) == {"day": "2024-03-01", "data": b"a"}
        assert host_tools.echo({day: 1, "2024-03-02": 2}) == {"2024-03-01": 1, "2024-03-02": 2}
        assert "both become" in refusal(host_tools.echo, {day: 1, "2024-03-01": 2})
        assert "$.v[1]: a timedelta" in refusal(host_tools.echo, [day, day - day])
        assert "send its bounds" in refusal(host_tools.echo, range(10**30))
        for missing in float("nan"), Decimal("NaN"):
            assert "df.notna()" in refusal(host_tools.echo, missing)
        host_tools.echo([
            datetime.time(9), uuid.UUID(int=0), pathlib.Path("a/b"), Colour.RED, range(2),
            {"b", "a"}, {1: 2}.items(), Decimal("19.99"), Decimal(3), third,
        ])
    """
    nil = "00000000-0000-0000-0000-000000000000"
    expected = ["09:00:00", nil, "a/b", "red", [0, 1], ["a", "b"], [[1, 2]], 19.99, 3]
    assert json.dumps(run(REFUSAL + code).value) == json.dumps([*expected, "0." + "3" * 28])


@pytest.mark.full
def test_numpy_and_pandas_values_are_converted(run):
    code = """
        import numpy as np, pandas as pd
        df = pd.DataFrame({"n": [1.5, None], "day": pd.to_datetime(["2024-03-01", None])})
        for missing in df.n, df.day, df.day.values, pd.NA, df.to_dict("records"):
            assert "df.notna()" in refusal(host_tools.echo, missing)
        assert "to_dict" in refusal(host_tools.echo, df)
        assert "duration" in refusal(host_tools.echo, np.array([1], "timedelta64[ns]"))
        host_tools.echo([
            np.int64(1), np.bool_(True), np.float32(0.5), np.eye(1), {np.int8(1): df.index},
            pd.array([1]), df.day.values[:1], np.datetime64("2024-03-01"),
            df.astype(object).where(df.notna(), None).to_dict("records"),
        ])
    """
    day = "2024-03-01T00:00:00"
    rows = [{"n": 1.5, "day": day}, {"n": None, "day": None}]
    expected = [1, True, 0.5, [[1.0]], {"1": [0, 1]}, [1], [day], "2024-03-01", rows]
    assert json.dumps(run(REFUSAL + code).value) == json.dumps(expected)

"""pydantic's models and constraints in tools."""

import ast
import dataclasses
import datetime as dt
import ipaddress
import os
import sys
from decimal import Decimal
from typing import Annotated, Any, Literal, TypedDict

import pytest

pytest.importorskip("pydantic")

import annotated_types as at
import hostcall
import numpy as np
import pandas as pd
import pydantic
from pydantic import AfterValidator, BaseModel, Field, HttpUrl, SecretStr, field_validator


class Order(BaseModel, strict=True):
    item_name: str = Field(alias="itemName", json_schema_extra={"widget": "text"})
    day: dt.date
    parts: list["Order"] = []

    @field_validator("item_name")
    @classmethod
    def known(cls, name):
        if name != "tea":
            raise ValueError("we sell only tea")
        return name.upper()


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    bark: int = 0


class Blob(BaseModel):
    data: list[bytes | None]
    url: HttpUrl | None = None


class Person(BaseModel, populate_by_name=True):
    first_name: str = Field(alias="firstName")


class Row(TypedDict):
    n: int


@dataclasses.dataclass
class Page:
    size: int = Field(5, le=10)


def call(function, *calls):
    """The value of each call, or its code and message."""
    program = f"""import host_tools
for arguments in {calls!r}:
    try: print(repr(host_tools.call({function.__name__!r}, **arguments)))
    except host_tools.HostToolError as error: print(repr(f"{{error.code}}: {{error}}"))
"""
    lines = hostcall.run(program, tools=[function]).check().stdout.splitlines()
    return [ast.literal_eval(line) for line in lines]


def taking(hint):
    def take(value):
        return repr(value)

    take.__annotations__["value"] = hint
    return take


@pytest.mark.parametrize(
    ("hint", "good", "arrives", "bad"),
    [
        (Annotated[int, Field(ge=1, le=10)], 1, 1, -5),
        (list[Annotated[int, at.Interval(gt=0)]], [1], [1], [0]),
        (Annotated[int | None, Field(ge=1)], None, None, 0),
        (Annotated[str, Field(pattern=r"^\w+$")], "é", "é", "-"),
        (Annotated[str, at.Predicate(str.islower)], "a", "a", "A"),
        (Annotated[int, AfterValidator(abs), at.Le(2)], -1, 1, -3),
        (
            Annotated[dt.date, Field(gt=dt.date(2024, 1, 1))],
            "2024-01-02",
            dt.date(2024, 1, 2),
            "2024-01-01",
        ),
        (Annotated[Decimal, Field(decimal_places=1)], "1.5", Decimal("1.5"), "1.55"),
        (Annotated[bytes, at.MaxLen(2)], "AP8=", b"\0\xff", b"abc"),
        (Annotated[list[Row], at.MinLen(1)], [{"n": 1}], [{"n": 1}], []),
        (Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "dog"}, Dog(), {}),
        (Cat | Dog, {"bark": 1}, Dog(bark=1), {"kind": "fox"}),
        (Blob, {"data": ["AP8=", b"\xff"]}, Blob(data=[b"\0\xff", b"\xff"]), {"data": ["?"]}),
        (dict[pydantic.PositiveInt, pydantic.JsonValue], {"1": [2]}, {1: [2]}, {"0": 2}),
        (Annotated[list[Page], at.MinLen(1)], [{}], [Page(5)], [{"sise": 1}]),
        (Annotated[list[Cat], at.MinLen(1)], [{"extra": 1}], [Cat()], []),
        (Annotated[Any, Field(ge=1)], 2, 2, "a"),
        (Person, {"first_name": "a"}, Person(firstName="a"), {}),
        (Person, {"firstName": "a"}, Person(firstName="a"), {"first_name": 1}),
        (Page, {}, Page(5), {"size": 11}),
    ],
)
def test_constraints_are_enforced(hint, good, arrives, bad):
    accepted, refused = call(taking(hint), {"value": good}, {"value": bad})
    assert accepted == repr(arrives)
    assert refused.startswith("invalid_arguments")


@pytest.mark.parametrize(
    "hint",
    [
        Annotated[str, Field(ge=1)],
        Annotated[int | None, at.MinLen(1)],
        Annotated[list[str], Field(pattern="a")],
        Annotated[dt.datetime, at.Timezone(None)],
    ],
)
def test_a_constraint_that_cannot_be_enforced_is_refused_at_decoration(hint):
    with pytest.raises(TypeError, match=r'parameter "value": .* cannot be enforced'):
        hostcall.tool(taking(hint))


def test_without_pydantic_a_constraint_is_refused(monkeypatch):
    monkeypatch.delitem(sys.modules, "hostcall._pydantic", raising=False)
    monkeypatch.setitem(sys.modules, "pydantic", None)
    with pytest.raises(TypeError, match="install pydantic 2"):
        hostcall.tool(taking(Annotated[int, at.Ge(1)]))


def test_a_field_gives_the_default_the_alias_and_the_description():
    def find(
        start: str = Field(alias="from"),
        n: int = Field(5, ge=1, description="How many"),
        seen: list[int] = Field(default_factory=list),  # noqa: B008
        text: str = Field(None),
    ):
        seen.append(n)
        return [start, seen, text]

    schema = hostcall.Registry([find]).describe()["tools"][0]["inputSchema"]
    assert schema["required"] == ["from"]
    expected = {"type": "integer", "minimum": 1, "description": "How many", "default": 5}
    assert schema["properties"]["n"] == expected
    assert call(find, {"from": "a"}, {"from": "b", "text": None}) == [
        ["a", [5], None],
        ["b", [5], None],
    ]


def test_a_model_is_validated_and_comes_back_by_its_aliases():
    def echo(order: Order | None) -> list[Order]:
        return [order]

    tea = {"itemName": "tea", "day": "2024-02-29"}
    wrong = {**tea, "parts": [{**tea, "itemName": "gin"}]}
    good, bad = call(echo, {"order": tea}, {"order": wrong})
    assert good == [{"itemName": "TEA", "day": "2024-02-29", "parts": []}]
    assert bad.startswith("invalid_arguments")
    assert "$.order.parts[0].itemName: Value error, we sell only tea" in bad


def test_models_with_one_name_keep_their_own_schemas():
    other = pydantic.create_model("Cat", lives=(int, ...))

    def both(a: Cat, b: other):
        return b.lives

    assert call(both, {"a": {}, "b": {"lives": 9}}) == [9]


def test_a_returned_model_hides_secrets_and_keeps_bytes():
    class Account(BaseModel):
        password: SecretStr
        note: str = Field(exclude=True)
        scores: Any

    def give():
        account = Account(password="p", note="n", scores=np.arange(2))
        return account, Blob(data=[b"\xff"], url="http://localhost/")

    account, blob = call(give, {})[0]
    assert account == {"password": "**********", "scores": [0, 1]}
    assert blob == {"data": [b"\xff"], "url": "http://localhost/"}


def test_an_untyped_field_keeps_bytes_and_missing_values_and_json_serializers_apply():
    class Reply(BaseModel):
        card: Annotated[str, pydantic.PlainSerializer(lambda _: "****", when_used="json")]
        body: dict[str, Any]
        sent: dt.datetime | None

    def give():
        body = {"raw": [b"\xff", b"a"], "at": pd.NaT, "rows": pd.DataFrame({"at": [pd.NaT]})}
        return Reply(card="4111", body=body, sent=pd.NaT)

    body = {"raw": [b"\xff", b"a"], "at": None, "rows": [{"at": None}]}
    assert call(give, {}) == [{"card": "****", "body": body, "sent": None}]


def test_a_row_of_sqlalchemy_keeps_its_column_names():
    sqlalchemy = pytest.importorskip("sqlalchemy")

    def query() -> list[sqlalchemy.Row]:
        with sqlalchemy.create_engine("sqlite://").connect() as connection:
            return connection.execute(sqlalchemy.text("select 1 id, 2 id")).all()

    assert call(query, {}) == [[{"id": 1, "id:1": 2}]]


def test_a_plain_nan_is_a_missing_value():
    def rows():
        return pd.DataFrame({"n": [1.5, None]}).to_dict("records")

    result = hostcall.run("import host_tools; host_tools.rows()", tools=[rows])
    assert result.check().value == [{"n": 1.5}, {"n": None}]


def test_other_classes_that_pydantic_knows():
    def after(ip: ipaddress.IPv4Address, path: os.PathLike) -> dict:
        assert path.name == "b"
        return {ip: ip + 1}

    code = "import host_tools; host_tools.after(ip={!r}, path='a/b')"
    result = hostcall.run(code.format("127.0.0.1"), tools=[after])
    assert result.check().value == {"127.0.0.1": "127.0.0.2"}
    assert "IPv4" in hostcall.run(code.format("tea"), tools=[after]).stderr


def test_alias_choices_take_any_one_name():
    class Box(BaseModel):
        size: int = Field(validation_alias=pydantic.AliasChoices("size", "s"))

    def total(box: Box, n: Annotated[int, Field(validation_alias=pydantic.AliasChoices("a", "b"))]):
        return box.size + n

    def run(arguments):
        return hostcall.run(f"import host_tools; host_tools.total({arguments})", tools=[total])

    assert run("box={'size': 1}, a=2").value == run("box={'s': 1}, b=2").value == 3
    assert "one of the properties" in run("box={'s': 1}").stderr
    assert "one of the properties" in run("box={'s': 1}, a=1, b=2").stderr
    assert "required" in run("box={}, a=1").stderr

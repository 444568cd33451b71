"""pydantic's own schemas, validation and serialization. Imported only when a hint or a value
needs them."""

import copy
import functools
import json
import re
import uuid
from typing import Any, cast, get_args

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from ._arguments import BYTES_SCHEMA, Converter, Memo, Mismatch, to_bytes
from ._values import is_missing, simplify

Schema = dict[str, Any]

_MAX_ERRORS_SHOWN = 5
_SUBSCHEMAS = frozenset(
    "items prefixItems additionalProperties propertyNames contains contentSchema anyOf oneOf "
    "allOf not if then else unevaluatedItems unevaluatedProperties".split()
)
_NAMED_SUBSCHEMAS = frozenset("properties patternProperties dependentSchemas $defs".split())
_OTHER_KEYWORDS = frozenset(
    "$ref $comment type enum const minimum maximum exclusiveMinimum exclusiveMaximum multipleOf "
    "minLength maxLength pattern minItems maxItems uniqueItems minContains maxContains required "
    "dependentRequired minProperties maxProperties description default examples deprecated "
    "readOnly writeOnly format contentEncoding contentMediaType".split()
)


def _add_alias_choices(described: Schema, model: Any) -> None:
    """pydantic's schema has only the first choice. Its validation sees that one was given."""
    properties = described.get("properties", {})
    for field in model.model_fields.values():
        choices = getattr(field.validation_alias, "choices", ())
        names = [each for each in choices if isinstance(each, str)]
        if len(names) > 1 and (first := names[0]) in properties:
            for name in names[1:]:
                synonym = {**properties[first], "description": f"Another name for {first}."}
                properties.setdefault(name, synonym)
            described["required"] = [n for n in described.get("required", ()) if n != first]


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def bytes_schema(self, schema: Any) -> Schema:
        return dict(BYTES_SCHEMA)  # with no lengths, since a schema would measure the base64

    def str_schema(self, schema: Any) -> Schema:
        described: Schema = super().str_schema(schema)
        pattern = schema.get("pattern", "")
        # Left to pydantic, for which \w is Unicode and a compiled pattern may have flags.
        if not isinstance(pattern, str) or re.search(r"\\[wWbB]", pattern):
            described["x-pattern"] = described.pop("pattern")
        return described

    def model_schema(self, schema: Any) -> Schema:
        described: Schema = super().model_schema(schema)
        if self.mode == "validation":
            _add_alias_choices(described, schema["cls"])
        config = schema["cls"].model_config
        if self.mode != "validation" or not (
            config.get("populate_by_name") or config.get("validate_by_name")
        ):
            return described
        fields = schema["cls"].model_fields.items()
        names = {f.validation_alias: n for n, f in fields if isinstance(f.validation_alias, str)}
        properties = described.get("properties", {})
        if all(names.get(alias, alias) == alias for alias in properties):
            return described
        by_name = {
            **described,
            "properties": {names.get(alias, alias): each for alias, each in properties.items()},
            "required": [names.get(alias, alias) for alias in described.get("required", ())],
        }
        return {"anyOf": [described, by_name]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        if self.mode == "serialization":  # such as a DataFrame, which simplify() can send
            return {}
        return super().handle_invalid_for_json_schema(schema, error_info)


def _registrable(schema: Any) -> Any:
    """A registry refuses unknown keywords, such as "discriminator", unless they begin with x-."""
    if isinstance(schema, list):
        return [_registrable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    made: Schema = {}
    for keyword, value in schema.items():
        if keyword in _NAMED_SUBSCHEMAS:
            made[keyword] = {name: _registrable(each) for name, each in value.items()}
        elif keyword in _SUBSCHEMAS:
            # Members of a tagged union may overlap in a schema; pydantic picks between them.
            tagged = keyword == "oneOf" and "anyOf" not in schema
            made["anyOf" if tagged else keyword] = _registrable(value)
        elif keyword in _OTHER_KEYWORDS or keyword.startswith("x-"):
            made[keyword] = value
        elif keyword != "title":  # which only repeats a name
            made[f"x-{keyword}"] = value
    if made.get("format") in ("base64", "base64url"):  # pydantic decodes these itself
        made.pop("x-bytes", None)
    return made


def _schemas(adapter: Any, mode: str, suffix: str = "") -> tuple[Schema, dict[str, Schema]]:
    roots, rest = pydantic.TypeAdapter.json_schemas(
        [(0, mode, adapter)], ref_template="#/$defs/{model}" + suffix, schema_generator=_Generator
    )
    named = {name + suffix: _registrable(each) for name, each in rest.get("$defs", {}).items()}
    return _registrable(roots[0, mode]), named


def _has_bytes(schemas: object) -> bool:
    return '"x-bytes": true' in json.dumps(schemas, default=str)


def _branches(schemas: list[Any], named: dict[str, Schema]) -> list[Schema]:
    """Each schema that a value may have to fit, past references and unions."""
    found: dict[int, Schema] = {}
    pending = list(schemas)
    while pending:
        schema = pending.pop()
        if isinstance(schema, dict) and id(schema) not in found:
            found[id(schema)] = schema
            pending += [named.get(schema.get("$ref", "").removeprefix("#/$defs/"))]
            pending += [*schema.get("anyOf", ()), *schema.get("allOf", ())]
    return list(found.values())


def _with_bytes(value: Any, schemas: list[Any], named: dict[str, Schema]) -> Any:
    """Decodes the base64 that some guests send for bytes, which pydantic would take as UTF-8."""
    branches = _branches(schemas, named)
    if type(value) is str:
        texts = [each for each in branches if each.get("type") == "string"]
        only_bytes = texts and all(each.get("x-bytes") for each in texts)
        return to_bytes(value, {}) if only_bytes else value

    def member(name: str) -> list[Any]:
        return [s.get("properties", {}).get(name, s.get("additionalProperties")) for s in branches]

    def item(index: int) -> list[Any]:
        return [(s.get("prefixItems", [])[index:] or [s.get("items")])[0] for s in branches]

    if type(value) is dict:
        return {name: _with_bytes(each, member(name), named) for name, each in value.items()}
    if type(value) is list:
        return [_with_bytes(each, item(index), named) for index, each in enumerate(value)]
    return value


def _mismatch(error: Any) -> Mismatch:
    def path(each: Any) -> str:
        return "".join(f"[{s}]" if isinstance(s, int) else f".{s[:80]}" for s in each["loc"])

    first, *others = error.errors(include_url=False)[:_MAX_ERRORS_SHOWN]
    more = "".join(f"; at {path(each) or 'the same place'}: {each['msg']}" for each in others)
    mismatch = Mismatch(complaint=first["msg"] + more)
    mismatch.under(path(first))
    return mismatch


def _validator(adapter: Any) -> Converter:
    def convert(value: Any, memo: Memo) -> Any:
        try:
            # The schema has checked JSON's types. Strict mode would refuse a date sent as text.
            return adapter.validate_python(value, strict=False)
        except pydantic.ValidationError as error:
            raise _mismatch(error) from None
        except TypeError as error:
            if not str(error).startswith("Unable to apply constraint"):  # as ge=1 to text, in Any
                raise
            raise Mismatch(complaint=str(error)[:200]) from None

    return convert


def _adapter(hint: Any) -> Any:
    try:
        # So that a plain dataclass refuses unknown fields here too. Models keep their own setting.
        return pydantic.TypeAdapter(hint, config={"extra": "forbid"})
    except pydantic.PydanticUserError:  # the hint is a class, which takes no outer setting
        return pydantic.TypeAdapter(hint)


def describe(
    hint: Any, definitions: dict[str, Schema], *, for_input: bool
) -> tuple[Schema, Converter]:
    """Adds the types that the schema names to `definitions`."""
    adapter = _adapter(hint)
    mode, suffix = "validation" if for_input else "serialization", ""
    schema, named = _schemas(adapter, mode)
    while any(definitions.get(name, each) != each for name, each in named.items()):
        suffix += "_"
        schema, named = _schemas(adapter, mode, suffix)
    definitions.update(named)
    validate = _validator(adapter)
    if _has_bytes([schema, named]):
        return schema, lambda value, memo: validate(_with_bytes(value, [schema], named), memo)
    return schema, validate


@functools.lru_cache(maxsize=256)
def _serializer(kind: type) -> tuple[Any, str]:
    adapter = pydantic.TypeAdapter(kind)
    # JSON mode applies all of a model's serializers, but would write bytes as UTF-8.
    return adapter.serializer, "python" if _has_bytes(
        _schemas(adapter, "serialization")
    ) else "json"


def _is_untyped(hint: Any) -> bool:
    return hint in (Any, object, dict, list, tuple) or any(map(_is_untyped, get_args(hint)))


class _Untyped:
    """Carries what JSON mode would fail on, or garble, past it: pandas' NaT, and bytes in a field
    of no set type. Python mode would skip the serializers that are for JSON only."""

    def __init__(self) -> None:
        self._bytes: dict[str, bytes] = {}

    def hide(self, value: Any, untyped: bool) -> Any:
        if type(value) is dict:
            return {key: self.hide(each, untyped) for key, each in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self.hide(each, untyped) for each in value)
        if isinstance(value, pydantic.BaseModel):
            return self._hide_in_model(value)
        if untyped and isinstance(value, bytes):
            self._bytes[token := uuid.uuid4().hex] = value
            return token
        return None if is_missing(value) else value

    def _hide_in_model(self, model: Any) -> Any:
        own = model.__pydantic_decorators__
        if own.field_serializers or own.model_serializers or own.computed_fields:
            return model  # these must see the real values
        made = copy.copy(model)
        for name, field in type(model).model_fields.items():
            if name in vars(model) and not field.metadata:
                vars(made)[name] = self.hide(vars(model)[name], _is_untyped(field.annotation))
        return made

    def fallback(self, value: object) -> Any:
        return self.hide(simplify(value), True)

    def restore(self, value: Any) -> Any:
        if self._bytes and type(value) is dict:
            return {key: self.restore(each) for key, each in value.items()}
        if self._bytes and type(value) is list:
            return [self.restore(each) for each in value]
        return self._bytes.get(value, value) if type(value) is str else value


def dump_standard(value: object) -> object:
    """A value of a class that pydantic knows without the class's help, such as IPv4Address."""
    return _serializer(cast(Any, type(value)))[0].to_python(value, mode="json")


def dump(value: object) -> object:
    kind: Any = type(value)
    serializer, mode = _serializer(kind)
    if mode == "json":
        untyped = _Untyped()
        hidden = untyped.hide(value, False)
        return untyped.restore(
            serializer.to_python(hidden, mode=mode, by_alias=True, fallback=untyped.fallback)
        )
    dumped = serializer.to_python(value, mode=mode, by_alias=True)
    if type(dumped) is kind:  # such as SecretBytes
        return serializer.to_python(value, mode="json")
    return dumped

"""A stdio MCP server whose tools ask with the suite's forms, for hostcall to pass on."""

import json
import sys

OPTIONS = ["option1", "option2", "option3"]
TITLED = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
FORMS = {
    "defaults": {
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {
            "type": "string",
            "enum": ["active", "inactive", "pending"],
            "default": "active",
        },
        "verified": {"type": "boolean", "default": True},
    },
    "enums": {
        "untitledSingle": {"type": "string", "enum": OPTIONS},
        "titledSingle": {"type": "string", "oneOf": TITLED},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": OPTIONS}},
        "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
    },
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def take(method=None, id=None, params=None, result=None, **_):
    """A question has the id of its call."""
    if method is None:
        send(id=id, result={"content": [{"type": "text", "text": json.dumps(result)}]})
    elif method == "initialize":
        send(id=id, result={"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}})
    elif method == "tools/list":
        send(id=id, result={"tools": [{"name": name} for name in FORMS]})
    elif method == "tools/call":
        schema = {"type": "object", "properties": FORMS[params["name"]]}
        form = {"message": "Fill this in.", "requestedSchema": schema}
        send(id=id, method="elicitation/create", params=form)
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "method not found"})


for line in sys.stdin:
    take(**json.loads(line))

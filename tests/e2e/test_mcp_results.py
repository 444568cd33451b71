"""What a program gets from the untidy results and errors of real MCP servers."""

import json
import subprocess
import sys
from pathlib import Path

SERVER = str(Path(__file__).with_name("scripted_server.py"))
IMAGE = {"type": "image", "mimeType": "image/png", "data": "AP8="}
NOTE = {"type": "text", "text": "2 of 90 rows"}
CHART = {
    "content": [IMAGE, NOTE, {"type": "text", "text": '{"w": 64}'}],
    "structuredContent": {"w": 64},
}
ERROR = {"code": -32603, "message": "Internal error", "data": {"retry": 5}}


def serve(host, schema=None, **replies):
    tools = [{"name": name, "description": "cut \ud83c", "inputSchema": schema} for name in replies]
    script = host.dir / "script.json"
    script.write_text(json.dumps({"tools": tools, "replies": replies}))
    host.config["mcpServers"] = {
        "s": {"command": sys.executable, "args": ["-IS", SERVER, str(script)]}
    }


def test_half_a_surrogate_pair_becomes_the_replacement_character(host):
    value = {"a\ud83c": 1, "a" + chr(0xD83D): 2, "text": "\udf89 \ud83c\U0001f389 \ud83c\n"}
    result = {"result": {"structuredContent": value}}
    error = {"error": {"code": 1, "message": "no \ud83c"}}
    serve(host, escaped=result, raw={**result, "raw": True}, error=error)
    host.output(r"""
        s = host_tools.s
        wanted = {"a\ufffd": 2, "text": "\ufffd \ufffd\U0001f389 \ufffd\n"}
        assert s.escaped() == s.raw() == wanted
        assert "cut \ufffd" in s.raw.__doc__
        try:
            assert not [s.error()]
        except host_tools.HostToolError as error:
            assert str(error) == "no \ufffd"
    """)


def test_stray_text_before_a_reply_is_skipped(host):
    strays = ["working...", "50%\r", '{"level": "info"}', "[info] {'a': \"", "\x1b[0m", "7", "\\"]
    result = {"structuredContent": {"tricky": '}\\"{ ]\\'}}
    serve(host, **{f"t{i}": {"result": result, "stray": text} for i, text in enumerate(strays)})
    code = f"for i in range({len(strays)}): print(host_tools.call(f's.t{{i}}')['tricky'])"
    assert host.output(code).splitlines() == ['}\\"{ ]\\'] * len(strays)


def test_python_reaches_content_from_a_value_that_is_otherwise_plain(host):
    wrapped = {"content": [NOTE], "structuredContent": {"result": NOTE["text"]}}
    serve(host, chart={"result": CHART}, wrapped={"result": wrapped}, error={"error": ERROR})
    host.output(r"""
        import copy, json, pickle, pprint, xmlrpc.client
        chart, plain = host_tools.s.chart(), {"w": 64}
        image, note = chart.extra_content
        assert (image["data"], note["text"]) == (b"\0\xff", "2 of 90 rows")
        assert chart == plain and type(chart) == dict
        for show in repr, json.dumps, pprint.pformat, lambda v: xmlrpc.client.dumps((v,)):
            assert show(chart) == show(plain)
        assert pickle.loads(pickle.dumps(chart)) == copy.deepcopy(chart) == plain
        assert type(host_tools.s.wrapped()) is dict
        try:
            assert not [host_tools.s.error()]
        except host_tools.HostToolError as error:
            assert (error.data, str(error)) == ({"retry": 5}, 'Internal error: {"retry":5}')
    """)


def test_content_past_a_limit_costs_only_itself(host):
    large = {**CHART, "content": [{**IMAGE, "data": "A" * 40_000}]}
    serve(host, chart={"result": large})
    code = "v = host_tools.s.chart(); print(v, v.extra_content[0]['text'])"
    assert host.output(code, "--max-responses", "20K").startswith("{'w': 64} hostcall left")


def test_javascript_reaches_content_and_error_data(host):
    serve(host, chart={"result": CHART}, error={"error": ERROR})
    code = """
        const chart = await tools.s.chart();
        (await import("node:assert")).deepStrictEqual(chart, {w: 64});
        console.log(chart, JSON.stringify(chart), chart.extraContent[0].data);
        console.log(await tools.s.error().catch((error) => error.data));
    """
    assert host.output(code.encode(), "--lang", "javascript").splitlines() == [
        '{ w: 64 } {"w":64} <Buffer 00 ff>',
        "{ retry: 5 }",
    ]


def test_sh_prints_content_on_request(host):
    serve(host, chart={"result": CHART}, error={"error": ERROR})
    code = "host_tools s.chart; host_tools --whole s.chart '{}'; host_tools s.error 2>&1 || :"
    plain, whole, error = host.output(code.encode(), "--lang", "sh").splitlines()
    assert plain == '{"w":64}'
    assert json.loads(whole) == {"value": {"w": 64}, "content": [IMAGE, NOTE]}
    assert error == 'host_tools: failed: Internal error: {"retry":5}'


def test_patterns_and_null_defaults_reach_the_server_as_it_can_take_them(host):
    text = {"type": "string", "default": None}
    properties = {
        "name": {"type": "string", "pattern": r"^\w+$"},
        "after": text,
        "clear": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        "rows": {"type": "array", "items": {"$ref": "#/$defs/row"}},
    }
    serve(
        host, {"properties": properties, "$defs": {"row": {"properties": {"tag": text}}}}, echo={}
    )
    host.output("""
        got = host_tools.s.echo(name="Zoë", after=None, clear=None, rows=[{"tag": None, "x": None}])
        assert got == {"name": "Zoë", "clear": None, "rows": [{"x": None}]}, got
        assert outcome(host_tools.s.echo, name=None) == "invalid_arguments"
    """)


def test_a_client_of_serve_may_send_half_a_surrogate_pair(host):
    serve(host, chart={"result": CHART})
    code = "print(ascii('cut \ud83c')); host_tools.s.chart()"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "\ud83c"}}
    call = {"name": "execute_code", "arguments": {"code": code}}
    process = host.spawn("serve", "--tools", host.tools_file(), *host.flags, stdin=subprocess.PIPE)
    for number, (method, params) in enumerate([("initialize", hello), ("tools/call", call)]):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        result = json.loads(process.stdout.readline())["result"]
    host.finish(process)
    text = "".join(block["text"] for block in result["content"])
    assert r"'cut \ufffd'" in text and "{'w': 64}" in text

"""Each kind of input that can grow. A function writes one of a given size into the current folder,
and returns the command's arguments. The command must succeed, so a program checks its own work."""

import hashlib
import json
import os
import sys
from pathlib import Path

SERVER = Path(__file__).resolve().with_name("sized_server.py")
ECHO = {"command": ["cat"]}


def tools_file(config):
    Path("tools.json").write_text(json.dumps(config, indent=1))
    return ["--tools=tools.json"]


def run(code, *flags):
    Path("program.py").write_text(f"from host_tools import call\n{code}\n")
    return ["run", "program.py", *flags]


def echo(expression, **keys):
    code = f"sent = {expression}\nassert call('echo', value=sent) == {{'value': sent}}"
    return run(code, *tools_file({"tools": {"echo": {**ECHO, **keys}}}))


def checked_echo(expression, schema, definitions):
    whole = {"type": "object", "properties": {"value": schema}, "$defs": definitions}
    return echo(expression, inputSchema=whole)


def records(count):
    return echo(f"[{{'id': i, 'name': str(i), 'price': i / 7}} for i in range({count})]")


def string(size):
    return echo(f"'a line\\n' * {size // 8}")


def keys(count):
    return echo(f"{{f'key {{i}}': i for i in range({count})}}")


def calls(count):
    code = f"for i in range({count}): call('echo')"
    return run(code, f"--max-calls={count}", *tools_file({"tools": {"echo": ECHO}}))


def program(size):
    return run(f"#{'x' * 98}\n" * (size // 100))


def output(size):
    return run(f"print('a line \\u00e9\\n' * {size // 10})", "--max-output=64M", "--json")


def many_tools(count):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    tools = {f"tool-{i}": {**ECHO, "inputSchema": schema, "description": "d"} for i in range(count)}
    return tools_file({"tools": tools})


def tools_in_run(count):
    return run("call('tool-0', id=1)", *many_tools(count))


def tools_listed(count):
    return ["tools", *many_tools(count)]


def long_tools_file(size):
    tools = json.dumps({"echo": {**ECHO, "description": "word " * (size // 10)}})
    comments = "// a note\n" * (size // 20)
    Path("tools.json").write_text(f'{{{comments}"tools": {tools},}}')
    return run("call('echo')", "--tools=tools.json")


def large_schema(count):
    names = [f"p{i}" for i in range(count)]
    schema = {
        "properties": {name: {"$ref": f"#/$defs/{name}"} for name in names},
        "required": names,
        "additionalProperties": False,
    }
    definitions = {name: {"type": "integer"} for name in names}
    return checked_echo(f"{{f'p{{i}}': i for i in range({count})}}", schema, definitions)


def unique_items(count):
    schema = {"uniqueItems": True, "items": {"required": ["id"]}}
    return checked_echo(f"[{{'id': i * 7919 % {count}}} for i in range({count})]", schema, {})


def file_in(size):
    Path("data").write_bytes(b"x" * size)
    return run(f"import os; assert os.path.getsize('data') == {size}", "--in=data")


def files_in(count):
    Path("data").mkdir()
    for i in range(count):
        Path("data", str(i)).write_text("x")
    return run(f"import os; assert len(os.listdir('data')) == {count}", "--in=data")


def file_out(size):
    return run(f"open('data', 'wb').write(b'x' * {size})", "--out=data", "--max-out-size=32M")


def files_out(count):
    code = f"for i in range({count}): open(str(i), 'w').write('x')"
    return run(code, f"--max-out-files={count}", *(f"--out={i}" for i in range(count)))


def write_journal(count):
    """Runs of one call each, in the format of docs/reference/journal.md."""
    call = {"call": 1, "tool": "echo"}
    kinds = [
        {"type": "start"},
        {"type": "intent", **call},
        {"type": "outcome", **call, "started": True, "status": "ok"},
        {"type": "end", "status": "exited", "exit_code": 0},
    ]
    head = "0" * 64
    with open("journal", "w") as journal:
        for i in range(count):
            times = {"time_us": i, "elapsed_us": i % 4}
            record = {"hostcall_journal": 1, **kinds[i % 4], "run": f"{i // 4:024x}", **times}
            line = json.dumps({**record, "prev": head}, separators=(",", ":"))[:-1]
            head = hashlib.blake2b(line.encode(), digest_size=32).hexdigest()
            journal.write(f'{line},"hash":"{head}"}}\n')
        # Otherwise the run's own sync would pay for all of it.
        journal.flush()
        os.fsync(journal)
    return "journal"


def journal_traced(count):
    return ["trace", write_journal(count)]


def journal_opened(count):
    return run("", "--journal", write_journal(count))


def from_server(tool_count, record_count):
    server = {"command": sys.executable, "args": [str(SERVER), str(tool_count), str(record_count)]}
    code = f"assert len(call('s.t{tool_count - 1}')) == {record_count}"
    return run(code, *tools_file({"mcpServers": {"s": server}}))


def server_tools(count):
    return from_server(count, 1)


def server_result(count):
    return from_server(1, count)


def message_to_serve(count):
    padding = [{"id": i, "name": "a"} for i in range(count)]
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"padding": padding}}
    Path("stdin").write_text(json.dumps(ping) + "\n")
    return ["serve"]


# What grows, the smaller size, and its unit.
KINDS = [
    ("request and response, records", records, 10_000, "records"),
    ("request and response, one string", string, 800_000, "bytes"),
    ("request and response, one object", keys, 30_000, "keys"),
    ("calls in a run", calls, 100, "calls"),
    ("program", program, 6_000_000, "bytes"),
    ("output", output, 5_000_000, "bytes"),
    ("tools in a run", tools_in_run, 3_000, "tools"),
    ("tools in `hostcall tools`", tools_listed, 3_000, "tools"),
    ("tools file", long_tools_file, 1_500_000, "bytes"),
    ("schema with references, and its check", large_schema, 5_000, "properties"),
    ("array under `uniqueItems`", unique_items, 30_000, "items"),
    ("file in", file_in, 5_000_000, "bytes"),
    ("files in", files_in, 300, "files"),
    ("file out", file_out, 3_000_000, "bytes"),
    ("files out", files_out, 100, "files"),
    ("journal in `hostcall trace`", journal_traced, 8_000, "records"),
    ("journal that a run opens", journal_opened, 8_000, "records"),
    ("MCP server's tools", server_tools, 3_000, "tools"),
    ("MCP server's result", server_result, 30_000, "records"),
    ("message to `hostcall serve`", message_to_serve, 50_000, "records"),
]

"""A stdio MCP server whose arguments name its quirks. It notes all it gets in `received`."""

import json
import os
import signal
import subprocess
import sys
import time

QUIRKS = set(sys.argv[1:])
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
NAMES = ["echo", "result", "raw", "crash", "hang", "meet", "ask", "environment", "pid", "spawn"]
waiting = []


def write(line):
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def send(**message):
    if "noisy" in QUIRKS:
        write('ready\n\n{"level": "info", "id": 3}\n[1, 2]\n{oops')
        write('{"jsonrpc": "2.0", "method": "notifications/message"}\r')
    message = {"jsonrpc": "2.0", **message}
    note = {"jsonrpc": "2.0", "method": "notifications/message"}
    write(json.dumps([note, 1, message] if "batching" in QUIRKS else message))


def answer(request, **result):
    typed = {"resultType": "complete"} if "modern" in QUIRKS else {}
    send(id=request["id"], result={**typed, **result})


def give(request, value):
    answer(request, content=[], structuredContent={"value": value})


def refuse(request, code, **more):
    send(id=request["id"], error={"code": code, "message": "refused", **more})


def receive():
    line = sys.stdin.readline()
    with open("received", "a") as received:
        received.write(line)
    return json.loads(line) if line else None


def call(request, name, arguments):
    if name == "echo":
        give(request, arguments)
    elif name == "result":
        answer(request, **arguments)
    elif name == "raw":
        line = arguments["line"].replace("ID", str(request["id"]))
        write(line.replace("BIG", "x" * (65 << 20)) if "BIG" in line else line)
    elif name == "crash":
        sys.exit("the token is hunter2")
    elif name == "meet":
        waiting.append((request, arguments["n"]))
        if len(waiting) == arguments["of"]:
            for each in reversed(waiting):
                give(*each)
    elif name == "ask":
        send(id=request["id"], method=arguments["method"])
        give(request, receive())
    elif name == "environment":
        give(request, dict(os.environ))
    elif name == "pid":
        give(request, os.getpid())
    elif name == "spawn":
        give(request, subprocess.Popen(arguments["argv"]).pid)


def discover(request):
    if "fragile" in QUIRKS:
        sys.exit(1)
    elif "future" in QUIRKS:
        refuse(request, -32022, data={"supported": ["2099-01-01"], "requested": "2026-07-28"})
    elif "slow" in QUIRKS:
        QUIRKS.remove("slow")
        following = receive()
        discover(request)
        handle(following)
    elif "modern" in QUIRKS:
        answer(request, supportedVersions=["2026-07-28"], capabilities={"tools": {}})
    elif "silent" not in QUIRKS:
        refuse(request, -32602)


def list_tools(request, start):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = [{"name": name, "inputSchema": schema} for name in NAMES[start : start + 3]]
    if "odd" in QUIRKS:
        tools += [{}, {"name": "bad\nname"}, {"name": "x" * 5000}, {"name": "echo"}]
        tools += [{"name": "unchecked", "inputSchema": {"$ref": "#/nowhere"}}]
    more = start + 3 < len(NAMES) or "endless" in QUIRKS
    answer(request, tools=tools, **({"nextCursor": str(start + 3)} if more else {}))


def handle(request):
    method, params = request.get("method"), request.get("params", {})
    if "id" not in request:
        return
    if method == "server/discover":
        discover(request)
    elif ("modern" in QUIRKS) != (VERSION_KEY in params.get("_meta", {})):
        refuse(request, -32602)
    elif method == "initialize":
        answer(request, protocolVersion="2025-06-18", capabilities={"tools": {}})
    elif method == "tools/list":
        list_tools(request, int(params.get("cursor", 0)))
    else:
        call(request, params["name"], params["arguments"])


if "broken" in QUIRKS:
    sys.exit("API_KEY is not set")
if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "paired" in QUIRKS:
    os.close(os.open(f"up-{os.getpid()}", os.O_CREAT))
    while sum(name.startswith("up-") for name in os.listdir()) < 2:
        time.sleep(0.01)
while incoming := receive():
    handle(incoming)
if "stubborn" in QUIRKS:
    time.sleep(900)

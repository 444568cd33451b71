"""hostcall as the client under test. The suite runs this with its server's address."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

HOSTCALL = os.environ["HOSTCALL"]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))

NEED_A_USER = ("elicitation-sep1034-client-defaults", "sep-2322-client-request-state")
SAMPLES = {"string": "text", "number": 2, "integer": 3, "object": {}, "array": [], "null": None}

PROGRAM = """
import json, os, host_tools
for call in json.loads(os.environ["CALLS"]):
    print(host_tools.call("suite." + call["name"], **call["arguments"]))
"""

# The suite's authorization servers consent at once, so a browser need only follow redirects.
VISIT = "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
MAX_LOGINS = 3


def oauth_settings():
    settings = {"clientId": CONTEXT.get("client_id"), "clientSecret": CONTEXT.get("client_secret")}
    if SCENARIO.startswith("auth/client-credentials"):
        settings["grantType"] = "client_credentials"
    if SCENARIO == "auth/basic-cimd":
        settings["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json"
    return settings


def run_as_a_user(command, **options):
    """Runs the command again after each `hostcall login` that it asks for."""
    for logins_left in range(MAX_LOGINS, -1, -1):
        done = subprocess.run(command, text=True, capture_output=True, **options)
        print(done.stdout, done.stderr, file=sys.stderr)
        said = done.stdout + done.stderr
        asked = re.search(
            r"run: hostcall (login \S+ --tools [\w/.-]+( --scope ('.*'|[\w:]+))?)", said
        )
        if done.returncode == 0 or not asked or not logins_left:
            break
        subprocess.run([HOSTCALL, *shlex.split(asked[1])], check=True)
    done.check_returncode()
    return done.stdout


def sample_arguments(schema):
    types = {key: schema["properties"][key].get("type") for key in schema.get("required", [])}
    return {key: SAMPLES[kind or "string"] for key, kind in types.items()}


def without_nulls(call):
    """The suite gives null for a boolean, which hostcall refuses. It accepts an omission too."""
    arguments = {key: value for key, value in call["arguments"].items() if value is not None}
    return {**call, "arguments": arguments}


def choose_calls(tools_file):
    """Those that the scenario asks for, or else one of each tool that hostcall offers."""
    if "toolCalls" in CONTEXT:
        return [without_nulls(call) for call in CONTEXT["toolCalls"]]
    listing = run_as_a_user([HOSTCALL, "tools", "--json", "--tools", tools_file])
    schemas = {
        tool["name"].removeprefix("suite."): tool.get("inputSchema") or {}
        for tool in json.loads(listing)["tools"]
    }
    if SCENARIO == "json-schema-ref-no-deref":
        return []  # its server lists a tool, but takes no call
    if SCENARIO == "json-schema-2020-12-preservation":
        kept = schemas["json_schema_2020_12_tool"]
        return [{"name": "json_schema_echo", "arguments": {"schema": kept}}]
    return [{"name": name, "arguments": sample_arguments(s)} for name, s in schemas.items()]


def accept_defaults(form):
    """What a user does who submits a form as it is shown."""
    fields = form["requestedSchema"]["properties"]
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return {"action": "accept", "content": defaults}


def run_with_user(tools_file, calls):
    """Only `serve` has a user to ask, so this plays its client."""
    command = [HOSTCALL, "serve", "--tools", tools_file, "--env", f"CALLS={calls}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as serve:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=serve.stdin, flush=True)

        hello = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}
        send(id=1, method="initialize", params=hello)
        execute = {"name": "execute_code", "arguments": {"code": PROGRAM}}
        send(id=2, method="tools/call", params=execute)
        for message in map(json.loads, serve.stdout):
            if message.get("method") == "elicitation/create":
                send(id=message["id"], result=accept_defaults(message["params"]))
            elif message.get("id") == 2:
                print(message)
                return int(message["result"]["isError"])
    return 1


def main():
    with tempfile.TemporaryDirectory() as folder:
        tools_file = Path(folder, "tools.json")
        os.environ["XDG_STATE_HOME"] = folder
        os.environ["BROWSER"] = shlex.join([sys.executable, "-c", VISIT])
        entry = {"url": sys.argv[-1], "oauth": oauth_settings()}
        tools_file.write_text(json.dumps({"mcpServers": {"suite": entry}}))
        calls = json.dumps(choose_calls(tools_file))
        if SCENARIO in NEED_A_USER:
            return run_with_user(tools_file, calls)
        command = [HOSTCALL, "run", "-", "--tools", tools_file, "--env", f"CALLS={calls}"]
        run_as_a_user(command, input=PROGRAM)


if __name__ == "__main__":
    main()

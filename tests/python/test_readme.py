"""The README's examples print what it says."""

import json
import os
import re
import subprocess

from harness import BUILD, ROOT

README = (ROOT / "README.md").read_text()


def example(language):
    """The one block in that language that has its output shown after it, and that output."""
    [found] = re.findall(rf"```{language}\n([^`]*)```\n\n```text\n([^`]*)```", README)
    return found


def with_the_command(host):
    host.env["PATH"] = f"{BUILD}{os.pathsep}{host.env['PATH']}"


def test_the_python_host_prints_what_is_shown(python):
    code, shown = example("python")
    assert python("-c", code) == shown


def test_the_shell_session_prints_what_is_shown(host):
    script, shown = example("sh")
    with_the_command(host)
    done = host.invoke("-ec", script, program="sh")
    assert (done.returncode, done.stdout.decode()) == (0, shown), done.stderr


def test_the_mcp_configuration_starts_a_server_with_both_tools(host):
    [block] = re.findall(r"```json\n([^`]*)```", README)
    entry = json.loads(block.replace("/path/to/tools.json", str(host.tools_file())))
    server = entry["mcpServers"]["hostcall"]
    with_the_command(host)
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test"}}
    process = host.spawn(*server["args"], program=server["command"], stdin=subprocess.PIPE)
    for number, (method, params) in enumerate([("initialize", client), ("tools/list", {})]):
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        reply = json.loads(process.stdout.readline())
    assert {tool["name"] for tool in reply["result"]["tools"]} == {"search_tools", "execute_code"}
    assert host.finish(process).returncode == 0

"""A tools file may name `hostcall serve` on another file, but never on itself."""

import json

import pytest


def serving(host, path):
    entry = {"command": str(host.command), "args": ["serve", "--tools", path]}
    return {"mcpServers": {"inner": entry}}


@pytest.mark.parametrize("path", ["tools.json", "tmp/../tools.json", "soft", "hard", "other.json"])
def test_a_file_that_leads_back_to_itself_is_refused(host, path):
    host.config = serving(host, path)
    (host.dir / "soft").symlink_to(host.tools_file())
    (host.dir / "hard").hardlink_to(host.tools_file())
    host.write("other.json", json.dumps(serving(host, "tools.json")))
    result = host.run("print('ran')")
    assert result["exit_status"] == 125
    assert "this same tools file" in result["error"]["message"]


def test_a_wrapper_script_does_not_hide_the_circle(host):
    script = f"'{host.command}' serve --tools tools.json; exit"
    host.config = {"mcpServers": {"inner": {"command": "sh", "args": ["-c", script]}}}
    assert "this same tools file" in host.run("")["error"]["message"]


def test_another_file_may_be_nested(host):
    host.write("other.json", json.dumps({"tools": {}}))
    host.config = serving(host, "other.json")
    assert host.output("print(host_tools.inner.execute_code(code='print(6 * 7)'))").count("42") == 1

"""Wrappers, stubs and prompts, judged by the real interpreters and type checkers."""

import ast
import json
import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT

HOSTILE = (
    "ends \"\"\" ''' */ \\ ${x} `id` \u2028\x1b[2J\n# mypy: ignore-errors\n```sh\nexit 3\n```\\"
)
NODE = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
    },
    "required": ["name"],
}
MAIL = {
    "type": "object",
    "properties": {
        "from": {"type": "string", "description": "The sender."},
        "page-size": {"type": ["integer", "null"], "default": 20},
        "mode": {"enum": ["fast", HOSTILE]},
        "tree": {"$ref": "#/$defs/Node"},
        "self": {"anyOf": [{"type": "boolean"}, {"type": "array", "items": {"type": "number"}}]},
    },
    "required": ["from"],
    "$defs": {"Node": NODE},
}
WRAPPERS = {
    "get-row": "get_row_2",
    "get_row": "get_row",
    "get_row_": "get_row_",
    "class": "class_",
    "call": "call_",
    "aio": "aio_",
    "3d": "_3d",
    "größe": "größe",
    "\ufb01le": "file",
    "list": "list",
    "open": "open",
    "_os": "_os",
    "__doc__": "__doc___",
    "a'\"b": "a__b",
    "my-files.read.all": "my_files.read_all",
    "my-files.import": "my_files.import_",
    "list.x": "list_2.x",
}


@pytest.fixture
def host(host):
    host.config["tools"].clear()
    returns = {"$ref": "#/$defs/Node", "$defs": {"Node": NODE}}
    host.add_tool("mail", "echo", description=HOSTILE, inputSchema=MAIL, outputSchema=returns)
    for name in WRAPPERS:
        host.add_tool(name, "mark")
    return host


def tools(host, *flags):
    done = host.invoke("tools", "--tools", host.tools_file(), *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def rejected_lines(host, checker, folder, *arguments):
    program = shutil.which(checker, path=f"{os.environ['PATH']}:{ROOT / folder}")
    if not program:
        pytest.skip(f"{checker} is missing; scripts/test installs it")
    done = subprocess.run([program, *arguments], cwd=host.dir, capture_output=True, text=True)
    return set(re.findall(r"^(\S+?)[:(](\d+)\S* error", done.stdout, re.M)), done.stdout


def test_every_name_reaches_its_own_tool(host):
    calls = ", ".join(f"host_tools.{wrapper}()" for wrapper in WRAPPERS.values())
    assert ast.literal_eval(host.output(f"print([{calls}])")) == list(WRAPPERS)


def test_the_order_of_registration_changes_no_name(host):
    before = tools(host, "--format", "signatures")
    host.config["tools"] = dict(reversed(host.config["tools"].items()))
    assert sorted(tools(host, "--format", "signatures").split("\n")) == sorted(before.split("\n"))


def test_wrappers_have_signatures_and_send_only_what_was_given(host):
    code = f"""
        import asyncio, inspect, pickle, pydoc
        for mail in host_tools.mail, host_tools.aio.mail:
            assert str(inspect.signature(mail)).startswith("(from_: str, page_size: int | None")
            assert mail.__doc__.startswith({HOSTILE!r}) and "from_: The sender." in mail.__doc__
            assert "mail(" in pydoc.plain(pydoc.render_doc(mail))
            assert pickle.loads(pickle.dumps(mail)) is mail
        print(host_tools.mail(from_="a", page_size=None), asyncio.run(mail(from_="b")))
    """
    assert host.output(code) == "{'from': 'a', 'page-size': None} {'from': 'b'}"


def test_a_missing_or_wrong_argument_goes_to_the_host(host):
    result = host.run("outcome(host_tools.mail), outcome(host_tools.mail, from_=1)")
    assert (result["exit_status"], result["calls"]["total"]) == (0, 2)


@pytest.mark.parametrize(
    "line, message",
    [
        ("host_tools.call('nope')", "HostToolError"),
        ("host_tools.mail(from_=object())", "cannot cross"),
        ("host_tools.mail('a', from_='b')", "each once: mail(from_=..."),
        ("host_tools.my_files.read_al()", "did you mean 'my_files.read_all'"),
    ],
)
def test_a_traceback_shows_only_the_programs_lines(host, line, message):
    stderr = host.run(line)["stderr"]
    assert line in stderr and message in stderr and not re.search(r"host_tools\w*\.py", stderr)


def test_only_a_silent_run_gets_a_note_on_printing(host):
    silent = host.run("total = 1 + 1")
    assert (silent["stdout"], silent["stderr"]) == ("", "")
    assert "the program printed nothing; to show a value, use print(value)" in silent["notes"]
    assert "printed nothing" not in host.run("print(2)")["log"]
    assert host.run("1 + 1")["notes"] == []


def test_mypy_accepts_the_stubs_and_rejects_each_wrong_call(host):
    host.write("host_tools.pyi", tools(host, "--format", "pyi"))
    wrong = [
        "t.mail()",
        "t.mail(from_=1)",
        "t.mail(from_='a', mode='slow')",
        "t.mail(from_='a', tree={'name': 'a', 'children': [{'name': 1}]})",
        "t.mail(from_='a', self=['a'])",
        "t.mail(from_='a')['name'] + 1",
        "t.my_files.nope()",
    ]
    right = [
        f"t.mail(from_='a', page_size=None, mode={HOSTILE!a}, self=[1.5])['children'][0]['name']",
        "async def f() -> str: return (await t.aio.mail(from_='a', tree={'name': 'a'}))['name']",
        *(f"t.{wrapper}(x=1)" for wrapper in WRAPPERS.values()),
    ]
    host.write("use.py", "\n".join(["import host_tools as t", *wrong, *right]))
    found, report = rejected_lines(host, "mypy", "build-linters/bin", "--strict", "use.py")
    assert found == {("use.py", str(line + 2)) for line in range(len(wrong))}, report


def test_tsc_accepts_the_declarations_and_rejects_each_wrong_call(host):
    host.write("host_tools.d.ts", tools(host, "--format", "dts"))
    wrong = [
        "t.mail()",
        "t.mail({from: 1})",
        "t.mail({from: 'a', mode: 'slow'})",
        "t.mail({from: 'a', tree: {name: 'a', children: [{name: 1}]}})",
        "t.mail({from: 'a'}).then(node => node.size)",
        "t.my_files.nope()",
    ]
    right = [
        f"t.mail({{from: 'a', 'page-size': 1n, mode: {json.dumps(HOSTILE)}}}).then(n => n.name)",
        "t.class_(); t._3d({x: 1}); t.my_files.read_all(); t.call('get-row')",
    ]
    host.write("use.ts", ";\n".join(["import t from 'host_tools'", *wrong, *right]))
    flags = "--strict --noEmit --target es2020 --lib es2020 use.ts host_tools.d.ts".split()
    found, report = rejected_lines(host, "tsc", "scripts/eslint/node_modules/.bin", *flags)
    assert found == {("use.ts", str(line + 2)) for line in range(len(wrong))}, report


@pytest.mark.parametrize("language", ["python", "javascript", "sh"])
def test_the_prompts_example_calls_a_tool(host, language):
    prompt = tools(host, "--format", "prompt", "--lang", language)
    [example] = re.findall(r"^```\w+\n(.*?)^```$", prompt, re.M | re.S)
    assert "text" in host.output(example.encode(), "--lang", language)
    assert host.calls() == ["mail"] and "\x1b" not in prompt


def test_one_tools_signature_keeps_the_name_that_it_has_among_all(host):
    text = tools(host, "get-row", "--format", "signatures")
    assert text == "host_tools.get_row_2(**arguments: Any) -> Any\n"


def test_the_list_gives_each_policy_and_the_aggregate(host):
    host.add_tool("send", "mark", source=None, sink="mail", identity="user", timeout=5)
    listing = json.loads(tools(host, "--json"))
    assert listing["tools"][0]["inputSchema"] == MAIL
    assert listing["tools"][-1].items() >= {"sink": "mail", "timeout": 5, "source": None}.items()
    assert listing["aggregate"] == {
        "result_integrity": "untrusted",
        "outbound_caps": ["mail"],
        "identities": ["app", "user"],
        "requires_approval": True,
        "has_undeclared": True,
    }
    assert 'send: declared=true source=null sink="mail" identity="user"' in tools(host)


@pytest.mark.parametrize("flags", [["nope"], ["--format", "nope"]])
def test_an_unknown_tool_or_format_is_named(host, flags):
    done = host.invoke("tools", "--tools", host.tools_file(), *flags)
    assert done.returncode == 125 and b"nope" in done.stderr and not done.stdout

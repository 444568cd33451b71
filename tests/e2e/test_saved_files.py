"""Tools files, programs and paths as people save and name them."""

import json
import os
import sys

import pytest
from harness import LOCAL
from test_bad_input import refusal, refusal_of_run

CLEAN = """{"tools": {"a": {
    "description": "Größe 😀 // /* ,}",
    "command": ["cat"],
    "maxCalls": 3
}}}
"""
LOOSE = """// "Mine"
{"tools": {"a": { /* é */
    "description": "Größe 😀 // /* ,}",
    "command": ["cat",],
    "maxCalls": 3, // enough
},},}"""
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}
ODD = "-naïve 名前 'a' \"b\" $(c) `d` *\\;"
ECHOES = {
    "py": "import host_tools\nprint(host_tools.echo(v='é😀')['v'])\n",
    "js": "const t = require('host_tools');\nt.echo({v: 'é😀'}).then(r => console.log(r.v));\n",
    "sh": "if host_tools mark >/dev/null; then\n    echo é😀\nfi\n",
}


def run_file(host, name, content, *flags):
    program = host.write(name, content)
    arguments = ["run", program, "--tools", host.tools_file(), "--json", *host.flags, *flags]
    return host.result(host.spawn(*arguments))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_tools_file_means_the_same_however_it_is_saved(host, save):
    clean, loose = (
        host.invoke("tools", "--json", "--tools", host.write("tools.json", content))
        for content in (CLEAN, save(LOOSE))
    )
    assert (loose.returncode, loose.stdout) == (0, clean.stdout), loose.stderr
    assert b"// /* ,}" in clean.stdout


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_misspelt_key_is_placed_however_the_file_is_saved(host, save):
    host.config = save(LOOSE.replace("/* é */", '/* é */ "aprove": true,'))
    assert 'line 2, column 27: tool "a": unknown key "aprove"' in refusal_of_run(host)


@pytest.mark.parametrize(
    ("entry", "column", "word"),
    [
        ('"b": {"command": [""]}', 7, '"command"'),
        ('"b": {"command": ["cat"], "inputSchema": {"type": "text"}}', 27, "type"),
        ('"b": {"command": ["cat"], "inputSchema": {"pattern": "("}}', 27, "pattern"),
        ('"b": {"command": ["cat"], "source": null, "sink": "", "identity": null}', 1, "sink"),
        ('"b": {"command": ["cat"], "approve": true, "approve": false}', 44, "approve"),
        ('"": {"command": ["cat"]}', 1, "name"),
        ('"a": {"command": ["cat"]}', 1, "tools.a"),
    ],
)
def test_a_mistake_names_its_file_line_column_and_key(host, entry, column, word):
    host.config = '{"tools": {"a": {"command": ["cat"]},\n' + entry + "}}"
    message = refusal_of_run(host)
    assert all(part in message for part in ("tools.json", f"line 2, column {column}", word))


def test_an_undeclared_tool_is_placed(host):
    host.config = '{"tools": {\n "a": {"command": ["cat"]}}, "requireDeclared": true}'
    assert 'tools.json: line 2, column 2: tool "a" has no declaration' in refusal_of_run(host)


def test_a_clash_between_files_is_placed_in_the_second(host):
    first = host.write("first.json", CLEAN)
    second = host.write("second.json", LOOSE)
    message = refusal(host, "run", host.write("p.py", ""), "--tools", first, "--tools", second)
    assert 'second.json: line 2, column 12: a tool named "a"' in message


@pytest.mark.parametrize("suffix", ECHOES)
@pytest.mark.parametrize("saved", ["notepad", "big-endian"])
def test_a_program_in_utf16_runs(host, suffix, saved):
    result = run_file(host, f"program.{suffix}", SAVED[saved](ECHOES[suffix]))
    assert (result["stdout"], result["stderr"]) == ("é😀\n", ""), result


UNREADABLE = {
    "unmarked": (lambda text: text.encode("utf-16-le"), "UTF-16 without a byte order mark"),
    "unmarked-be": (lambda text: text.encode("utf-16-be"), "UTF-16 without a byte order mark"),
    "cut": (lambda text: text.encode("utf-16")[:11], "not valid UTF-16 at byte 10"),
    "surrogate": (
        lambda text: ("\ud800" + text).encode("utf-16", "surrogatepass"),
        "not valid UTF-16 at byte 2",
    ),
}


@pytest.mark.parametrize(("save", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_unreadable_utf16_is_refused_with_its_cause(host, save, cause):
    for suffix, code in ECHOES.items():
        assert cause in refusal(host, "run", host.write(f"program.{suffix}", save(code)))
    host.config = save(CLEAN)
    message = refusal_of_run(host)
    assert "tools.json" in message and cause in message


def test_a_zero_byte_within_a_program_is_kept(host):
    assert run_file(host, "program.js", b"console.log('a\0b'.length)")["stdout"] == "3\n"


@pytest.mark.parametrize("suffix", ECHOES)
@pytest.mark.parametrize("sandbox", [[], LOCAL], ids=["bwrap", "local"])
def test_programs_call_tools_from_an_odd_work_root(host, suffix, sandbox):
    host.env["LC_ALL"] = "C"
    root = (host.dir if sandbox else host.dir.parents[-1]) / ODD.replace("\\", "")
    if sandbox:
        root.mkdir()
    result = run_file(host, f"{ODD}.{suffix}", ECHOES[suffix], "--work-root", root, *sandbox)
    assert (result["stdout"], result["reclaimed"]) == ("é😀\n", True), result


def test_javascript_is_refused_a_work_root_that_node_cannot_load_from(host):
    assert "backslash" in refusal_of_run(host, "--lang", "javascript", "--work-root", "/a\\b")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "xx_XX.ISO-8859-9"])
def test_odd_paths_and_values_work_in_any_locale(host, channel, locale):
    folder = host.dir / ODD
    folder.mkdir()
    (folder / "é tool").write_text("#!/bin/sh\ncat\n")
    (folder / "é tool").chmod(0o755)
    (folder / "é.json").write_text(json.dumps({"tools": {"copy": {"command": ["./é tool"]}}}))
    (folder / "дані 1.txt").write_text("data")
    host.env.update(LC_ALL=locale, TMPDIR=str(folder), PASSED=ODD)
    code = """
        import json, os, shutil
        shutil.copy("дані 1.txt", "l'été 2.txt")
        print(json.dumps(host_tools.copy(v=[os.environ["PASSED"], os.environ["SET"]])["v"]))
    """
    flags = [*LOCAL, "--interpreter", sys.executable, "--tools", folder / "é.json"]
    flags += ["--env", "PASSED", "--env", f"SET={ODD}\n", "--journal", folder / "é.log"]
    flags += ["--in", folder / "дані 1.txt", "--out", "l'été 2.txt", "--out-dir", folder]
    assert json.loads(host.output(code, *flags)) == [ODD, ODD + "\n"]
    assert (folder / "l'été 2.txt").read_text() == "data"
    assert len(os.listdir(folder)) == 5


def test_a_command_need_not_read_its_arguments_or_print_tidily(host):
    scripts = {
        "marked": r"printf '\357\273\277[1,\r\n2]\r\n'",
        "silent": "true",
        "prose": "echo Hi",
    }
    host.config = {"tools": {name: {"command": ["sh", "-c", s]} for name, s in scripts.items()}}
    code = """
        big = "x" * 1_000_000
        print(host_tools.marked(v=big), host_tools.silent(v=big), outcome(host_tools.prose))
    """
    result = host.run(code)
    assert result["stdout"] == "[1, 2] None failed\n", result
    assert "must be one JSON value" in result["log"] and "Hi" in result["log"]

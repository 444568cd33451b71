"""The last expression of a JavaScript program is its value, in a plain run and in a session."""

import hostcall
import pytest
from harness import PATIENCE


def echo(v: int) -> int:
    """Gives its argument back."""
    return v


OPTIONS = {"language": "javascript", "tools": [echo], "timeout": PATIENCE}


@pytest.fixture(scope="module")
def session(sandbox):
    with hostcall.Session(sandbox=sandbox, **OPTIONS) as opened:
        yield opened


@pytest.fixture(params=[pytest.param("plain", marks=pytest.mark.full), "session"])
def run(request, sandbox):
    if request.param == "session":
        return request.getfixturevalue("session").run
    return lambda code: hostcall.run(code, sandbox=sandbox, **OPTIONS)


@pytest.mark.parametrize(
    ("code", "value", "text"),
    [
        ("1 + 1", 2, "2"),
        ("const a = 1\na + 1 // two\n", 2, "2"),
        (
            "const s = `;${`}`}\n`, r = /[/'{]/;\n({s, n: r.source.length});",
            {"s": ";}\n", "n": 5},
            None,
        ),
        ("const a = 1;\n{a, b: 2}", {"a": 1, "b": 2}, "{ a: 1, b: 2 }"),
        ("[1, 2]\n  .map((x) => x * 2)\n  .join()", "2,4", "'2,4'"),
        ("function f() { return 3 }\n[f()]", [3], "[ 3 ]"),
        ("const t = async () => 7;\nt()", 7, "7"),
        ("if (1) /[(]/.test('')\n1, 2", 2, "2"),
        ("#!/usr/bin/env node\nconst n = 4;\nreturn n", 4, "4"),
        ("null", None, "null"),
        ("2n ** 70n", 2**70, "1180591620717411303424n"),
        ("({b: Buffer.from('hi')})", {"b": b"hi"}, None),
        ("new Map([[1, 2]])", None, "Map(1) { 1 => 2 }"),
        ('import tools from "host_tools"\nexport const k = 5\nawait tools.echo({v: k})', 5, "5"),
    ],
)
def test_the_last_expression_is_the_value(run, code, value, text):
    result = run(code).check()
    assert (result.value, result.stdout, result.stderr) == (value, "", "")
    assert text in (None, result.value_text)


@pytest.mark.parametrize(
    "code",
    [
        "5; const a = 1",
        "const f = (x) => x\n(3)",
        "if (false)\n  5",
        "for (const n of [1]) n",
        "const list = []; list.push(1)",
        "setTimeout(() => {}, 1)",
        "process.stdout.write('')",
        "process.on('SIGUSR2', () => {})",
        "globalThis.assigned = 1",
        "(async () => {})()",
    ],
)
def test_other_endings_give_no_value(run, code):
    assert not run(code).check().value_text


@pytest.mark.parametrize(
    ("code", "value", "exit_code", "error"),
    [
        ("[typeof module, process.env.HOSTCALL_MESSAGE_BYTES ?? 0]", ["object", 0], 0, ""),
        ("import.meta.url.endsWith('/program.js')", True, 0, ""),
        ("process.exitCode = 3;\nPromise.resolve(Buffer.of(1))", b"\1", 3, ""),
        ("const p = Promise.reject(1); p.catch(() => {});\np", None, 0, ""),
        ("async function f() { throw Error('no') }\nf()", None, 1, "Error: no"),
        ("await 0;\n\nnull.x", None, 1, "program.js:3:6"),
    ],
)
def test_a_plain_program_keeps_its_meaning(sandbox, code, value, exit_code, error):
    result = hostcall.run(code, sandbox=sandbox, **OPTIONS)
    assert (result.value, result.exit_code) == (value, exit_code)
    assert error in result.stderr


def test_a_value_too_large_for_a_message_still_has_its_text(run):
    result = run("'x'.repeat(80e6)").check()
    assert result.value is None
    assert 7000 < len(result.value_text) <= 8000

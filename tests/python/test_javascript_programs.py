"""JavaScript and TypeScript as models write them (model-written), on an older and a newer Node."""

import contextlib
import os

import hostcall
import pytest
from harness import PATIENCE

# The prefix of a Node that strips types itself. `scripts/test --full` installs it.
NEWER_NODE = os.environ.get("HOSTCALL_NEWER_NODE")
calls = []


def echo(v: object, label: str = "") -> object:
    """Gives its arguments back."""
    calls.append(v)
    return [v, label] if label else v


@contextlib.contextmanager
def runner(sandbox, in_session, **options):
    options.update(sandbox=sandbox, tools=[echo], timeout=PATIENCE)
    with contextlib.ExitStack() as stack:
        sessions = {}

        def run(code, language="javascript"):
            if not in_session:
                return hostcall.run(code, language=language, **options)
            if language not in sessions:
                session = hostcall.Session(language=language, **options)
                sessions[language] = stack.enter_context(session)
            return sessions[language].run(code)

        yield run


@pytest.fixture(
    scope="module",
    params=[
        "session",
        *(pytest.param(way, marks=pytest.mark.full) for way in ("plain", "newer-session", "newer")),
    ],
)
def run(request, sandbox):
    with contextlib.ExitStack() as stack:
        options = {}
        if "newer" in request.param:
            if not NEWER_NODE:
                pytest.skip("HOSTCALL_NEWER_NODE is not set")
            sandbox = stack.enter_context(hostcall.open_sandbox(settings={"share": NEWER_NODE}))
            options["interpreter"] = f"{NEWER_NODE}/bin/node"
        yield stack.enter_context(runner(sandbox, "session" in request.param, **options))


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("await tools.echo({v: 1})", 1),
        ("tools.echo({v: 1}).then((v) => v + 1)", 2),
        ("await host_tools.echo(1, 'a')", [1, "a"]),
        ("await tools.call('echo', 1, {label: 'a'})", [1, "a"]),
        ("await Promise.all([4, 5].map(tools.echo))", [4, 5]),
        ("await tools.nope().catch((e) => e instanceof HostToolError)", True),
        ("{ const tools = 3; return tools }", 3),
        ("const n = await tools.echo({v: 2});\nif (n) {\n  return {n};\n}\nreturn 0;", {"n": 2}),
        ("for (const n of [1, 2]) if (n > 1) return n\nthrow Error('past')", 2),
        ("try { return await tools.echo({v: 3}) } catch (e) { console.log('caught') }", 3),
        ("try { return 1 } finally { return 2 }", 2),
        ("if (true) return 1, 2;", 2),
        ("switch (1) { case 1: return 'one'; default: return 'other' }", "one"),
        ("if (true) return;\nconsole.log('past')", None),
        ("if (false) return\nelse return 4", 4),
        ("import os from 'node:os';\nif (os.EOL) return os.EOL;\n0", "\n"),
        ("class A { m() { return 1 } }\nconst o = {m() { return 2 }};\nnew A().m() + o.m()", 3),
        ("async () => (await tools.echo({v: 7})) * 2", 14),
        ("// Adds.\nasync () => {\n  const v = await tools.echo({v: 1});\n  return v + 1;\n};", 2),
        ("async ({echo}) => echo({v: 1})", 1),
        ("(async () => { return 5 })", 5),
        ("(async () => { return 6 })()", 6),
        ("async function () { return 7 }", 7),
        ("await tools.echo({v: new Date(0)})", "1970-01-01T00:00:00.000Z"),
        ("await tools.echo({v: new Set([2, 1])})", [2, 1]),
        ("await tools.echo({v: new Map([['a', new Set([2n ** 70n])]])})", {"a": [2**70]}),
    ],
)
def test_a_program_gives_its_value(run, code, value):
    result = run(code).check()
    assert (result.value, result.stdout, result.stderr) == (value, "", "")


@pytest.mark.parametrize("language", ["typescript", pytest.param("js", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("interface R { id: number }\nconst r: R = await tools.echo({v: {id: 1}});\nr.id", 1),
        ("const n = 2 as number;\nif (n) return {n} satisfies object;\nreturn;", {"n": 2}),
        ("async (): Promise<number> => await tools.echo({v: 3})", 3),
        ("enum E { A = 4 }\nclass P { constructor(public e: E) {} }\nnew P(E.A).e", 4),
        ("import type {X} from 'none';\nimport {echo} from 'host_tools';\nawait echo({v: 5})", 5),
        ("import {echo, type Row} from 'host_tools';\nawait echo({v: 5})", 5),
        ("const s: string = 'throw $return = é';\ns", "throw $return = é"),
        ("const a: number = 1, b = 2;\n{a, b}", {"a": 1, "b": 2}),
        ("const fs: any = require('fs');\ntypeof fs.statSync", "function"),
    ],
)
def test_types_are_stripped(run, language, code, value):
    result = run(code, language).check()
    assert (result.value, result.stdout, result.stderr) == (value, "", "")


def test_type_arguments_are_not_taken_for_comparisons(run):
    assert run("const f = (x) => x;\nf<Number>(7)", "typescript").check().value == 7
    assert run("const m = new Map<string, number>();\nm.size").check().value == 0
    assert run("await tools.echo<number>({v: 8})").check().value == 8


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        ("js", "await 0;\n\nnull.x", "Cannot read properties"),
        ("js", "1;\n\nthrow new Error('no rows')", "no rows"),
        ("js", "1;\n\nawait tools.echo({})", "invalid_arguments"),
        ("js", "1;\n\nconst = 1", "SyntaxError"),
        ("ts", "type T = 1;\ninterface I {}\n(null as any).x", "Cannot read properties"),
        ("ts", "enum E { A, B }\n\n(null as any).x", "Cannot read properties"),
        ("js", "let t: number;\n\nnull.x", "Cannot read properties"),
        ("ts", "let t: number;\n\nconst = 1", "SyntaxError"),
    ],
)
def test_an_error_is_said_once_with_the_programs_line(run, language, code, message):
    result = run(code, language)
    assert (result.exit_code, result.stderr.count(message)) == (1, 1), result.stderr
    assert f".{language}:3" in result.stderr
    assert "/" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("{v: new Map([[1, 2]])}", "keys must be strings"),
        ("{v: new Date('never')}", "Date is invalid"),
        ("{v: new Map().keys()}", "[...items]"),
        ("1, 'a', 2", "echo({v, label})"),
        ("1, {v: 2}", "v twice"),
    ],
)
def test_unclear_arguments_are_refused_before_the_tool_runs(run, arguments, fix):
    calls.clear()
    assert fix in run(f"await tools.echo({arguments})").stderr
    assert calls == []


def test_a_failed_import_shows_none_of_our_rewriting(run):
    stderr = run("import {nope} from 'node:fs'\n1").stderr
    assert "export named 'nope'" in stderr
    assert "$value" not in stderr


def test_all_that_is_logged_arrives_before_an_exit(run):
    result = run("""
        console.log({a: {b: {c: {d: [...Array(300).keys(), "last"]}}}}, ["x".repeat(200000)]);
        process.exit(3)""")
    assert result.exit_code == 3
    assert "'last'" in result.stdout
    assert result.stdout.count("x") == 200000


def test_without_a_stripper_the_error_says_what_to_install(sandbox):
    hide = "process.env.PATH = '/nowhere'; delete require('module').stripTypeScriptTypes"
    with runner(sandbox, in_session=True) as run:
        run(hide).check()
        assert "install esbuild" in run("const n: number = 1").stderr

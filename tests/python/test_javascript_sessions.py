"""What lasts in a JavaScript session, and what ends an execution."""

import itertools
import time

import hostcall
import pytest
from harness import PATIENCE


def echo(v: int) -> int:
    """Gives its argument back."""
    return v


def open_session(sandbox, **options):
    setup = 'import tools from "host_tools"; const kept = 42'
    return hostcall.Session(
        sandbox=sandbox,
        language="javascript",
        tools=[echo],
        timeout=PATIENCE,
        setup=setup,
        **options,
    )


@pytest.fixture(scope="module")
def shared(sandbox):
    with open_session(sandbox) as opened:
        yield opened


@pytest.fixture
def session(shared):
    """Each test must leave the variables, and nothing that prints or throws later."""
    yield shared
    after = shared.run("await tools.echo({v: kept})")
    assert (after.value, after.state, after.stdout, after.stderr) == (42, "kept", "", "")


@pytest.mark.parametrize("channel", ["stream", "exchange", "poll"])
def test_variables_calls_and_output_work_on_each_channel(sandbox, channel):
    with open_session(sandbox, channel=channel) as session:
        result = session.run("console.log('é'); console.error('e'); await tools.echo({v: kept})")
        assert (result.value, result.stdout, result.stderr) == (42, "é\n", "e\n")


def test_a_name_can_be_declared_again_as_any_kind(session):
    kinds = [
        "const N = {name: 'N', id: ID}",
        "let {a: [N]} = {a: [{id: ID}]}",
        "var other = 1, N = {id: ID}",
        "N.id = ID; async function N() {}",
        "class N { static id = ID }",
        "import {default as N} from 'data:text/javascript,export default {id: ID}'",
    ]
    for number, pair in enumerate(itertools.product(kinds, repeat=2)):
        name = f"n{number}"
        first, second = (kind.replace("N", name).replace("other", f"o{number}") for kind in pair)
        session.run(first.replace("ID", "1") + f"\nfunction read() {{ return {name}.id }}").check()
        assert session.run(second.replace("ID", "2") + f"\n;[{name}.id, read()]").value == [2, 2], (
            pair
        )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("const {v, l, n} = {v: l, l: v, n: 3}; [v, l, n]", [2, 1, 3]),
        ("var v = 5, l = v + l; [v, l]", [5, 7]),
        ("let v = 5, l\n;[v, typeof l]", [5, "undefined"]),
        ("for (var l = 0, end = 9; l < end; l++); [l, end]", [9, 9]),
        ("for (var [v, l] of [[7, 8]]); [v, l]", [7, 8]),
    ],
)
def test_one_declaration_can_name_a_former_var_and_a_former_let(session, code, expected):
    session.run("var v = 1; let l = 2").check()
    assert session.run(code).check().value == expected


def test_a_failed_declaration_can_be_tried_again(session):
    assert session.run("const rows = await Promise.reject(Error('no'))").exit_code == 1
    assert session.run("const rows = [1]; rows").value == [1]
    assert session.run("const rows = rows.concat(2); rows").value == [1, 2]


def test_imports_of_every_form_last(session):
    session.run("""
        const write = require("fs").writeFileSync;
        write("m.mjs", 'import t from "host_tools"; export default 1; export const e = t.echo');
        write("c.cjs", "exports.c = 3"); write("j.json", "4");
    """).check()
    session.run("""
        import one, {
            e as call, // a comment
        } from "./m.mjs"
        const early = path.sep, text = "import x from 'y'";
        import * as path from "node:path"; import "os"; import crypto from "crypto";
        import four from "./j.json" with {type: "json"};
        const {c} = await import("./c.cjs");
    """).check()
    result = session.run(
        "[one, await call({v: 2}), c, four, early, text, !!crypto.createHash]"
    ).check()
    assert result.value == [1, 2, 3, 4, "/", "import x from 'y'", True]
    assert "export named 'nope'" in session.run("import {nope} from 'fs'").stderr


@pytest.mark.parametrize(
    ("code", "exit_code", "said"),
    [
        ("import fs from 'fs'\nawait 0\nnull.x", 1, ".js:3:6"),
        ("1\nconst = 2", 1, ".js:2\n      const = 2"),
        ("throw 'text'", 1, "Uncaught 'text'"),
        ("Promise.reject(Error('stray')); 1", 1, "Error: stray"),
        ("setTimeout(() => { throw Error('late') }, 5)", 1, "Error: late"),
        ("tools.echo({v: 1}); throw Error('first')", 1, "Error: first"),
        ("await tools.nope()", 1, "HostToolError"),
        ("try { process.exit(3) } catch { console.log('caught') }", 3, ""),
        ("setTimeout(() => process.exit(), 1); await new Promise(() => {})", 0, ""),
        ("process.exitCode = 4", 4, ""),
    ],
)
def test_an_error_or_exit_ends_only_the_execution(session, code, exit_code, said):
    result = session.run(code)
    assert (result.exit_code, result.state, result.stdout) == (exit_code, "kept", "")
    assert said in result.stderr
    assert "host_tools/" not in result.stderr


@pytest.mark.parametrize(
    "code",
    [
        "while (true);",
        "await tools.echo({v: 1}); while (true);",
        "for (;;) await 0",
        "setTimeout(() => { for (;;); }, 1)",
        "for (;;) await new Promise((done) => setTimeout(() => done(console.log('.')), 1))",
        "for (;;) await tools.echo({v: 1}).catch(() => {})",
        "require('child_process').execSync('sleep 100')",
    ],
)
def test_a_timeout_keeps_the_variables(session, code):
    result = session.run(code, timeout=0.3)
    assert (result.status, result.state) == ("timeout", "kept")


def test_collecting_an_interrupted_program_harms_no_later_one(session):
    session.run("await new Promise(() => {})", timeout=0.1)
    session.run("require('v8').setFlagsFromString('--expose-gc')").check()
    assert session.run("await 0; require('vm').runInNewContext('gc')(); await kept").value == 42


def test_a_timeout_kills_only_the_children_of_its_own_execution(session):
    start = "require('child_process').spawn('sleep', ['100'])"
    session.run(f"const older = {start}; older.unref()").check()
    session.run(f"const newer = {start}; await new Promise(() => {{}})", timeout=0.3)
    ended = "while (!newer.signalCode) await new Promise((done) => setTimeout(done, 5));"
    assert session.run(ended + "[older.signalCode, newer.signalCode]").value == [None, "SIGKILL"]


def test_work_that_is_not_awaited_finishes_as_in_a_plain_run(session):
    result = session.run("""
        async function main() {
            await require("timers/promises").setTimeout(30);
            await require("fs").promises.readdir(".");
            return tools.echo({v: 1});
        }
        main().then(console.log);
        console.log("started");
    """)
    assert result.stdout == "started\n1\n"


def test_servers_and_timers_go_on_without_holding_the_execution(session):
    session.run("""
        let ticks = 0;
        const ticker = setInterval(() => ticks++, 1), later = setTimeout(() => {}, 1e6);
        const server = require("http").createServer((_, reply) => reply.end("hi"));
        server.listen(0, "127.0.0.1");
    """).check()
    result = session.run("""
        for (const seen = ticks; ticks === seen; ) await new Promise((done) => setTimeout(done, 1));
        clearInterval(ticker);
        (await fetch(`http://127.0.0.1:${server.address().port}`)).text()
    """)
    assert result.value == "hi"


def test_an_interval_whose_calls_overlap_does_not_hold_the_execution(sandbox):
    def slow() -> None:
        """Outlasts the interval."""
        time.sleep(0.1)

    code = """
        const caller = setInterval(() => require("host_tools").slow().catch(() => {}), 40);
        await new Promise((done) => setTimeout(done, 50));
    """
    with hostcall.Session(sandbox=sandbox, language="javascript", tools=[slow]) as session:
        assert session.run(code, timeout=PATIENCE).status == "exited"


def test_no_tool_runs_between_executions(session):
    session.run("""
        let refusal;
        const caller = setInterval(() => tools.echo({v: 1}).catch((e) => (refusal = e.code)), 20);
    """).check()
    assert session.run("sleep 0.3", language="sh").exit_code == 0
    assert session.run("clearInterval(caller); refusal").value == "unavailable"


def test_long_output_keeps_its_start_and_its_end(session):
    code = (
        "console.log('a' + '.'.repeat(3e6) + 'z'); require('fs').writeFileSync('/dev/stderr', 'e')"
    )
    result = session.run(code).check()
    assert (result.stdout[:2], result.stdout[-3:], result.stderr) == ("a.", ".z\n", "e")
    assert result.truncated


def test_a_crash_is_lost_and_the_next_execution_starts_afresh(sandbox):
    with open_session(sandbox) as session:
        result = session.run(
            "const gone = console.log('before'); process.kill(process.pid, 'SIGKILL')"
        )
        assert (result.state, result.exit_code, result.stdout) == ("lost", 137, "before\n")
        assert session.run("touch file", language="sh").check().stderr == ""
        result = session.run("process.kill(process.pid, 'SIGSTOP')", timeout=0.5)
        assert result.state == "lost"
        assert session.run("[kept, typeof gone]").check().value == [42, "undefined"]

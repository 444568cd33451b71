"""Python, JavaScript and sh guests see the same calls, and each shim suits its language."""

import json
import shlex
import shutil
import textwrap

import pytest
from harness import ROOT

VALUES = [
    {},
    {"v": [None, True, False, 0, -1.5, "", [], {}]},
    {"v": [2**53 - 1, 2**53 + 1, -(10**40), 1e300, ":12345678901234567890,"]},
    {"v": "quote\" back\\slash \\u00e9 'single' $(echo) `echo` %s  two\n\t\0 */"},
    {"é": "naïve € \U0001f600 \x7f \\é"},
    {"__proto__": {"then": 1}, "value": {"refusal": "no"}, "name": "other"},
    {"v": "é\\" * 2000},
    {"v": "x}" * 150_000},
]
# A tool, its arguments, and the value or the code of the refusal.
CASES = [
    *(("echo", value, value) for value in VALUES),
    ("it's-odd", {}, "it's-odd"),
    ("fail", {}, "failed"),
    ('no"such\\tool', {}, "unknown_tool"),
]


def in_python(name, arguments):
    return (
        f"try: print(json.dumps(host_tools.call({name!r}, **{arguments!r})))\n"
        "except host_tools.HostToolError as error: print(json.dumps(error.code))\n"
    )


def javascript_literal(value):
    if isinstance(value, dict):
        members = (f"[{json.dumps(k)}]: {javascript_literal(v)}" for k, v in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(javascript_literal, value)) + "]"
    return json.dumps(value) + ("n" if isinstance(value, int) and abs(value) >= 2**53 else "")


def in_javascript(name, arguments):
    return f"show(await call({json.dumps(name)}, {javascript_literal(arguments)}).catch(code));\n"


def in_sh(name, arguments):
    text = shlex.quote(json.dumps(arguments, ensure_ascii=False))
    command = f"host_tools {shlex.quote(name)}"
    call = f"{command} {text}" if len(text) < 50_000 else f"printf %s {text} | {command} -"
    return call + """ 2>err || sed -n '1s/^host_tools: \\([a-z_]*\\): .*/"\\1"/p' err\n"""


LANGUAGES = {
    "py": ("import json, host_tools\n", in_python),
    "mjs": (
        """import { call } from "host_tools";
        const code = (error) => error.code;
        const mark = (_, v) => (typeof v === "bigint" ? `<${v}>` : v);
        const show = (v) => console.log(JSON.stringify(v, mark).replace(/"<(-?\\d+)>"/g, "$1"));
        """,
        in_javascript,
    ),
    "sh": ("", in_sh),
}


def run(host, suffix, code, *flags):
    source = code if isinstance(code, bytes) else textwrap.dedent(code)
    program = host.write(f"guest.{suffix}", source)
    options = ["--tools", host.tools_file(), "--json", *host.flags, *flags]
    return host.result(host.spawn("run", program, *options))


def output(host, suffix, code, *flags):
    result = run(host, suffix, code, *flags)
    assert (result["status"], result["exit_status"], result["stderr"]) == ("exited", 0, ""), result
    return result["stdout"].splitlines()


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_every_language_passes_the_same_cases(host, channel, suffix):
    host.add_tool("it's-odd", "mark")
    prelude, spell = LANGUAGES[suffix]
    code = prelude + "".join(spell(name, arguments) for name, arguments, _ in CASES)
    lines = output(host, suffix, code.encode())
    assert [json.loads(line) for line in lines] == [expected for *_, expected in CASES]


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_the_example_gives_one_answer_in_every_language(host, suffix):
    folder = ROOT / "examples/orders"
    tools = folder / "tools.json"
    done = host.invoke("run", folder / f"total.{suffix}", "--tools", tools, *host.flags)
    assert (done.returncode, done.stdout) == (0, b"skipped order 8\n1749 cents\n"), done.stderr


@pytest.mark.parametrize(
    "suffix, code",
    [
        ("py", "if True:\n    print('a')\n"),
        ("js", "#!/usr/bin/env node\nconsole.log('a')\n"),
        ("sh", "if true; then\n    echo \\\n a\nfi\n"),
    ],
)
def test_a_program_with_a_bom_and_crlf_runs(host, suffix, code):
    source = ("\ufeff" + code.replace("\n", "\r\n")).encode()
    result = run(host, suffix, source)
    assert (result["stdout"], result["stderr"]) == ("a\n", "")


def test_the_lang_option_wins_over_the_extension(host):
    assert output(host, "js", "host_tools mark", "--lang", "sh") == ['"mark"']


def test_javascript_carries_bytes_and_concurrent_calls(host, channel):
    code = """
        import tools from "host_tools";
        const gate = tools.wait_for({tool: "echo", times: 16});
        const all = await Promise.all([...Array(16).keys()].map(v => tools.echo({v})));
        console.log(await gate, all.every((r, i) => r.v === i));
        console.log(JSON.stringify(await tools.echo({v: [Uint8Array.of(0, 255)], u: undefined})));
        """
    assert output(host, "mjs", code) == ["true true", '{"v":["AP8="]}']


def test_javascript_refuses_what_json_would_repair(host):
    code = """
        import tools, { HostToolError } from "host_tools";
        const cycle = {}; cycle.self = cycle;
        for (const v of [NaN, -Infinity, "\\ud800", cycle, new Map([[1]]), [undefined], () => 1]) {
            const e = await tools.echo({v}).catch(e => e);
            console.log(e instanceof HostToolError, e.code, e.message.includes(".v"));
        }
        console.log(await tools === require("host_tools"), await tools.nope().catch(e => e.code));
        """
    assert output(host, "mjs", code) == ["true invalid_arguments true"] * 7 + ["true unknown_tool"]
    assert host.calls() == []


def test_commonjs_calls_from_workers_and_children_and_is_not_shadowed(host):
    code = """
        const fs = require("fs"), threads = require("worker_threads");
        const { execFileSync } = require("child_process");
        if (threads.isMainThread && require.main === module) {
            fs.writeFileSync("child.mjs",
                'import {mark} from "host_tools"; console.log(await mark())');
            process.stdout.write(execFileSync(process.execPath, ["child.mjs"]));
            fs.mkdirSync("node_modules");
            fs.writeFileSync("node_modules/host_tools.js", "throw 'shadowed'");
            new threads.Worker(__filename);
        } else {
            require("host_tools").echo({v: "worker"}).then(r => console.log(r.v));
        }
        """
    assert output(host, "js", code) == ["mark", "worker"]


def test_a_javascript_refusal_shows_the_line_of_the_call(host):
    result = run(host, "js", b'const t = require("host_tools");\nawait (t.fail());\n')
    assert result["exit_status"] == 1
    assert "HostToolError: " in result["stderr"] and "program.js:2" in result["stderr"]
    assert "node_modules" not in result["stderr"]


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox sh", "mksh", "yash"])
def test_the_sh_shim_runs_in_every_shell(host, shell):
    code = f"""
        call() {{ {shell} "$(command -v host_tools)" "$@"; }}
        call echo
        call echo '{{"v": "a  \\n\\u00e9"}}'
        echo '{{"v":
            "é"}}' | call echo -
        call fail 2>&1 | grep -c '^host_tools: failed: '
        call 'a"b' 2>&1 | grep -c 'unknown_tool: .*"'
        call echo '{{}},"abandoned":true' 2>/dev/null; echo $?
        call 2>/dev/null; echo $?
        """
    expected = ["{}", '{"v":"a  \\né"}', '{"v":"é"}', "1", "1", "1", "2"]
    assert output(host, "sh", code) == expected


def test_concurrent_sh_calls_get_their_own_answers(host, channel):
    host.config["tools"]["echo"] = {"command": ["cat"]}
    code = """
        seq 40 | xargs -P 8 -I N \\
            sh -c '[ "$(host_tools echo {\\"v\\":N})" = {\\"v\\":N} ] && echo N'
        host_tools echo '{"v": 0}' | host_tools echo -
        """
    *numbers, piped = output(host, "sh", code)
    assert (sorted(map(int, numbers)), piped) == (list(range(1, 41)), '{"v":0}')


def test_a_small_sh_call_on_stream_needs_no_other_program(host):
    host.config["tools"]["echo"] = {"command": ["cat"]}
    code = """
        for _ in $(seq 16); do host_tools echo >/dev/null; done
        shim=$(command -v host_tools)
        PATH=/nowhere "$shim" echo '{"v": 1}'
        """
    assert output(host, "sh", code, "--channel", "stream") == ['{"v":1}']


@pytest.mark.parametrize(
    "suffix, call",
    [
        ("sh", "host_tools mark"),
        ("js", """node -e 'require("host_tools").mark().then(console.log)'"""),
    ],
)
def test_a_call_whose_notification_is_lost_is_still_answered(host, suffix, call):
    # The caller gets a request FIFO of the test's own, whose first notification is dropped.
    script = f"""
        cd ../host_tools && mv .requests .real && mkfifo .requests && exec 7<>.requests
        (until read -r kind _ && [ "$kind" = call ]; do :; done; exec cat >.real) <&7 2>/dev/null &
        {call}
        mv .real .requests
        """
    spawn = f'require("child_process").execSync({json.dumps(script)}, {{stdio: "inherit"}})'
    (answer,) = output(host, suffix, script if suffix == "sh" else spawn, "--channel", "stream")
    assert (answer.strip('"'), host.calls()) == ("mark", ["mark"])


def test_sh_calls_in_a_guest_without_chmod_or_awk(host):
    host.use_local_sandbox()
    (host.dir / "bin").mkdir()
    for name in ("sh", "mkdir", "rm", "sleep", "cat", "mv", "head", "tail", "wc", "grep", "setsid"):
        (host.dir / "bin" / name).symlink_to(shutil.which(name))
    host.env["PATH"] = str(host.dir / "bin")
    code = """host_tools echo '{"v": 1}'; host_tools nope 2>&1; echo $?"""
    value, refusal, status = output(host, "sh", code)
    assert (value, status) == ('{"v":1}', "1") and refusal.startswith("host_tools: unknown_tool: ")


def test_any_interpreter_may_run_a_program_of_the_default_language(host):
    assert host.output(b"echo $((6 * 7))", "--interpreter", "sh") == "42"

"""A run's options and result, the sandbox's primitives, and errors."""

import asyncio
import copy
import dataclasses
import hashlib
import pickle
import re
import typing
from pathlib import Path

import hostcall
import pytest
from harness import PATIENCE, ROOT
from hostcall import _terms, errors

WRITE_TWO = "printf one >a.txt; mkdir d; printf two >d/b"


def header(name):
    return (ROOT / "include/hostcall" / name).read_text()


def enumerated(text, type_name, prefix):
    body = re.search(rf"enum {type_name} {{(.*?)}}", text, re.S)[1]
    return [word.lower() for word in re.findall(rf"\b{prefix}(\w+)", body)]


def test_the_version_and_each_status_are_the_librarys():
    assert f'HC_VERSION "{hostcall.__version__}"' in header("base.h")
    codes = [kind.code for kind in hostcall.Error.__subclasses__()]
    assert codes == enumerated(header("base.h"), "hc_status", "HC_ERR_")


@pytest.mark.parametrize(
    ("words", "file", "type_name", "prefix", "skipped"),
    [
        (_terms.Channel, "run.h", "hc_channel", "HC_CHANNEL_", 0),
        (_terms.Source, "registry.h", "hc_source", "HC_SOURCE_", 1),
        (_terms.Identity, "registry.h", "hc_identity", "HC_IDENTITY_", 1),
        (_terms.Refusal, "registry.h", "hc_refusal", "HC_REFUSAL_", 1),
        (_terms.Isolation, "sandbox.h", "hc_isolation", "HC_ISOLATION_", 0),
        (_terms.Egress, "sandbox.h", "hc_egress", "HC_EGRESS_", 0),
        (_terms.Capability, "sandbox.h", "hc_capability", "HC_CAP_", 0),
        (_terms.FileType, "sandbox.h", "hc_file_type", "HC_FILE_", 0),
        (_terms.OsFamily, "router.h", "hc_os_family", "HC_OS_", 0),
    ],
)
def test_words_stand_in_the_order_of_their_enumeration(words, file, type_name, prefix, skipped):
    assert list(typing.get_args(words)) == enumerated(header(file), type_name, prefix)[skipped:]


def test_a_result_tells_all_and_cannot_change(sandbox):
    program = r"printf 'out\377'; printf '\033err' >&2; host_tools absent '{}' 2>/dev/null; exit 3"
    result = hostcall.run(program, language="sh", sandbox=sandbox)
    assert (result.status, result.exit_code, result.error, result.ok) == ("exited", 3, None, False)
    assert (result.stdout, result.stderr, result.channel) == ("out\ufffd", "\033err", "stream")
    assert result.calls == hostcall.Calls(total=1, refused=1, failed=0, unfinished=0)
    assert result.reclaimed and result.stop.confirmed
    with pytest.raises(errors.GuestError, match=r"exited with 3\n\\x1berr"):
        result.check()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.exit_code = 0


def test_a_timeout_and_a_limit_are_results_that_can_be_raised(sandbox):
    late = hostcall.run("sleep 900", language="sh", timeout=0.2)
    assert (late.status, late.exit_code) == ("timeout", None)
    with pytest.raises(TimeoutError):
        late.check()
    limits = hostcall.Limits(output_kept=100, output_stop=10_000)
    loud = hostcall.run("yes", language="sh", sandbox=sandbox, limits=limits)
    assert (loud.status, loud.truncated, len(loud.stdout)) == ("limit", True, 100)
    with pytest.raises(errors.LimitError):
        loud.check()


def test_language_interpreter_channel_and_environment_are_used(sandbox):
    result = hostcall.run(
        "console.log(process.env.WORD, process.argv0)",
        language="javascript",
        interpreter="/usr/bin/node",
        channel="exchange",
        env={"WORD": "$(it's)"},
        sandbox=sandbox,
    )
    assert (result.stdout, result.channel) == ("$(it's) /usr/bin/node\n", "exchange")


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"language": "perl"}, errors.InvalidError, "python, javascript, sh"),
        ({"timeout": float("nan")}, errors.InvalidError, "timeout"),
        ({"limits": hostcall.Limits(calls=-1)}, errors.InvalidError, "calls"),
        ({"limits": hostcall.Limits(nesting=5000)}, errors.InvalidError, "nesting"),
        ({"timeout": None}, TypeError, "timeout must be a number"),
        ({"limits": {"calls": 1}}, TypeError, "hostcall.Limits"),
        ({"approver": True}, TypeError, "approver must be a function"),
        ({"env": {"A": "\0"}}, ValueError, "'A' .* null"),
        ({"env": {"A": "\udcff"}}, UnicodeEncodeError, "surrogate"),
        ({"env": {"A": 1}}, TypeError, "'A' must be text"),
        ({"inputs": ["a"]}, TypeError, "inputs must be a dict"),
        ({"outputs": [7]}, TypeError, "an output's path"),
        ({"inputs": {"../a": ""}}, hostcall.Error, r"\.\."),
        ({"inputs": {"a": 7}}, TypeError, "'a' must be text or bytes, not int"),
        ({"outputs": "a.txt"}, TypeError, "collection"),
        ({"outputs": ["a", hostcall.Output("b", name="a")]}, errors.NameCollisionError, "'a'"),
        ({"tools": "tools.json"}, TypeError, "Registry.load"),
        ({"sandbox": "local"}, errors.IsolationError, 'min_isolation="os_process", egress='),
        ({"sandbox": "exec:env"}, errors.IsolationError, "declare_isolation"),
        ({"sandbox": object()}, TypeError, "exec"),
    ],
)
def test_a_bad_argument_raises_and_names_its_cause(sandbox, options, kind, cause):
    with pytest.raises(kind, match=cause):
        hostcall.run("", **{"sandbox": sandbox, **options})


def test_output_is_shown_while_the_program_runs_and_in_whole_characters(sandbox):
    shown = []

    async def main():
        seen = asyncio.Event()

        async def on_output(stream, text):
            shown.append((stream, text))
            seen.set()

        async def wait():
            await seen.wait()

        program = r"printf 'a\303'; host_tools wait '{}' >/dev/null; printf '\251\303'"
        await hostcall.arun(
            program, language="sh", tools=[wait], sandbox=sandbox, on_output=on_output
        )

    asyncio.run(main())
    assert shown == [("stdout", "a"), ("stdout", "é"), ("stdout", "\ufffd")]


def test_inputs_are_text_bytes_files_or_folders(guest, tmp_path):
    (tmp_path / "f").write_text("file")
    inputs = {"a": "é", "b": b"\0", "c": tmp_path / "f", "d": tmp_path}
    program = "print([open(name, 'rb').read() for name in ['a', 'b', 'c', 'd/f']])"
    assert guest(program, inputs=inputs) == [repr(["é".encode(), b"\0", b"file", b"file"])]


def test_outputs_stay_in_memory_without_a_sink(sandbox):
    outputs = [
        "a.txt",
        hostcall.Output("d/b", name="b.csv", media_type="text/csv"),
        hostcall.Output("absent", optional=True),
    ]
    got = hostcall.run(WRITE_TWO, language="sh", sandbox=sandbox, outputs=outputs).check().outputs
    assert {name: (each.content, each.media_type) for name, each in got.items()} == {
        "a.txt": (b"one", "text/plain"),
        "b.csv": (b"two", "text/csv"),
    }
    assert got["a.txt"].digest == hashlib.blake2b(b"one", digest_size=32).hexdigest()


def test_outputs_land_in_a_directory_unless_they_are_consumed(sandbox, tmp_path):
    outputs = [hostcall.Output("a.txt", consume=True), "d/b"]
    got = hostcall.run(
        WRITE_TWO, language="sh", sandbox=sandbox, outputs=outputs, output_sink=tmp_path
    ).outputs
    assert (got["a.txt"].content, got["d/b"].content) == (b"one", None)
    assert got["d/b"].handle == str(tmp_path / "d/b") and (tmp_path / "d/b").read_text() == "two"
    assert not (tmp_path / "a.txt").exists()


def test_a_function_is_a_sink_and_its_failure_is_the_runs(sandbox):
    async def sink(artifact):
        return {b"one": "blob-1"}[artifact.content]

    result = hostcall.run(
        WRITE_TWO, language="sh", sandbox=sandbox, outputs=["a.txt", "d/b"], output_sink=sink
    )
    assert {name: each.handle for name, each in result.outputs.items()} == {"a.txt": "blob-1"}
    assert result.status == "error" and "KeyError" in str(result.error)


@pytest.mark.parametrize("limit", [{"file_bytes": 2}, {"total_file_bytes": 5}, {"files": 1}])
def test_outputs_have_limits(sandbox, limit):
    limits = hostcall.Limits(**limit)
    with pytest.raises(errors.LimitError):
        hostcall.run(
            WRITE_TWO, language="sh", sandbox=sandbox, outputs=["a.txt", "d/b"], limits=limits
        ).check()


def test_a_journal_keeps_payloads_and_shows_tampering(guest, tmp_path):
    path = tmp_path / "journal"
    echo = hostcall.tool(name="echo")(lambda value: value)
    guest("host_tools.echo(value='needle')", echo, journal=path, journal_payloads=True)
    assert {"value": "needle"} in [each.get("arguments") for each in hostcall.read_journal(path)]
    path.write_text(path.read_text().replace("needle", "noodle"))
    with pytest.raises(errors.InvalidError):
        hostcall.read_journal(path)


def test_a_sandbox_has_exec_and_confined_files():
    with hostcall.open_sandbox(work_root="/job", settings={"workspace": "1m"}) as box:
        assert (box.work_root, box.isolation, box.egress) == ("/job", "container", "closed")
        assert {"exec", "files_out"} <= box.capabilities
        box.write("d/\udcff", b"\0\xff")
        done = box.exec("cd /job; cat d/*; ln -s /etc link; echo no >&2; exit 2")
        assert done == hostcall.ExecResult(2, b"\0\xff", b"no\n")
        assert (box.list(), box.list("d")) == (
            {"d": "directory", "link": "link"},
            {"\udcff": "regular"},
        )
        assert box.stat("d/\udcff") == hostcall.FileInfo("regular", 2)
        assert asyncio.run(box.aread("d/\udcff")) == b"\0\xff"
        for kind, attempt in [
            (errors.LimitError, lambda: box.read("d/\udcff", max_bytes=1)),
            (errors.LinkError, lambda: box.read("link/passwd")),
            (errors.NotConfinedError, lambda: box.read("/etc/passwd")),
            (errors.TimeoutError, lambda: box.exec("sleep 900", timeout=0.05)),
            (hostcall.Error, lambda: box.write("big", bytes(2 << 20), timeout=PATIENCE)),
        ]:
            with pytest.raises(kind):
                attempt()
        box.remove("d", recursive=True)
        assert box.stat("d") == hostcall.FileInfo("absent")
    with pytest.raises(errors.InvalidError, match="the sandbox is closed"):
        box.exec("true")


def test_a_sandbox_is_what_it_is_declared_to_be(tmp_path):
    claims = {"declare_isolation": "vm", "declare_egress": "allowlist", "egress": "allowlist"}
    with hostcall.open_sandbox("exec:env", work_root=str(tmp_path), **claims) as box:
        assert (box.isolation, box.egress) == ("vm", "allowlist")
    with pytest.raises(TypeError, match="open_sandbox"):
        hostcall.Sandbox("bwrap")


def test_a_path_in_the_guest_may_be_a_path_object():
    with hostcall.open_sandbox(work_root=Path("/job")) as box:
        box.write(Path("d/f"), "text")
        assert box.read(Path("/job/d/f")) == b"text"
        assert list(hostcall.run(":>f", language="sh", sandbox=box, outputs=[Path("f")]).outputs)


def test_a_result_can_be_pickled_and_what_is_open_cannot_be_copied(sandbox):
    result = hostcall.run("", language="sh", sandbox=sandbox, outputs=["absent"])
    back = pickle.loads(pickle.dumps(result))
    assert repr(back.error) == repr(result.error)
    assert isinstance(back.error, errors.OutputMissingError)
    assert vars(back) | {"error": None} == vars(result) | {"error": None}
    with pytest.raises(TypeError, match="a Sandbox cannot be copied"):
        copy.copy(sandbox)

import hashlib
import os
import resource
import signal

import pytest
from harness import wait_for


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def assert_refused_before_running(host, words, *flags):
    result = host.run("host_tools.mark()", *flags)
    assert (result["status"], result["exit_status"], host.calls()) == ("error", 125, []), result
    assert words in result["error"]["message"]


def test_bytes_go_in_and_come_back_with_their_digest(host, channel):
    content = bytes(range(256)) * 1000
    source = host.write("it's -é.bin", content)
    code = """
        import os
        os.mkdir("sub"); os.rename("it's -é.bin", "sub/copy"); open("empty", "w").close()"""
    outputs = ["--out", "./sub/copy", "--out", "empty", "--out-optional", "absent"]
    result = host.run(code, "--in", source, *outputs, "--out-dir", "new/out")
    out = host.dir / "new/out"
    assert result["exit_status"] == 0, result
    assert tree(out) == ["empty", "sub", "sub/copy"]
    assert (out / "sub/copy").read_bytes() == content
    assert [output["name"] for output in result["outputs"]] == ["sub/copy", "empty"]
    assert result["outputs"][0] == {
        "name": "sub/copy",
        "size": 256000,
        "media_type": "application/octet-stream",
        "digest": hashlib.blake2b(content, digest_size=32).hexdigest(),
        "display": "sub/copy (256000 bytes)",
        "handle": str(out / "sub/copy"),
    }


@pytest.mark.parametrize(("path", "top"), [("data", "data"), ("data/", "data"), ("data/.", ".")])
def test_a_folder_keeps_its_shape_and_its_executables(host, path, top):
    (host.dir / "data/empty").mkdir(parents=True)
    host.write("data/.hidden", "")
    host.write("data/RUN", "")
    host.write("data/run", "#!/bin/sh\necho ran").chmod(0o755)
    code = f"import os; print(*sorted(os.listdir('{top}'))); os.system('{top}/run')"
    assert host.output(code, "--in", path) == ".hidden RUN empty run\nran"


def test_a_link_that_is_named_as_an_input_is_followed(host):
    (host.dir / "link").symlink_to(host.write("real", "text"))
    assert host.output("print(open('link').read())", "--in", "link") == "text"


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        ("absolute", "--out /etc/a"),
        ('"../a"', "--out ../a"),
        ('"A" collides with "a"', "--out a --out A"),
        ('"a/b" collides with "a"', "--out a --out a/b"),
        ("number of files", "--out a --out b --max-out-files 1"),
        ("No such file", "--in absent"),
        ('"file" collides', "--in file --in plain/file"),
        ('"links/a" is a link', "--in links"),
        ('"pipes/a" is neither', "--in pipes"),
        ("Not a directory", "--out a --out-dir file"),
        ("links/a is in the way", "--out a --out-dir links"),
        ("links/a is in the way", "--out a/b --out-dir links"),
        ("pipes/a is in the way", "--out a --out-dir pipes"),
        ("plain is in the way", "--out plain"),
        ("file is in the way", "--out file/a"),
    ],
)
def test_bad_files_are_reported_before_the_program_runs(host, words, flags):
    for folder in ("plain", "links", "pipes"):
        (host.dir / folder).mkdir()
    host.write("file", "")
    host.write("plain/file", "")
    (host.dir / "links/a").symlink_to("../plain")
    os.mkfifo(host.dir / "pipes/a")
    assert_refused_before_running(host, words, *flags.split())


def test_a_read_only_out_dir_is_reported_before_the_program_runs(host):
    (host.dir / "out").mkdir(mode=0o555)
    host.become_ordinary_user()
    assert_refused_before_running(host, "Permission denied", "--out", "a", "--out-dir", "out")


@pytest.mark.parametrize(
    ("last_line", "code", "exit_code"),
    [
        ("pass", "output_missing", 0),
        ("open('b', 'w').truncate(9 << 20)", "limit", 0),
        ("os.mkfifo('b'); exit(3)", "guest", 3),
    ],
)
def test_a_file_that_cannot_land_keeps_the_programs_result(host, last_line, code, exit_code):
    program = f"import os; open('a', 'w').close(); print('made'); {last_line}"
    result = host.run(program, "--out", "a", "--out", "b", "--out-dir", "out")
    assert (result["status"], result["exit_status"], result["outputs"]) == ("error", 125, [])
    assert (result["stdout"], result["exit_code"]) == ("made\n", exit_code)
    assert result["error"]["code"] == code and '"b"' in result["error"]["message"]
    assert result["reclaimed"] and tree(host.dir / "out") == []


def test_a_failed_program_keeps_its_exit_status_and_lands_what_it_wrote(host):
    result = host.run("open('log', 'w').write('why'); exit(3)", "--out", "log", "--out", "plot")
    assert (result["status"], result["exit_status"]) == ("exited", 3)
    assert (host.dir / "log").read_text() == "why"
    assert any('"plot"' in note for note in result["notes"])


def test_a_missing_output_does_not_hide_a_timeout(host):
    result = host.run("import time; time.sleep(900)", "--out", "a", "--timeout", "0.5")
    assert (result["status"], result["exit_status"]) == ("timeout", 124)


def test_a_cancelled_run_replaces_no_file(host):
    old = host.write("a", "whole")
    code = "import time; open('a', 'w').write('half'); host_tools.mark(); time.sleep(900)"
    process = host.start(code, "--json", "--out", "a", "--out", "b")
    wait_for(host.calls)
    process.send_signal(signal.SIGINT)
    assert (host.result(process)["exit_status"], old.read_text()) == (130, "whole")


def test_a_replaced_file_stays_private_and_its_hard_links_are_untouched(host):
    old = host.write("a", "old")
    old.chmod(0o600)
    os.link(old, host.dir / "twin")
    host.output("open('a', 'w').write('new')", "--out", "a")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)
    assert (host.dir / "twin").read_text() == "old"


def test_a_write_that_fails_on_the_host_leaves_the_old_files(host):
    (host.dir / "out").mkdir()
    old = host.write("out/a", "old")
    code = """
        open("a", "w").write("new"); open("b", "w").write("x" * 100000)
        host_tools.wait_for(tool="limited")"""
    flags = ["--json", "--out", "a", "--out", "b", "--out-dir", "out"]
    process = host.start(code, *flags, preexec_fn=ignore_file_size_signal)
    wait_for(host.calls)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (50000, 50000))
    with (host.dir / "calls").open("a") as calls:
        calls.write("limited\n")
    assert "File too large" in host.result(process)["error"]["message"]
    assert (tree(host.dir / "out"), old.read_text()) == (["a"], "old")


def ignore_file_size_signal():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

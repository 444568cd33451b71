"""Python objects as backends and providers, over this machine's shell."""

import asyncio
import enum
import gc
import os
import shutil
import stat
import subprocess
import types
import weakref
from pathlib import Path

import hostcall
import pytest
from harness import PATIENCE, ROOT, wait_for
from hostcall import errors

ECHO = r"import host_tools; print(host_tools.echo(value=b'\0\xff' * 2), end='')"
ECHOED = repr(b"\0\xff" * 2)


def echo(value):
    return value


def shell(script, stdin=b""):
    return subprocess.run(["sh", "-c", script], input=stdin, capture_output=True)


def type_of(path, names=("regular", "directory", "link", "other")):
    mode = os.lstat(path).st_mode
    return names[[stat.S_ISREG(mode), stat.S_ISDIR(mode), stat.S_ISLNK(mode), True].index(True)]


class TextTuple:
    def exec(self, script):
        done = shell(script)
        return done.returncode, done.stdout.decode(), done.stderr.decode()


class BytesWithStdin:
    binary = True

    def exec(self, script, stdin):
        return shell(script, stdin)


class Capped:
    max_output = 16384

    def exec(self, script):
        done = shell(script)
        return done.returncode, done.stdout[: self.max_output]


class Async:
    def __init__(self):
        self.loops = set()

    async def exec(self, script):
        self.loops.add(asyncio.get_running_loop())
        done = await asyncio.to_thread(shell, script)
        return types.SimpleNamespace(exit_code=done.returncode, stdout=done.stdout, stderr=None)


class WithFiles(BytesWithStdin):
    def __init__(self):
        self.used = set()

    def stat(self, path):
        self.used.add("stat")
        return hostcall.FileInfo(type_of(path), os.lstat(path).st_size)

    def read(self, path, offset, size):
        self.used.add("read")
        return Path(path).read_bytes()[offset : offset + size]

    def write(self, path, content):
        self.used.add("write")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)

    def list(self, path):
        self.used.add("list")
        return {entry.name: type_of(entry) for entry in Path(path).iterdir()}

    def remove(self, path, recursive):
        self.used.add("remove")
        if os.path.lexists(path):
            (shutil.rmtree if recursive and type_of(path) == "directory" else os.unlink)(path)


class MafShaped:
    """Async, with paths from a working directory, whole files only, and text from exec."""

    Kind = enum.Enum("Kind", {name: name for name in ["file", "directory", "symlink", "other"]})

    class CapExceeded(Exception):
        pass

    def __init__(self):
        self.used = set()

    def resolve(self, method, path, working_directory):
        self.used.add(method)
        if os.path.isabs(path) or ".." in Path(path).parts or path == ".":
            raise ValueError(f"{path} is not inside {working_directory}")
        return Path(working_directory, path)

    async def exec(self, command, *, working_directory, timeout):
        done = await asyncio.to_thread(
            subprocess.run,
            command,
            cwd=working_directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
        )
        return types.SimpleNamespace(
            stdout=done.stdout, stderr=done.stderr, exit_code=done.returncode
        )

    async def write_file(self, path, content, *, working_directory):
        target = self.resolve("write_file", path, working_directory)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)

    async def stat_file(self, path, *, working_directory):
        target = self.resolve("stat_file", path, working_directory)
        try:
            kind, size = type_of(target, list(self.Kind)), target.lstat().st_size
        except FileNotFoundError:
            return None
        return types.SimpleNamespace(path=path, kind=kind, size_bytes=size)

    async def read_file(self, path, *, working_directory, max_bytes):
        content = self.resolve("read_file", path, working_directory).read_bytes()
        if len(content) > max_bytes:
            raise self.CapExceeded
        return content

    async def remove(self, path, *, working_directory, recursive=False):
        raise NotImplementedError


@pytest.fixture
def root(tmp_path):
    yield str(tmp_path)
    assert list(tmp_path.iterdir()) == []


def assert_conforms(box, *suites):
    for suite in suites:
        report = box.check(suite)
        assert report.conforms, [probe for probe in report.probes if probe.outcome == "failed"]


@pytest.mark.parametrize("kind", [TextTuple, BytesWithStdin, Capped, Async])
def test_exec_alone_gives_the_exchange_channel_and_files(kind, root):
    backend, content = kind(), bytes(range(256)) * 300
    backend.work_root = root
    result = hostcall.run(
        ECHO, tools=[echo], sandbox=backend, inputs={"f": content}, outputs=["f"]
    ).check()
    assert (result.stdout, result.channel, result.reclaimed) == (ECHOED, "exchange", True)
    assert result.outputs["f"].content == content


def test_file_methods_are_used_and_pass_the_suites(root):
    backend = WithFiles()
    with hostcall.open_sandbox(backend, work_root=root) as box:
        assert_conforms(box, "files-in", "files-out", "files-delete")
    assert backend.used == {"stat", "read", "write", "list", "remove"}


def test_exec_alone_passes_a_probe_of_host_tools(root):
    with hostcall.open_sandbox(TextTuple(), work_root=root) as box:
        report = box.check("host-tools", probe="exchange/values")
    assert [probe.outcome for probe in report.probes] == ["passed"]


def test_a_suite_finds_a_flaw(root):
    class FollowsLinks(WithFiles):
        def stat(self, path):
            return super().stat(os.path.realpath(path))

    with hostcall.open_sandbox(FollowsLinks(), work_root=root) as box:
        report = box.check("files-out")
        flaw = next(probe for probe in report.probes if probe.outcome == "failed")
        assert not report.conforms and flaw.detail
        assert [each.name for each in box.check("files-out", probe=flaw.name).probes] == [flaw.name]
        with pytest.raises(errors.EgressError):
            box.check("egress")


@pytest.mark.parametrize("channel", ["exchange", "poll"])
def test_a_sandbox_shaped_like_mafs_runs_programs(channel, root):
    backend = MafShaped()

    async def main():
        async with await hostcall.aopen_sandbox(backend, work_root=root) as box:
            options = {"inputs": {"f": b"\xff"}, "outputs": ["f"], "channel": channel}
            return await hostcall.arun(ECHO, tools=[echo], sandbox=box, **options)

    result = asyncio.run(main()).check()
    assert (result.stdout, result.channel) == (ECHOED, channel)
    assert result.outputs["f"].content == b"\xff"
    assert backend.used == {"write_file", "stat_file", "read_file"}


def test_the_manuals_function_for_a_maf_sandbox_works(root):
    page = (ROOT / "docs/guides/from-maf-sandbox.md").read_text()
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    code = ECHO.replace("import host_tools", "import maf_host_tools as host_tools")
    result = asyncio.run(names["execute"](MafShaped(), root, code, [echo])).check()
    assert (result.stdout, result.channel) == (ECHOED, "exchange")


def test_a_sandbox_shaped_like_mafs_gets_ranges_by_exec_and_passes_the_suites(root):
    with hostcall.open_sandbox(MafShaped(), work_root=root) as box:
        assert_conforms(box, "files-in", "files-out")


def test_an_async_backend_stays_on_its_loop_and_is_not_deadlocked_by_a_blocking_call():
    backend = Async()

    async def main():
        box = hostcall.open_sandbox(backend)
        await box.aexec("true")
        await asyncio.to_thread(box.exec, "true")
        await asyncio.to_thread(asyncio.run, box.aexec("true"))
        with pytest.raises(errors.InvalidError, match="arun"):
            hostcall.run("", sandbox=box)
        assert backend.loops == {asyncio.get_running_loop()}
        return box

    with asyncio.run(main()) as box, pytest.raises(errors.SandboxGoneError, match="loop"):
        box.exec("true")


@pytest.mark.parametrize(
    ("outcome", "kind", "cause"),
    [
        (ConnectionResetError("by peer"), errors.BackendError, "ConnectionResetError: by peer"),
        (errors.SandboxGoneError("evicted"), errors.SandboxGoneError, "evicted"),
        (TimeoutError(), errors.BackendTimeoutError, "time limit"),
        (SystemExit("\ud800\0"), errors.BackendError, "SystemExit"),
        ("only output", errors.InvalidError, "exit_code"),
        ((0, ["line"]), errors.InvalidError, "stdout must be text"),
    ],
)
def test_what_a_backend_raises_becomes_a_status(outcome, kind, cause):
    def fail(script):
        if isinstance(outcome, (str, tuple)):
            return outcome
        raise outcome

    with pytest.raises(kind, match=cause):
        hostcall.open_sandbox(types.SimpleNamespace(exec=fail)).exec("true")


def test_a_result_that_is_raised_is_a_result():
    backend = types.SimpleNamespace(exec=lambda script: shell(script).check_returncode())
    done = hostcall.open_sandbox(backend).exec("echo out; exit 3")
    assert done == hostcall.ExecResult(3, b"out\n", b"")


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        (TextTuple, "an instance of TextTuple"),
        (types.SimpleNamespace(exec=lambda script, cwd: None), r"exec must take \(script\).*cwd"),
        (types.SimpleNamespace(exec=shell, read=lambda path: b""), r"\(path, offset, size\)"),
    ],
)
def test_a_backend_of_the_wrong_shape_is_refused_at_once(backend, cause):
    with pytest.raises(TypeError, match=cause):
        hostcall.open_sandbox(backend)


def test_a_plain_exec_that_returns_a_coroutine_is_not_deadlocked_either():
    async def main():
        box = hostcall.open_sandbox(types.SimpleNamespace(exec=lambda script: Async().exec(script)))
        with pytest.raises(errors.InvalidError, match="arun"):
            box.exec("true")
        return await box.aexec("echo awaited")

    assert asyncio.run(main()).stdout == b"awaited\n"


def test_a_signal_is_an_exit_code_and_an_object_has_no_floor():
    assert hostcall.open_sandbox(BytesWithStdin()).exec("kill -9 $$").exit_code == 137
    with pytest.raises(errors.InvalidError, match="Router"):
        hostcall.open_sandbox(BytesWithStdin(), min_isolation="vm")


def test_a_run_survives_a_passing_failure(root):
    class Flaky(TextTuple):
        work_root, failures = root, [ConnectionError()]

        def exec(self, script):
            if self.failures:
                raise self.failures.pop()
            return super().exec(script)

    assert hostcall.run(ECHO, tools=[echo], sandbox=Flaky()).check().stdout == ECHOED
    assert not Flaky.failures


def test_an_async_backends_call_is_cancelled_with_its_task():
    async def main():
        started, ended = asyncio.Event(), asyncio.Event()

        async def hang(script):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                ended.set()

        box = hostcall.open_sandbox(types.SimpleNamespace(exec=hang))
        task = asyncio.create_task(box.aexec("true", timeout=float("inf")))
        await started.wait()
        task.cancel()
        await asyncio.wait_for(ended.wait(), PATIENCE)
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())


def test_a_backend_that_cannot_clean_up_is_disposed_of(tmp_path):
    class Breaks(TextTuple):
        work_root, broken, disposals = str(tmp_path), False, 0

        def exec(self, script):
            if self.broken:
                raise NotImplementedError
            return super().exec(script)

        def dispose(self):
            self.disposals += 1

    def sabotage(artifact):
        backend.broken = True

    backend = Breaks()
    result = hostcall.run(
        ": >f", language="sh", sandbox=backend, outputs=["f"], output_sink=sabotage
    )
    assert (result.exit_code, result.reclaimed, backend.disposals) == (0, False, 1)


def test_a_backend_is_let_go_of_when_its_sandbox_is_closed():
    backend = TextTuple()
    gone = weakref.ref(backend)
    with hostcall.open_sandbox(backend) as box:
        box.exec("true")
    del backend
    wait_for(lambda: gc.collect() >= 0 and gone() is None)


class Cloud:
    isolation = "microvm"
    egress_modes = ["unrestricted", "allowlist"]

    def __init__(self):
        self.events = []

    async def acquire(self, key, spec):
        self.events.append((key, spec))
        return Async()

    def dispose(self, key):
        self.events.append(key)
        return 1

    async def dispose_scope(self, scope, thread):
        self.events.append((scope, thread))


def test_a_provider_makes_one_sandbox_for_a_key_and_hears_of_disposal(root):
    cloud = Cloud()
    spec = hostcall.Spec(
        "work", image="base", work_dir=root, egress="allowlist", allowed_hosts=("a.example",)
    )
    other = hostcall.Key("tenant", "elsewhere", "agent")

    async def main():
        async with hostcall.Router() as router:
            router.add(cloud)
            async with router.scope("tenant", "thread") as key:
                await router.aacquire(key, spec)
                box = await router.aacquire(key, spec)
                assert (await hostcall.arun(ECHO, tools=[echo], sandbox=box)).stdout == ECHOED
                assert (box.isolation, box.work_root) == ("microvm", root)
            assert await router.adispose(other) == 1
            with pytest.raises(errors.SandboxGoneError):
                await box.aexec("true")

    asyncio.run(main())
    assert cloud.events == [(hostcall.Key("tenant", "thread"), spec), ("tenant", "thread"), other]


@pytest.mark.parametrize(
    ("policy", "needs", "kind"),
    [
        ({}, {"egress": "closed"}, errors.EgressError),
        ({}, {"min_isolation": "vm"}, errors.IsolationError),
        ({}, {"capabilities": ["snapshot"]}, errors.CapabilityError),
        ({}, {"os_family": "windows"}, errors.OsFamilyError),
        ({"deny_capabilities": ["exec"]}, {}, errors.CapabilityDeniedError),
        ({"deny_identities": ["user"]}, {"identities": ["user"]}, errors.IdentityDeniedError),
    ],
)
def test_a_router_refuses_by_status_before_it_makes_anything(policy, needs, kind):
    cloud, router = Cloud(), hostcall.Router(**policy)
    router.add(cloud)
    spec = hostcall.Spec("work", **{"egress": "unrestricted", **needs})
    with pytest.raises(kind):
        router.ensure_can_serve(spec)
    with pytest.raises(kind):
        router.acquire(hostcall.Key("a", "b"), spec)
    assert cloud.events == []


def test_a_built_in_sandbox_stays_warm_until_its_scope_ends_however_it_ends():
    with pytest.raises(errors.IsolationError, match="min_isolation"):
        hostcall.Router().add("bwrap")
    spec = hostcall.Spec("work")
    with hostcall.Router(min_isolation="container") as router:
        router.add("bwrap")
        with pytest.raises(KeyError), router.scope("tenant", "thread") as key:
            with router.acquire(key, spec) as box:
                box.write("note", "kept")
            assert router.acquire(key, spec).read("note") == b"kept"
            raise KeyError
        assert router.acquire(key, spec).list() == {}
    with pytest.raises(errors.InvalidError, match="the router is closed"):
        router.acquire(key, spec)

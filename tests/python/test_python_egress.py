"""Allowlist egress in runs, sessions, plain execs and a router."""

import asyncio
import concurrent.futures
import threading

import hostcall
import pytest
from harness import PATIENCE, wait_for
from hostcall._conversations import Conversations
from website import FETCH

pytestmark = pytest.mark.usefixtures("no_upstream_proxy")


@pytest.fixture
def allowing(listed):
    return {"egress": "allowlist", "allowed_hosts": [listed.authority]}


def fetching(site):
    return f"{FETCH}fetch('{site.url}')"


def decisions(result):
    return [(each.port, each.allowed, each.shared) for each in result.egress]


def test_a_run_has_its_decisions_and_tells_the_model_of_a_refusal(allowing, listed, unlisted):
    result = asyncio.run(hostcall.arun(fetching(listed), **allowing))
    port = listed.server_port
    assert result.egress == (
        hostcall.EgressDecision("127.0.0.1", port, True, None, "127.0.0.1", 1, False),
    )
    assert result.value == "page" and "refused" not in result.for_model()
    result = hostcall.run(fetching(unlisted), **allowing)
    assert result.value == 403 and f"{unlisted.authority} was refused" in result.for_model()
    assert f": {listed.authority}.\n" in hostcall.prompt(**allowing)


def test_each_execution_of_a_session_and_its_fork_has_its_own(allowing, listed, unlisted):
    with hostcall.Session(**allowing) as session:
        assert f": {listed.authority}.\n" in session.prompt()
        assert decisions(session.run(fetching(listed))) == [(listed.server_port, True, False)]
        with session.fork() as fork:
            assert decisions(fork.run(fetching(unlisted))) == [(unlisted.server_port, False, False)]
            assert fork.run(fetching(listed)).value == "page"
        assert session.run("1").egress == ()
        result = session.run(f"curl -s {listed.url}", language="sh")
        assert (result.stdout, decisions(result)) == ("page", [(listed.server_port, True, False)])
        assert session.run("process.env.https_proxy", language="javascript").value


def test_a_request_between_executions_goes_to_the_next_one(allowing, listed, tmp_path):
    journal = tmp_path / "journal"
    with hostcall.open_sandbox(**allowing) as sandbox:
        with hostcall.Session(sandbox=sandbox, journal=journal) as session:
            script = f"until [ -e {sandbox.work_root}/go ]; do sleep 0.01; done; curl {listed.url}"
            start = f"import subprocess; subprocess.Popen({script!r}, shell=True); None"
            assert session.run(start).egress == ()
            sandbox.write("go", "")
            wait_for(lambda: listed.asked)
            assert decisions(session.run("1")) == [(listed.server_port, True, True)]
            assert session.run("1").egress == ()
    assert [record["type"] for record in hostcall.read_journal(journal)].count("egress") == 1


def test_runs_at_once_both_get_a_decision_that_may_be_either_ones(allowing, unlisted):
    started, finished = threading.Event(), threading.Event()

    def wait() -> None:
        """Lasts as long as the other run."""
        started.set()
        finished.wait(PATIENCE)

    with hostcall.open_sandbox(**allowing) as box, concurrent.futures.ThreadPoolExecutor() as pool:
        code = "import host_tools; host_tools.wait()"
        waiting = pool.submit(hostcall.run, code, tools=[wait], sandbox=box)
        assert started.wait(PATIENCE)
        asking = hostcall.run(fetching(unlisted), sandbox=box)
        finished.set()
        wanted = [(unlisted.server_port, False, True)]
        assert decisions(asking) == decisions(waiting.result()) == wanted
        assert "perhaps by another program" in waiting.result().for_model()


def test_a_plain_exec_uses_the_proxy_and_is_no_part_of_the_next_run(allowing, listed, unlisted):
    with hostcall.open_sandbox(**allowing) as sandbox:
        assert sandbox.egress == "allowlist"
        assert sandbox.exec(f"curl -fs {listed.url}").stdout == b"page"
        assert sandbox.exec(f"curl -fs {unlisted.url}").exit_code != 0
        assert hostcall.run("1", sandbox=sandbox).egress == ()


def test_a_router_gives_no_warm_sandbox_to_a_spec_with_another_list(allowing, listed, unlisted):
    key = hostcall.Key("scope", "thread")
    other = {"egress": "allowlist", "allowed_hosts": [unlisted.authority]}
    script = f"curl -fs {listed.url}; echo -n ,; curl -fs {unlisted.url}"
    with hostcall.Router(min_isolation="container") as router:
        router.add("bwrap")
        with router.acquire(key, hostcall.Spec("one", **allowing)) as sandbox:
            assert sandbox.exec(script).stdout == b"page,"
        with pytest.raises(hostcall.errors.ExistsError):
            router.acquire(key, hostcall.Spec("one", **other))
        with router.acquire(key, hostcall.Spec("two", **other)) as sandbox:
            assert sandbox.exec(script).stdout == b",page"
        with router.acquire(key, hostcall.Spec("one", **allowing)) as sandbox:
            assert hostcall.run(fetching(listed), sandbox=sandbox).egress[0].allowed
        with pytest.raises(hostcall.errors.InvalidError, match="a b"):
            router.acquire(key, hostcall.Spec("bad", egress="allowlist", allowed_hosts=["a b"]))


def test_a_list_that_would_not_be_enforced_is_refused(sandbox):
    with pytest.raises(hostcall.errors.InvalidError, match="set egress to allowlist"):
        hostcall.run("1", allowed_hosts=["a.invalid"])
    with pytest.raises(hostcall.errors.InvalidError, match="open already"):
        hostcall.run("1", sandbox=sandbox, egress="allowlist", allowed_hosts=["a.invalid"])
    with pytest.raises(hostcall.errors.InvalidError, match="a.invalid:99999"):
        hostcall.Session(egress="allowlist", allowed_hosts=["a.invalid:99999"])
    with pytest.raises(TypeError, match="takes a collection"):
        hostcall.open_sandbox(egress="allowlist", allowed_hosts="a.invalid")


LEAVES_NOTHING = """
import gc, hostcall, os, sys, time
def use():
    with hostcall.open_sandbox(egress="allowlist", allowed_hosts=[sys.argv[0]]) as sandbox:
        assert sandbox.exec(f"curl -s {sys.argv[0]}").stdout == b"page"
        tunnel = f"CONNECT {sys.argv[0]} HTTP/1.1\\\\r\\\\n\\\\r\\\\n"
        sandbox.exec(f"bash -c \\"exec 3<>/dev/tcp/127.0.0.1/3128; printf '{tunnel}' >&3; "
                     "read <&3; sleep 900 >&- 2>&- &\\"")
        if not os.fork():
            sandbox.close()
            os._exit(0)
        assert os.wait()[1] == 0
        assert sandbox.exec(f"curl -s {sys.argv[0]}").stdout == b"page"
def census():
    gc.collect()
    return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
use()
before = census()
for _ in range(5):
    use()
deadline = time.monotonic() + 60
while any(now > then for now, then in zip(census(), before)):
    assert time.monotonic() < deadline, (before, census())
    time.sleep(0.01)
print("nothing is left")
"""


def test_a_closed_sandbox_leaves_no_thread_or_descriptor_and_a_fork_harms_none(python, listed):
    assert python("-c", LEAVES_NOTHING, listed.authority) == "nothing is left\n"


def test_the_sessions_of_a_frameworks_code_tool_take_the_list(allowing, listed):
    conversations = Conversations(**allowing)
    assert f": {listed.authority}.\n" in conversations.prompt()
    assert conversations.run(None, fetching(listed)).value == "page"

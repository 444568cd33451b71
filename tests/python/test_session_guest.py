"""What a session's Python interpreter keeps, restores and ends, whatever its programs do."""

import importlib.util

import hostcall
import pytest
from harness import PATIENCE

CRASH = "os.kill(os.getpid(), 9)"
SETUP = """
import os, random, signal, socket, subprocess, sys, threading, time, host_tools

def sleeping(mark):
    found = 0
    for pid in filter(str.isdigit, os.listdir('/proc')):
        try:
            with open(f'/proc/{pid}/cmdline') as file:
                found += file.read() == f'sleep\\0{mark}\\0'
        except OSError:
            pass
    return found

def await_sleeping(mark, count):
    while sleeping(mark) < count:
        time.sleep(0.01)
"""


def echo(v: int) -> int:
    return v


@pytest.fixture
def session(sandbox):
    with hostcall.Session(tools=[echo], sandbox=sandbox, setup=SETUP, timeout=PATIENCE) as opened:
        yield opened


def value(session, code):
    return session.run(code).check().value


def crash(session, code=""):
    assert session.run(f"{code}\n{CRASH}").state == "rolled_back"


def test_each_crash_rolls_back_and_gives_its_exit_code(session):
    value(session, "n = 1")
    for ending, exit_code in ("os.abort()", 134), ("os._exit(3)", 3), ("os.killpg(0, 9)", 137):
        result = session.run(f"n += 1; print('before'); {ending}")
        assert (result.state, result.exit_code) == ("rolled_back", exit_code)
        assert result.stdout == "before\n"
    assert value(session, "host_tools.echo(v=n)") == 1


def test_a_crash_with_no_checkpoint_is_lost(session):
    children = "open(f'/proc/self/task/{os.getpid()}/children').read().split()"
    result = session.run(f"for pid in {children}: os.kill(int(pid), 9)\n{CRASH}")
    assert result.state == "lost"


def test_a_death_between_executions_restores_the_last_state(session):
    pid = value(session, "n = 1; os.getpid()")
    with session.fork() as branch:
        kill = f"os.kill({pid}, 9)\nwhile os.path.exists('/proc/{pid}'): time.sleep(0.01)"
        value(branch, kill)
    assert value(session, "n") == 1


def test_a_signal_between_executions_is_harmless(session):
    pid = value(session, "os.getpid()")
    with session.fork() as branch:
        value(branch, f"os.kill({pid}, signal.SIGINT)")
    assert value(session, "os.getpid()") == pid


def test_a_rollback_restores_offsets_random_numbers_and_pools(session):
    value(session, "open('f', 'w').write('abcdef'); f = open('f', 'rb', 0); f.read(2)")
    value(session, "import concurrent.futures as c; pool = c.ThreadPoolExecutor(1)")
    state = value(session, "pool.submit(int).result(); hash(random.getstate()[1]) % 10**9")
    crash(session, "f.read(); random.random()")
    assert value(session, "hash(random.getstate()[1]) % 10**9") == state
    assert value(session, "[f.read().decode(), pool.submit(int, '7').result()]") == ["cdef", 7]


def test_the_checkpoint_holds_no_pipe_port_lock_or_executable(session):
    value(
        session,
        "import fcntl\n"
        "cat = subprocess.Popen(['cat'], stdin=subprocess.PIPE)\n"
        "server = socket.socket(socket.AF_UNIX); server.bind('\\0port')\n"
        "lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)\n"
        "script = open('script', 'w'); script.write('#!/bin/sh\\nexit 5')\n"
        "os.chmod('script', 0o700)",
    )
    release = (
        "server.close(); socket.socket(socket.AF_UNIX).bind('\\0port')\n"
        "lock.close(); fcntl.flock(open('lock'), fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
        "script.close(); cat.stdin.close(); [cat.wait(), subprocess.call('./script')]"
    )
    assert value(session, release) == [0, 5]


def test_closing_every_descriptor_harms_neither_the_session_nor_a_file(session):
    value(session, "host_tools.echo(v=1); sys.stdout.close(); os.closerange(0, 256)")
    value(session, "os.closerange(3, 256); files = [open(f'f{n}', 'w') for n in range(9)]")
    result = session.run("print(host_tools.echo(v=2)); {os.path.getsize(f.name) for f in files}")
    assert (result.stdout, result.value_text) == ("2\n", "{0}")


def test_a_program_can_free_the_descriptors_that_another_used_up(session):
    hoard = (
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)); held = []\n"
        "while True: held.append(open(os.devnull))"
    )
    assert session.run(hoard).state == "kept"
    assert value(session, "held.clear(); host_tools.echo(v=3)") == 3


def test_a_programs_own_fork_never_answers_and_is_its_only_child(session):
    code = (
        "ended = []\n"
        "if os.fork():\n"
        "    try:\n"
        "        while True: ended.append(os.wait()[1])\n"
        "    except ChildProcessError: pass\n"
        "ended"
    )
    assert value(session, code) == [0]
    crash(session, "ended = None\nif not os.fork(): os._exit(0)")
    assert value(session, "ended") == [0]


def test_pickle_and_multiprocessing_find_main(session):
    value(session, "import multiprocessing as m\ndef square(n): return host_tools.echo(v=n * n)")
    code = "with m.get_context('fork').Pool(2) as pool: r = pool.map(square, [2, 3])\nr"
    assert value(session, code) == [4, 9]


def test_the_current_directory_lasts_and_is_mended(session):
    home = value(session, "home = os.getcwd(); os.mkdir('d'); os.chdir('d'); home")
    assert value(session, "here = os.getcwd(); os.rmdir(here); here") == home + "/d"
    assert value(session, "os.chmod('.', 0); os.getcwd()") == home
    assert value(session, "os.listdir()") == []


def test_a_full_disk_can_be_freed(session):
    fill = "with open('big', 'wb', 0) as f:\n    while True: f.write(bytes(1 << 20))"
    result = session.run("print('x' * 5000)\n" + fill)
    assert (result.state, "No space left" in result.stderr) == ("kept", True)
    assert value(session, "os.remove('big'); host_tools.echo(v=4)" + " " * 5000) == 4


def test_a_timeout_kills_only_the_processes_of_its_execution(session):
    value(session, "old = subprocess.Popen(['sleep', '601'])")
    code = "os.system('setsid env -i sleep 602 & sleep 602'); time.sleep(600)"
    result = session.run(code, timeout=0.5)
    assert (result.status, result.state) == ("timeout", "kept")
    assert value(session, "[sleeping(601), sleeping(602)]") == [1, 0]


def test_closing_a_fork_kills_its_detached_processes_and_no_others(session):
    value(session, "os.system('setsid env -i sleep 603 &'); await_sleeping(603, 1)")
    with session.fork() as branch:
        start = "sleep 604 & setsid sleep 604 & setsid env -i sleep 604 >/dev/null 2>&1 &"
        value(branch, f"os.system({start!r}); await_sleeping(604, 3)")
    assert value(session, "[sleeping(603), sleeping(604)]") == [1, 0]


def test_an_orphan_is_known_by_its_output_when_others_have_run(session):
    with session.fork() as branch:
        value(branch, "os.system('setsid env -i sleep 605 &'); await_sleeping(605, 1)")
        value(session, "os.system('setsid env -i sleep 606 >&- 2>&- &'); await_sleeping(606, 1)")
    assert value(session, "[sleeping(605), sleeping(606)]") == [0, 1]


def test_a_fork_has_its_own_open_files_links_and_directory(session):
    value(
        session,
        "import tempfile; os.mkdir('d'); os.chdir('d'); os.mkfifo('fifo')\n"
        "files = [open('f', 'w+b', 0), tempfile.TemporaryFile(buffering=0)]\n"
        "os.symlink(os.path.abspath('f'), 'link')\n"
        "def add(text):\n"
        "    for f in files: f.write(text)\n"
        "    return [os.pread(f.fileno(), 9, 0).decode() for f in files] + [open('link').read()]\n"
        "add(b'a')",
    )
    with session.fork() as branch:
        assert value(branch, "add(b'bb')") == ["abb"] * 3
        assert value(session, "add(b'c')") == ["ac"] * 3
        crash(branch)
        assert value(branch, "add(b'd')") == ["abbd"] * 3


def test_forks_draw_different_random_numbers(session):
    draw = "[random.random()]"
    if importlib.util.find_spec("numpy"):
        value(session, "import numpy; numpy.random.seed(1)")
        draw = "[random.random(), numpy.random.rand()]"
    value(session, "random.seed(1)")
    with session.fork() as one, session.fork() as two:
        draws = [number for each in (session, one, two) for number in value(each, draw)]
    assert len(set(draws)) == len(draws)


def test_a_fork_of_an_unused_fork_outlives_both_parents(session):
    value(session, "n = 1")
    with session.fork() as child:
        grandchild = child.fork()
    session.close()
    with grandchild:
        crash(grandchild, "n = 2")
        assert value(grandchild, "host_tools.echo(v=n)") == 1


def test_large_programs_values_and_output_arrive_whole(session):
    result = session.run(f"text = '{'é' * 200_000}'; print(text); text")
    assert (result.value, result.stdout) == ("é" * 200_000, "é" * 200_000 + "\n")


def test_nothing_grows_with_executions_crashes_and_forks(session):
    measure = (
        "home = os.path.dirname(host_tools.__file__)\n"
        "[len(os.listdir(d)) for d in (home, '/proc/self/fd')]"
    )

    def work():
        for _ in range(10):
            value(session, "host_tools.echo(v=1)")
            crash(session, "host_tools.echo(v=1)")
            with session.fork() as branch:
                value(branch, "host_tools.echo(v=1)")
        return value(session, measure)

    before, after = work(), work()
    assert after[0] <= before[0] + 1 and after[1] == before[1]

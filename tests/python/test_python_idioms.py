"""Python as models write it means the same in a plain run, a session and a session's fork."""

import textwrap

import hostcall
import pytest
from harness import PATIENCE


def echo(v: int) -> int:
    return v


def json() -> str:
    return "the tool"


def sum() -> str:
    return "the tool"


TOOLS = [echo, json, sum]


@pytest.fixture
def session(sandbox):
    with hostcall.Session(tools=TOOLS, sandbox=sandbox, timeout=PATIENCE) as opened:
        yield opened


@pytest.fixture(params=["plain", "session"])
def run(request, sandbox):
    if request.param == "session":
        return request.getfixturevalue("session").run
    return lambda code: hostcall.run(code, tools=TOOLS, sandbox=sandbox, timeout=PATIENCE)


def value(run, code):
    result = run(textwrap.dedent(code)).check()
    assert result.stderr == ""
    return result.value


def test_tools_have_bare_names_that_shadow_nothing(run):
    code = """
        import json, threading
        class A:
            one = echo(v=1)
            def two(self): return [echo(v=n) for n in [2]][0]
        found = [A.one, A().two(), host_tools.echo(v=3), sum([2, 2]), json.loads("5")]
        thread = threading.Thread(target=lambda: found.append(echo(v=6)))
        thread.start(); thread.join()
        try: echo(v="x")
        except HostToolError: found.append(7)
        assert "echo" not in globals()
        echo = echo(v=8)
        found + [echo]
    """
    assert value(run, code) == [1, 2, 3, 4, 5, 6, 7, 8]


def test_a_bare_name_may_be_any_identifier_and_a_wrong_one_gets_the_right_one(sandbox):
    tools = [hostcall.tool(echo, name="größe"), hostcall.tool(echo, name="shop.get_order")]
    with hostcall.Session(tools=tools, sandbox=sandbox, timeout=PATIENCE) as session:
        assert "Did you mean: 'shop'?" in session.run("shops.get_order(v=1)").stderr
        assert "Did you mean: 'shop.get_order'?" in session.run("get_order(v=1)").stderr
        assert value(session.run, "größe(v=1), shop.get_order(v=2), call('größe', v=3)") == [
            1,
            2,
            3,
        ]


def test_a_program_that_names_no_tool_does_not_import_the_shim(run):
    code = "import sys\necho = sys.json = 1\necho, sys.json, 'host_tools' in sys.modules"
    assert value(run, code) == [1, 1, False]


RETURNS = [
    "return 1\nlog.append('after')",
    "return\n5",
    "if not log: log.append(1)\nelse: return 2\nreturn 3",
    "for a in 1, 2:\n while True:\n  for b in 3, 4: return a, b\n else: log.append(0)\nreturn 0",
    "for a in 1, 2:\n if a > 5: return 1\n break\nelse: return 2\nreturn 3",
    "for a in 1, 2:\n for b in (): pass\n else: return a\nreturn 3",
    "try: return 1\nexcept: log.append('caught')\nelse: log.append(0)\nfinally: log.append(2)",
    "try: return 1\nfinally: return 2",
    "try: return 1\nfinally:\n for a in 1, 2:\n  try: 1 / 0\n  except: log.append(a)",
    "try: 1 / 0\nexcept Exception as error: return str(error)",
    "with Manager(): return 1",
    "for a in 1, 2:\n try:\n  with Manager(True): return a\n except OSError: continue\nreturn 3",
    "for a in 1, 2:\n try: return a\n finally: continue\nreturn 3",
    "for a in 1, 2:\n try: return a\n finally: break\nreturn 3",
    "try: return 1\nfinally:\n if log: return 2\n for a in 1, 2:\n  if a > 5: return 3\nreturn 4",
    "def f(): return 1\nreturn f() + 1",
]
MANAGER = """
class Manager:
    def __init__(self, fails=False): self.fails = fails
    def __enter__(self): pass
    def __exit__(self, kind, *_):
        log.append(str(kind))
        if self.fails: raise OSError
"""


def test_a_return_at_the_top_acts_as_in_a_function(session):
    session.run(MANAGER).check()
    for code in RETURNS:
        expected = {"log": []}
        exec(f"{MANAGER}\ndef body():\n{textwrap.indent(code, ' ')}\nvalue = body()", expected)
        result = session.run(f"log = []\n{code}").check()
        assert (result.value_text or "None") == repr(expected["value"]), code
        assert session.run("log").value == expected["log"], code


def test_a_program_that_returns_is_still_a_module(run):
    code = """
        "doc"
        from __future__ import annotations
        if False: return
        from asyncio import *
        n: int = await sleep(0, 2)
        def f(): return n
        if n: return [globals()["n"], f(), f.__qualname__, __doc__]
    """
    assert value(run, code) == [2, 2, "f", "doc"]
    assert value(run, "if False: return 1\n2") == 2
    assert "'break' outside loop" in run("return 1\nbreak").stderr
    assert "'return' outside function" in run("class A:\n return 1").stderr
    assert run("1 is 1\nif 0: return\n2 is 2").stderr.count("SyntaxWarning") == 2


def test_a_program_may_be_indented_as_a_whole(run):
    assert run('# c\n    s = """a\n    b"""\n\n    return s').check().value == "a\nb"
    assert run('\ts = """a\nb\n\tc"""\n\ts').check().value == "a\nb\n\tc"
    assert "line 2, in <module>\n    x[1]\n" in run("    x = []\n    x[1]").stderr
    assert "IndentationError" in run("    x = 1\ny = 2").stderr


def test_modules_of_the_working_directory_import_and_shadow_nothing(run):
    code = """
        import os, pathlib
        for name in "csv", "msvcrt", "org", "host_tools_json", "host_tools_bytes":
            pathlib.Path(name + ".py").write_text("raise SystemExit('shadowed')")
        import csv, copy, subprocess
        os.mkdir("package")
        found = []
        for name in "one", "two", "package.one", "package.two":
            pathlib.Path(name.replace(".", "/") + ".py").write_text("n = echo(v=%d)" % len(found))
            found.append(__import__(name, fromlist=["n"]).n)
        found
    """
    assert value(run, code) == [0, 1, 2, 3]
    said = run("open('bad.py', 'w').write('1 / 0')\nimport bad").stderr
    assert 'File "bad.py", line 1' in said and "importlib" not in said


def test_a_fork_imports_from_its_own_directory(session):
    session.run("import os; os.mkdir('p'); open('p/__init__.py', 'w').close(); import p").check()
    with session.fork() as fork:
        code = """
            for name in "p/a.py", "b.py": open(name, "w").write("n = 1")
            import p.a, b
            return echo(v=p.a.n + b.n)
        """
        assert value(fork.run, code) == 2
    assert "ModuleNotFoundError" in session.run("import b").stderr


def test_inspect_and_pickle_find_functions_and_classes(run):
    code = """
        import inspect, pickle
        open("program.py", "w").write("another\\n" * 9)
        class A: n = 1
        def f(): pass
        assert pickle.loads(pickle.dumps(A())).n == 1
        return inspect.getsource(A) + inspect.getsource(f)
    """
    assert run(code).check().value == "class A: n = 1\ndef f(): pass\n"


def test_a_session_keeps_the_source_of_each_class(session):
    session.run("class A:\n def f(self): pass\nclass B: pass\nOld = A").check()
    session.run("class A: n = 2").check()
    found = value(session.run, "import inspect\n[inspect.getsource(c) for c in (Old, A, B)]")
    assert found == ["class A:\n def f(self): pass\n", "class A: n = 2\n", "class B: pass\n"]


@pytest.mark.parametrize(
    "method", ["fork", "spawn", pytest.param("forkserver", marks=pytest.mark.full)]
)
def test_children_of_multiprocessing_run_the_same_program(sandbox, method):
    code = f"""
        import multiprocessing
        def work(n):
            import helper
            return echo(v=n) * helper.factor
        if __name__ == "__main__":
            open("helper.py", "w").write("factor = 10")
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                return pool.map(work, [1, 2])
    """
    result = hostcall.run(code, tools=TOOLS, sandbox=sandbox, timeout=PATIENCE)
    assert (result.value, result.stderr) == ([10, 20], "")


def test_errors_name_the_program_briefly_and_are_said_once(run):
    for code, line, error in [
        ("rows = []\nrows[3]", "rows[3]", "IndexError"),
        ("x = 1\ny = (", "y = (", "SyntaxError"),
        ("x = 1\ncontinue", "continue", "SyntaxError"),
        ("import warnings\nwarnings.warn('w')", "warnings.warn('w')", "UserWarning"),
        ("x = object()\necho(v=x)", "echo(v=x)", "Error: "),
        ("x = 'x'\nawait host_tools.aio.echo(v=x)", "aio.echo(v=x)", "HostToolError"),
        ("import traceback\ntry: [][0]\nexcept: traceback.print_exc()", "[][0]", "IndexError"),
    ]:
        said = run(code).stderr
        assert line in said and said.count(error) == 1, said
        assert ("line 2" in said or ":2:" in said) and "/host_tools" not in said, said

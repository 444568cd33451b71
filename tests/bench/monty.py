"""hostcall beside Monty, an interpreter for a subset of Python that runs inside its host."""

from functools import partial

import session_timings
from timings import Row, Unavailable, from_node

# The value of each is True.
PROGRAMS = {
    "uses functions and comprehensions": "def f(n): return n * n\n[f(n) for n in (2, 3)] == [4, 9]",
    "imports `json` and `re`": "import json, re\njson.dumps(re.findall('a', 'ab')) == '[\"a\"]'",
    "awaits at the top level": "async def f(): return True\nawait f()",
    "defines a class": "class A:\n    x = 1\nA().x == 1",
    "defines a generator": "def f():\n    yield 1\nlist(f()) == [1]",
    "imports `collections`": "import collections\ncollections.Counter('aa')['a'] == 2",
    "imports `csv`": "import csv\nlist(csv.reader(['a,b'])) == [['a', 'b']]",
    "imports pandas": "import pandas\nlen(pandas.DataFrame({'a': [1, 2]})) == 2",
    "starts a process": "import subprocess\nsubprocess.call(['true']) == 0",
}


def compare_abilities(host, table):
    try:
        theirs = ["yes" if ran else "no" for ran in from_node("monty", "try", *PROGRAMS.values())]
    except Unavailable as reason:
        theirs = [f"not tried, as {reason}"] * len(PROGRAMS)
    with host.session() as session:
        for (name, code), answer in zip(PROGRAMS.items(), theirs, strict=True):
            table.add(name, "yes" if session.attempt(code)["value"] is True else "no", answer)


def in_monty(work, _host, count):
    return from_node("monty", work, count)


ROWS = [
    Row("execution, beside Monty", "Monty",
        partial(session_timings.executions, ""), partial(in_monty, "executions"), 200, 5, rounds=2),
    Row("fork without pandas, beside Monty", "Monty",
        partial(session_timings.forks, "pass"), partial(in_monty, "forks"), 50, 2, rounds=2),
]  # fmt: skip

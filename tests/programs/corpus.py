"""Runs the corpus of model-written programs.

    corpus.py prompt LANGUAGE...    prints the tool description that a model gets
    corpus.py run FILE [--fresh]    runs the programs of FILE, and says which fail

In a corpus file, a program follows a line "=== TASK LANGUAGE prints" or "... returns". TASK is a
key of tasks.TASKS. A program that prints ends its output with the answer, as JSON or plain text.
"""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from shop import FILES, make_tools
from tasks import TASKS

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("HOSTCALL", HERE.parents[1] / "build/hostcall")).absolute().parent
HEADER = re.compile(r"^=== (\S+) (\S+) (prints|returns)[ \t]*\n", re.MULTILINE)


class Program(NamedTuple):
    name: str
    task: str
    language: str
    prints: bool
    code: str


def read_programs(path):
    text = path.read_text()
    headers = list(HEADER.finditer(text))
    assert len(headers) == len(re.findall("^=== ", text, re.MULTILINE)), "a malformed === line"
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=True):
        task, language, form = header.groups()
        line = text.count("\n", 0, header.start()) + 1
        code = text[header.end() : end].rstrip() + "\n"
        yield Program(f"{path.name}:{line}:{task}", task, language, form == "prints", code)


def printed_answers(stdout):
    """The last line as text, and the longest run of last lines that is JSON."""
    lines = stdout.strip().splitlines()
    yield from lines[-1:]
    for start in range(len(lines)):
        with contextlib.suppress(ValueError):
            yield json.loads("\n".join(lines[start:]))
            return


def to_the_cent(acts):
    return [[round(each, 2) if isinstance(each, float) else each for each in act] for act in acts]


class Shop:
    """A sandbox with the shop's tools."""

    def __init__(self, hostcall, sandbox, timeout=60):
        self.hostcall = hostcall
        self.acts = []
        self.registry = hostcall.Registry(make_tools(hostcall, self.acts))
        self.options = {
            "tools": self.registry,
            "sandbox": sandbox,
            "inputs": FILES,
            "timeout": timeout,
        }

    def open_session(self):
        return self.hostcall.Session(**self.options)

    def run_fresh(self, code, language):
        return self.hostcall.run(code, language=language, **self.options)

    def fault(self, program, run):
        """What went wrong when `run` ran the program, or None."""
        task = TASKS[program.task]
        self.acts.clear()
        try:
            result = run(program.code, language=program.language)
        except self.hostcall.Error as error:
            return f"refused: {error}"
        answers = list(printed_answers(result.stdout)) if program.prints else [result.value]
        if not result.ok or task.answer not in answers:
            return f"expected {task.answer!r}, but the model reads:\n{result.for_model()}"
        if to_the_cent(sorted(self.acts, key=lambda act: act[:2])) != to_the_cent(task.acts):
            return f"expected the acts {task.acts}, but there were {self.acts}"
        return None


def report(shop, path, fresh):
    programs = list(read_programs(path))
    passed = 0
    for program in programs:
        with contextlib.ExitStack() as stack:
            run = shop.run_fresh if fresh else stack.enter_context(shop.open_session()).run
            fault = shop.fault(program, run)
        passed += not fault
        if fault:
            print(f"FAILED {program.name} ({program.language}): {fault[:1200]}\n")
    print(f"{passed} of {len(programs)} passed")
    return passed == len(programs)


def main(command, *arguments):
    sys.path.insert(0, str(BUILD / "python"))
    import hostcall

    with hostcall.open_sandbox() as sandbox:
        shop = Shop(hostcall, sandbox)
        if command == "run":
            return not report(shop, Path(arguments[0]), "--fresh" in arguments)
        for language in arguments:
            text = hostcall.prompt(tools=shop.registry, sandbox=sandbox, language=language)
            print(f"=== {language}\n{text}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:2] in (["run"], ["prompt"]) else __doc__)

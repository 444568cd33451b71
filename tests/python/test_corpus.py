"""Programs as models write them give the right answer at the first try, and act exactly once."""

import hostcall
import pytest
from corpus import HERE, Program, Shop, read_programs
from harness import PATIENCE

PROGRAMS = [program for path in sorted(HERE.glob("*.txt")) for program in read_programs(path)]


def cases(is_slow):
    return [
        pytest.param(program, id=program.name, marks=[pytest.mark.full] * is_slow(program))
        for program in PROGRAMS
    ]


@pytest.fixture(scope="module")
def shop():
    with hostcall.open_sandbox() as sandbox:
        yield Shop(hostcall, sandbox, PATIENCE)


@pytest.fixture(scope="module")
def session(shop):
    with shop.open_session() as opened:
        opened.run("pass").check()
        yield opened


def starts_slowly(program):
    return program.language in ("typescript", "ts") or "pandas" in program.code


@pytest.mark.parametrize("program", cases(starts_slowly))
def test_a_program_works_in_a_session(shop, session, program):
    # A fork, so that no program leans on what another imported.
    with session.fork(timeout=PATIENCE) as clean:
        assert shop.fault(program, clean.run) is None


@pytest.mark.parametrize("program", cases(lambda _: True))
def test_a_program_works_in_a_fresh_run(shop, program):
    assert shop.fault(program, shop.run_fresh) is None


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("print('RF-1')", "expected 'RF-1042'"),
        ("print('RF-1042'); raise ValueError", "ValueError"),
        ("print('RF-1042')", "expected the acts"),
        (
            "from host_tools import sales\n"
            "total = sales.get_order(order_id=1042)['total']\n"
            "for _ in range(2): print(sales.refund_order(order_id=1042, amount=total))",
            "expected the acts",
        ),
    ],
)
def test_a_wrong_program_is_found_out(shop, session, code, fault):
    with session.fork(timeout=PATIENCE) as clean:
        assert fault in shop.fault(Program("wrong", "refund", "python", True, code), clean.run)


def test_a_fence_or_first_line_overrules_a_sessions_language(shop):
    with hostcall.Session(**shop.options, language="sh") as session:
        assert session.run("```py\n6 * 7\n```").check().value == 42
        assert session.run("#!/bin/bash\nx=(a b); echo ${x[1]}").check().stdout == "b\n"
        assert session.run("echo plain").check().stdout == "plain\n"

"""The sessions that a framework's code tool keeps, one for each conversation."""

import asyncio
import concurrent.futures
import threading

import pytest
from harness import PATIENCE, wait_for
from hostcall import errors
from hostcall._conversations import Conversations


@pytest.fixture
def conversations_with(sandbox):
    made = []

    def make(**options):
        made.append(Conversations(sandbox=sandbox, timeout=PATIENCE, setup="n = 0", **options))
        return made[-1]

    yield make
    for each in made:
        each.close_all()


def count(conversations, key):
    return conversations.run(key, "n += 1\nn").check().value


def is_closed(session):
    try:
        session.run("pass")
    except errors.InvalidError:
        return True
    return False


def test_each_key_has_a_session_and_none_has_no_lasting_one(conversations_with):
    conversations = conversations_with()
    assert [count(conversations, key) for key in ("a", "b", "a", None, None)] == [1, 1, 2, 1, 1]
    with conversations.session(None) as session:
        assert not is_closed(session)
    assert is_closed(session)


def test_closing_ends_one_conversation_or_all(conversations_with):
    conversations = conversations_with()
    with conversations.session("a") as a, conversations.session("b") as b:
        pass
    conversations.close("never used")
    conversations.close("a")
    assert is_closed(a) and not is_closed(b)
    asyncio.run(conversations.aclose_all())
    assert is_closed(b)
    assert asyncio.run(conversations.arun("a", "n")).value == 0


def test_closing_waits_for_the_last_use(conversations_with):
    conversations = conversations_with()
    with conversations.session("a") as session:
        conversations.close("a")
        assert not is_closed(session)
    assert is_closed(session)


def test_only_an_unused_session_is_idle(conversations_with):
    conversations = conversations_with(idle_timeout=0.05)
    with conversations.session("a") as session:
        conversations.run("a", "n = 5")
        assert conversations.run("a", "import time; time.sleep(0.2); n").value == 5
    wait_for(lambda: is_closed(session))
    assert count(conversations, "a") == 1


def test_first_uses_at_once_share_a_session(conversations_with):
    conversations = conversations_with()
    start = threading.Barrier(4)

    def use(_):
        start.wait(PATIENCE)
        return count(conversations, "a")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(use, range(4))) == [1, 2, 3, 4]


def test_a_misspelt_option_fails_at_once():
    with pytest.raises(TypeError, match="timout"):
        Conversations(timout=1)

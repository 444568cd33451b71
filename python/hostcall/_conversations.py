"""A session for each conversation of an agent, whatever its framework."""

import contextlib
import inspect
import threading
from collections.abc import Hashable, Iterator
from typing import Any, TypeVar

from ._foreign import listed
from ._langchain_hook import abandon_suspended
from ._operations import awaitable, blocking
from ._registry import Registry
from ._result import Result
from ._session import Session
from ._terms import seconds
from .errors import SandboxGoneError

C = TypeVar("C", bound="ClosesConversations")

IDLE_SECONDS = 1800
# The library's own idle timer must not end a session just as ours hands it out.
IDLE_MARGIN_SECONDS = 60


class _Conversation:
    def __init__(self) -> None:
        self.opening = threading.Lock()
        self.session: Session | None = None
        self.users = 0
        self.idle_timer: threading.Timer | None = None

    def end(self) -> None:
        if self.session:
            abandon_suspended(self.session)
            self.session.close()


class Conversations:
    """Opens a session when a key is first used, and closes it on `close` or after `idle_timeout`
    seconds without use. The key None stands for a conversation that cannot be told from others:
    it gets a session for one use. The arguments are those of Session."""

    def __init__(
        self,
        *,
        tools: Any = (),
        idle_timeout: float = IDLE_SECONDS,
        share_registry: bool = True,
        **options: Any,
    ) -> None:
        inspect.signature(Session).bind(**options)  # a misspelt option fails now, not in an agent
        self.idle_timeout = float(seconds("idle_timeout", idle_timeout))
        if not isinstance(tools, Registry):
            tools = Registry(tools) if share_registry else listed(tools)
        self._options = options | {
            "tools": tools,
            "idle_timeout": self.idle_timeout + IDLE_MARGIN_SECONDS,
        }
        self._lock = threading.Lock()
        self._open: dict[Hashable, _Conversation] = {}

    @blocking
    def prompt(self) -> str:
        """What Session.prompt says. It opens a session to learn the guest's packages."""
        with self.session(None) as session:
            return session.prompt()

    @contextlib.contextmanager
    def session(self, key: Hashable) -> Iterator[Session]:
        """The conversation's session, which stays open until the block ends. This blocks."""
        with self._lock:
            conversation = self._open.get(key) or _Conversation()
            if key is not None:
                self._open[key] = conversation
            conversation.users += 1
            if conversation.idle_timer:
                conversation.idle_timer.cancel()
                conversation.idle_timer = None
        try:
            with conversation.opening:
                session = conversation.session = conversation.session or Session(**self._options)
            yield session
        finally:
            self._release(key, conversation)

    def _release(self, key: Hashable, conversation: _Conversation) -> None:
        with self._lock:
            conversation.users -= 1
            if conversation.users:
                return
            if self._open.get(key) is conversation:
                timer = threading.Timer(self.idle_timeout, self._expire, (key, conversation))
                timer.daemon = True
                conversation.idle_timer = timer
                timer.start()
                return
        conversation.end()

    def _expire(self, key: Hashable, conversation: _Conversation) -> None:
        with self._lock:
            if conversation.idle_timer is not threading.current_thread():
                return
            del self._open[key]
        conversation.end()

    @blocking
    def run(self, key: Hashable, code: str, **options: Any) -> Result:
        """Session.run in the conversation's session. A conversation's programs take turns."""
        with self.session(key) as session:
            result = session.run(code, **options)
            if result.state == "lost" and isinstance(result.error, SandboxGoneError):
                self.close(key)  # so that the next program gets a session that works
            return result

    @blocking
    def close(self, key: Hashable) -> None:
        """Closes a conversation's session, once its programs have ended. The key may be used
        again, and then starts afresh."""
        with self._lock:
            conversation = self._open.pop(key, None)
            if conversation is None or conversation.users:
                return
            if conversation.idle_timer:
                conversation.idle_timer.cancel()
                conversation.idle_timer = None
        conversation.end()

    @blocking
    def close_all(self) -> None:
        with self._lock:
            keys = list(self._open)
        for key in keys:
            self.close(key)

    arun = awaitable(run)
    aclose = awaitable(close)
    aclose_all = awaitable(close_all)


class ClosesConversations:
    """What every framework's code tool has for ending its sessions."""

    _conversations: Conversations

    def close(self, conversation: object = None) -> None:
        """Closes one conversation's session, or all of them. A later program starts afresh."""
        if conversation is None:
            self._conversations.close_all()
        else:
            self._conversations.close(str(conversation))

    aclose = awaitable(close)

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self: C) -> C:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

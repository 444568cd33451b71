"""One warm sandbox for each conversation and kind of workload."""

import asyncio
import dataclasses
from collections.abc import Callable, Collection, Iterable
from typing import Any, Protocol

from . import _native
from ._backend import Adapter, Home, adapt
from ._callbacks import Bound
from ._operations import (
    Resource,
    awaitable,
    blocking,
    current,
    running_loop,
    shielded_from_anyio,
    within,
)
from ._sandbox import Sandbox, Settings, advising, pack_options
from ._terms import (
    Capability,
    Egress,
    Identity,
    Isolation,
    OsFamily,
    expect,
    flags,
    identity_pair,
    optional_text,
    position,
    several,
    text,
)
from .errors import InvalidError

_GIVEN_BY_EXEC = ("exec", "host_tools", "files_in", "files_out", "files_list", "files_delete")
_PROVIDER_METHODS = {
    "acquire": ("key", "spec"),
    "dispose": ("key",),
    "dispose_scope": ("scope", "thread"),
}
_ADVICE_ON_ADDING = (
    "lower the Router's min_isolation, or state what hostcall cannot verify with "
    "declare_isolation, or with the isolation attribute of your own provider"
)


@dataclasses.dataclass(frozen=True)
class Key:
    """Whose sandbox it is. Take it from the host's request, never from a model."""

    scope: str
    thread: str
    agent_dir: str = ""

    def __post_init__(self) -> None:
        for name in ("scope", "thread", "agent_dir"):
            expect(name, getattr(self, name), str, "text")


@dataclasses.dataclass(frozen=True)
class Spec:
    """What a kind of workload needs."""

    kind: str
    _: dataclasses.KW_ONLY
    image: str | None = None
    work_dir: str | None = None
    min_isolation: Isolation = "none"
    egress: Egress = "closed"
    allowed_hosts: Collection[str] = ()
    capabilities: Collection[Capability] = ("exec", "files_in")
    os_family: OsFamily | None = None
    identities: Collection[Identity] = ()


class Provider(Protocol):
    """Makes sandboxes for a router: `acquire(key, spec)` returns a Backend. It also has `isolation`
    and `egress_modes`; see the manual."""

    @property
    def acquire(self) -> Callable[..., Any]: ...


def _pack(spec: Spec) -> tuple[object, ...]:
    return (
        text("kind", expect("spec", spec, Spec, "a hostcall.Spec").kind),
        optional_text("image", spec.image),
        optional_text("work_dir", spec.work_dir),
        position("isolation", spec.min_isolation, Isolation),
        position("egress mode", spec.egress, Egress),
        several("allowed_hosts", spec.allowed_hosts),
        flags("capability", spec.capabilities, Capability),
        flags("OS family", [spec.os_family] if spec.os_family else [], OsFamily),
        *identity_pair(spec.identities),
    )


class _ProviderAdapter:
    def __init__(self, provider: Any, home: Home) -> None:
        self.methods = home.methods(provider, _PROVIDER_METHODS)
        self.home = home
        if "acquire" not in self.methods:
            raise TypeError(f"a provider is a name or has an acquire method, unlike {provider!r}")
        self.claims = (
            getattr(provider, "name", type(provider).__name__),
            position("isolation", getattr(provider, "isolation", "none"), Isolation),
            flags("egress mode", getattr(provider, "egress_modes", ["unrestricted"]), Egress),
            flags("capability", getattr(provider, "capabilities", _GIVEN_BY_EXEC), Capability),
            flags("OS family", getattr(provider, "os_families", ["posix"]), OsFamily),
            "dispose" in self.methods,
            "dispose_scope" in self.methods,
        )

    def acquire(
        self,
        bound: Bound,
        key: tuple[str, str, str],
        kind: str,
        image: str | None,
        work_dir: str | None,
        egress: Egress,
        hosts: list[str],
    ) -> Adapter:
        spec = Spec(kind, image=image, work_dir=work_dir, egress=egress, allowed_hosts=tuple(hosts))
        return adapt(self.methods["acquire"](bound, Key(*key), spec), self.home, work_dir)

    def dispose(self, bound: Bound, *key: str) -> Any:
        return self.methods["dispose"](bound, Key(*key)) or 0

    def dispose_scope(self, bound: Bound, scope: str, thread: str) -> Any:
        return self.methods["dispose_scope"](bound, scope, thread) or 0


class Router(Resource):
    """Checks the host's policy, a workload's needs and a provider's claims against one another."""

    def __init__(
        self,
        *,
        min_isolation: Isolation = "microvm",
        deny_capabilities: Iterable[Capability] = (),
        deny_identities: Iterable[Identity] = (),
        idle_timeout: float = 1800,
        max_sandboxes: int = 128,
    ) -> None:
        """A sandbox that nobody holds is ended after `idle_timeout` seconds, or sooner while there
        are more than `max_sandboxes`."""
        if not idle_timeout > 0 or not max_sandboxes > 0:
            raise InvalidError("idle_timeout and max_sandboxes must be above zero")
        floor = position("isolation", min_isolation, Isolation)
        denied = flags("capability", deny_capabilities, Capability)
        limits = idle_timeout, max_sandboxes
        super().__init__(
            _native.router_new(floor, denied, *identity_pair(deny_identities), *limits)
        )
        self._homes: list[Home | None] = []

    def add(
        self,
        provider: str | Provider,
        *,
        declare_isolation: Isolation | None = None,
        declare_egress: Egress | None = None,
        work_root: str | None = None,
        settings: Settings | None = None,
    ) -> None:
        """Adds a sandbox's name, or a provider of your own. The first serves every spec, with no
        fallback; disposal reaches them all."""
        options = declare_isolation, declare_egress, work_root, settings
        home = None
        with self._use(to_change=True) as handle, advising(_ADVICE_ON_ADDING):
            if isinstance(provider, str):
                _native.router_add_named(handle, provider, pack_options(None, None, *options))
            elif any(options):
                raise InvalidError("a provider object makes its own claims, and takes no options")
            else:
                home = Home(running_loop())
                adapter = _ProviderAdapter(provider, home)
                _native.router_add_provider(handle, adapter, *adapter.claims)
            self._homes.append(home)

    def ensure_can_serve(self, spec: Spec) -> None:
        """Raises what `acquire` would refuse the spec with, and makes no sandbox."""
        with self._use() as handle:
            _native.router_ensure_can_serve(handle, _pack(spec))

    @blocking
    def acquire(self, key: Key, spec: Spec, *, timeout: float = 120) -> Sandbox:
        """Gets or creates the sandbox of this key and kind. Closing it leaves it warm."""
        expect("key", key, Key, "a hostcall.Key")
        self._check_homes()
        with self._use() as handle:
            found = _native.router_acquire(
                handle, key.scope, key.thread, key.agent_dir, _pack(spec), within(timeout)
            )
        return Sandbox(found, self._homes[0])

    @blocking
    def dispose(self, key: Key, *, timeout: float = 60) -> int:
        """Ends the key's sandbox of every kind, and returns how many. Failures are logged."""
        return self._dispose(key.scope, key.thread, key.agent_dir or "", timeout)

    @blocking
    def dispose_scope(self, scope: str, thread: str, *, timeout: float = 60) -> int:
        """As `dispose`, for every key with that scope and thread."""
        return self._dispose(scope, thread, None, timeout)

    aacquire = awaitable(acquire)
    adispose = awaitable(dispose)
    adispose_scope = awaitable(dispose_scope)

    def scope(self, scope: str, thread: str) -> "_Scope":
        """For `with` or `async with`: gives the Key, and disposes of the scope however it ends."""
        if not scope or not thread:
            raise InvalidError("a scope and a thread must not be empty")
        return _Scope(self, Key(scope, thread))

    def _check_homes(self) -> None:
        for home in filter(None, self._homes):
            home.check(current())

    def _dispose(self, scope: str, thread: str, agent_dir: str | None, timeout: float) -> int:
        self._check_homes()
        with self._use() as handle:
            return _native.router_dispose(handle, scope, thread, agent_dir, within(timeout))


class _Scope:
    def __init__(self, router: Router, key: Key) -> None:
        self._router = router
        self._key = key

    def __enter__(self) -> Key:
        return self._key

    def __exit__(self, *exception: object) -> None:
        self._router.dispose_scope(self._key.scope, self._key.thread)

    async def __aenter__(self) -> Key:
        return self._key

    async def __aexit__(self, *exception: object) -> None:
        with shielded_from_anyio():
            await asyncio.shield(self._router.adispose_scope(self._key.scope, self._key.thread))

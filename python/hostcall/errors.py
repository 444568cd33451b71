"""One exception for each status of the library."""

import builtins


class Error(Exception):
    """The base of the exceptions by status. `code` is as in the command's JSON."""

    code = "unknown"


class NoMemoryError(Error):
    """Memory ran out."""

    code = "no_memory"


class InvalidError(Error, ValueError):
    """A bad argument, setting or file, or an object that is closed."""

    code = "invalid"


class NotFoundError(Error):
    """No such file, program or tool."""

    code = "not_found"


class ExistsError(Error):
    """The name or key is taken."""

    code = "exists"


class HostSystemError(Error):
    """The host's system refused a call."""

    code = "system"


class TimeoutError(Error, builtins.TimeoutError):
    """The caller's own deadline passed."""

    code = "timeout"


class CancelledError(Error):
    """The work was called off, as when the interpreter exits."""

    code = "cancelled"


class LimitError(Error):
    """Past a limit of size, nesting or number."""

    code = "limit"


class UnsupportedError(Error):
    """This sandbox or guest cannot do it."""

    code = "unsupported"


class SealedError(Error):
    """The registry can no longer change."""

    code = "sealed"


class UndeclaredError(Error):
    """A tool lacks a declaration that is required."""

    code = "undeclared"


class BackendError(Error):
    """The provider failed; trying again may help."""

    code = "backend"


class BackendTimeoutError(Error):
    """A time limit of the provider's own was reached."""

    code = "backend_timeout"


class SandboxGoneError(Error):
    """The sandbox has ended, so trying again cannot help."""

    code = "sandbox_gone"


class GuestError(Error):
    """What the guest did, or lacks, is in the way."""

    code = "guest"


class NotReclaimedError(Error):
    """Files are left in the sandbox."""

    code = "not_reclaimed"


class IsolationError(Error):
    """The sandbox is below the floor."""

    code = "isolation"


class EgressError(Error):
    """The backend cannot enforce that egress mode."""

    code = "egress"


class CapabilityError(Error):
    """The backend lacks a capability."""

    code = "capability"


class OsFamilyError(Error):
    """The backend has no guest of that family."""

    code = "os_family"


class CapabilityDeniedError(Error):
    """The host's policy bars the capability."""

    code = "capability_denied"


class IdentityDeniedError(Error):
    """The host's policy bars the identity."""

    code = "identity_denied"


class QueuedTimeoutError(Error):
    """The deadline passed before the program started."""

    code = "queued_timeout"


class NotConfinedError(Error):
    """A guest path leaves its directory."""

    code = "not_confined"


class LinkError(Error):
    """A guest path is, or passes through, a link."""

    code = "link"


class OutputMissingError(Error):
    """A required output is absent."""

    code = "output_missing"


class SizeUnknownError(Error):
    """The backend cannot tell an output's size."""

    code = "size_unknown"


class NameCollisionError(Error):
    """Two outputs would land as one file."""

    code = "name_collision"


class LandingNotConfinedError(Error):
    """A link on the host is in the way of an output."""

    code = "landing_not_confined"

"""Programs in any sandbox call functions on the host.

`run` runs a program in a sandbox and lets it call the Python functions that you give as tools. A
`Session` runs one program after another in an interpreter that lasts.

Every check and limit is the C library's, so a run behaves as it does under the `hostcall` command.
This package adds what only Python can: schemas from type hints, asyncio, and exceptions.
"""

import atexit as _atexit

from . import _hooks, _native, _operations, errors
from ._backend import Backend, FileInfo
from ._callbacks import cancelled
from ._observer import Observer
from ._plan import Limits, Output
from ._registry import Aggregate, Call, Registry
from ._result import Artifact, Calls, EgressDecision, Image, Result, Stop
from ._router import Key, Provider, Router, Spec
from ._run import aprompt, arun, prompt, read_journal, run
from ._sandbox import ExecResult, Probe, Report, Sandbox, Suite, aopen_sandbox, open_sandbox
from ._session import Session, aopen_session
from ._terms import Capability, Channel, Egress, FileType, Isolation, Language, Refusal, Stream
from ._tools import ToolError, tool
from .errors import Error

__all__ = [
    "Aggregate",
    "Artifact",
    "Backend",
    "Call",
    "Calls",
    "Capability",
    "Channel",
    "Egress",
    "EgressDecision",
    "Error",
    "ExecResult",
    "FileInfo",
    "FileType",
    "Image",
    "Isolation",
    "Key",
    "Language",
    "Limits",
    "Observer",
    "Output",
    "Probe",
    "Provider",
    "Refusal",
    "Registry",
    "Report",
    "Result",
    "Router",
    "Sandbox",
    "Session",
    "Spec",
    "Stop",
    "Stream",
    "Suite",
    "ToolError",
    "aopen_sandbox",
    "aopen_session",
    "aprompt",
    "arun",
    "cancelled",
    "errors",
    "open_sandbox",
    "prompt",
    "read_journal",
    "run",
    "tool",
]
__version__ = _native.VERSION

_native.start(_hooks)
_atexit.register(_operations.end_all)

"""What the extension calls."""

import logging

from ._callbacks import Bound, log
from ._values import key_of as key_of
from ._values import simplify as simplify
from .errors import Error

_ERRORS = {kind.code: kind for kind in Error.__subclasses__()}
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING)


def error_of(code: str, message: bytes) -> Error:
    return _ERRORS.get(code, Error)(message.decode(errors="replace"))


def explain(error: BaseException) -> tuple[str, bytes]:
    if isinstance(error, Error):
        code, message = error.code, str(error)
    else:
        log.debug("a callback raised an exception", exc_info=error)
        code, message = "backend", f"{type(error).__name__}: {error}"
    return code, message.replace("\0", "\\0").encode(errors="backslashreplace")


def dispatch(
    target: object, method: str, seconds: float, cancel_fd: int, arguments: tuple[object, ...]
) -> object:
    bound = Bound(seconds, cancel_fd)
    try:
        return getattr(target, method)(bound, *arguments)
    finally:
        bound.ended = True


def write_log(level: int, message: bytes) -> None:
    log.log(_LEVELS[min(level, len(_LEVELS) - 1)], "%s", message.decode(errors="replace"))

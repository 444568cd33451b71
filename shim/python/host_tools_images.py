"""Sends the host the figures and images that a program shows, or ends with."""

from __future__ import annotations

import io
import os
import sys

from host_tools_calls import HostToolError, call_and_wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

_PNG_MODES = "1", "L", "LA", "I", "I;16", "P", "RGB", "RGBA"
# A longer list is data, and is not searched for figures.
_MAX_ITEMS = 1000

_last_shown: Any = None


def _send(data: bytes) -> None:
    try:
        call_and_wait("image", {"data": data}, control=True)
    except HostToolError as refusal:
        print(f"an image was not shown: {refusal}", file=sys.stderr)


def _show_figure(figure: Any, *_: Any, **__: Any) -> None:
    """Sends the figure to the host as an image, and closes it."""
    global _last_shown
    png = io.BytesIO()
    try:
        figure.savefig(png, format="png", dpi="figure", bbox_inches="tight")
    finally:
        # Also if it cannot be drawn, or it would fail every later show of a session.
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(figure)
    _last_shown = figure
    _send(png.getvalue())


def _show_picture(picture: Any, *_: Any, **__: Any) -> None:
    """Sends the image to the host."""
    data = io.BytesIO()
    if picture.format == "JPEG" and picture.mode in ("L", "RGB"):
        picture.save(data, "JPEG", quality=90, exif=picture.info.get("exif", b""))
    else:
        (picture if picture.mode in _PNG_MODES else picture.convert("RGBA")).save(data, "PNG")
    _send(data.getvalue())


def _adapt_pyplot(pyplot: Any) -> None:
    from functools import wraps

    plain_savefig = pyplot.savefig

    @wraps(pyplot.show)
    def show(*_: Any, **__: Any) -> None:
        for number in pyplot.get_fignums():
            _show_figure(pyplot.figure(number))

    @wraps(plain_savefig)
    def savefig(*positional: Any, **named: Any) -> Any:
        # After show has closed the figure, matplotlib would save a blank one.
        is_closed = _last_shown is not None and not pyplot.get_fignums()
        return (_last_shown.savefig if is_closed else plain_savefig)(*positional, **named)

    pyplot.show, pyplot.savefig = show, savefig


def prepare(module: Any) -> None:
    """Matplotlib warns at each import unless it has somewhere to write."""
    if module.__name__ == "matplotlib" and not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ.setdefault("MPLCONFIGDIR", os.path.dirname(__file__) + "/.matplotlib")


def adapt(module: Any) -> None:
    if module.__name__ == "matplotlib.pyplot":
        _adapt_pyplot(module)
    elif module.__name__ == "matplotlib.figure":
        module.Figure.show = _show_figure
    elif module.__name__ == "PIL.Image":
        module.Image.show = _show_picture


def _is(value: Any, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def _show_by_repr(value: Any) -> None:
    """IPython's protocol: the data may be missing, in base64, or paired with metadata."""
    for method in "_repr_png_", "_repr_jpeg_":
        data = getattr(value, method)() if hasattr(type(value), method) else None
        data = data[0] if isinstance(data, tuple) else data
        if data:
            from binascii import a2b_base64

            _send(a2b_base64(data) if isinstance(data, str) else bytes(data))
            return


def _shown_by(value: Any) -> tuple[Any, Callable[[Any], None]] | None:
    if _is(value, "matplotlib.artist", "Artist") or _is(value, "seaborn.axisgrid", "Grid"):
        # Twice, to get from a subfigure to the whole.
        figure = getattr(getattr(value, "figure", None), "figure", None)
        return (figure, _show_figure) if figure else None
    if _is(value, "PIL.Image", "Image"):
        return value, _show_picture
    if hasattr(type(value), "_repr_png_") or hasattr(type(value), "_repr_jpeg_"):
        return value, _show_by_repr
    return None


def _items(value: Any) -> list[Any]:
    """plt.subplots, plt.plot and DataFrame.hist give several parts of one figure."""
    if _is(value, "numpy", "ndarray") and value.dtype == object and value.size <= _MAX_ITEMS:
        return list(value.flat)
    return list(value) if isinstance(value, (list, tuple)) and len(value) <= _MAX_ITEMS else [value]


def show_value(value: Any) -> None:
    try:
        found = {id(pair[0]): pair for pair in map(_shown_by, _items(value)) if pair}
        for image, show in found.values():
            show(image)
    except Exception as error:  # the program has succeeded all the same
        print(f"an image was not shown: {type(error).__name__}: {error}", file=sys.stderr)

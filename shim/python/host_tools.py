"""Call the host's tools: host_tools.NAME(...), call(name, ...), or await host_tools.aio.NAME(...).

A refusal raises HostToolError. Safe under threads, fork, subprocesses and asyncio.
"""

# Every run compiles what it imports of the shim, so each part is imported when first needed.
# Only special names are used here, so that none hides a tool.
__tools__ = r"{}"


def __dir__() -> "list[str]":
    import sys

    home = __file__.rpartition("/")[0]
    if home not in sys.path:
        sys.path.append(home)
    from host_tools_names import furnish

    return furnish(globals())


def __getattr__(name: str):  # type: ignore[no-untyped-def]  # Any would need an import
    __dir__()
    try:
        return globals()[name] if name in globals() else __getattr__(name)
    except AttributeError as error:
        error.__traceback__ = None
        raise

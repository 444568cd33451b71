"""The flags, the result's keys and the Python names of release 1.0 are all still offered."""

import inspect
import re

import hostcall
from harness import ROOT

RELEASED = ROOT / "tests/compat/1.0/interface.txt"


def command_interface(host):
    def help_of(*command):
        return host.invoke(*command, "--help").stdout.decode()

    for command in re.findall(r"^  ([a-z]+) ", help_of(), re.M):
        for flag in re.findall(r"^  (--[a-z-]+)", help_of(command), re.M):
            yield f"hostcall {command} {flag}"
    result = host.run("")
    for key in result.keys() - {"exit_status", "log"}:
        yield f"result {key}"
        if isinstance(result[key], dict):
            yield from (f"result {key}.{member}" for member in result[key])


def python_interface(name, thing):
    """A line for the name, and one for each way to pass each argument."""
    yield name
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        yield from (f"{name} is {base.__name__}" for base in thing.__mro__[1:-2])
    own = getattr(thing, "__module__", None) or getattr(thing, "__name__", "")
    if not own.startswith("hostcall"):
        return
    if inspect.isclass(thing) or inspect.ismodule(thing):
        members = {**vars(thing), **dict.fromkeys(getattr(thing, "__dataclass_fields__", ()))}
        if inspect.isclass(thing):
            for base in thing.__mro__[1:]:
                members = {**vars(base), **members} if "hostcall" in base.__module__ else members
        for key, member in members.items():
            if not key.startswith("_") and not inspect.ismodule(member):
                yield from python_interface(f"{name}.{key}", member)
    function = vars(thing).get("__init__") if inspect.isclass(thing) else thing
    if inspect.isfunction(function) and function.__module__.startswith("hostcall"):
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            if each.name != "self":
                where = "" if each.kind is each.KEYWORD_ONLY else f"{place}:"
                yield f"{name}({where}{each.name}{'' if each.default is each.empty else '='})"


def interface(host):
    names = (python_interface(name, getattr(hostcall, name)) for name in hostcall.__all__)
    return {*command_interface(host), *(line for lines in names for line in lines)}


def test_nothing_that_was_released_is_gone(host):
    released = set(RELEASED.read_text().splitlines())
    assert {"hostcall run --tools", "run(0:code)", "run(tools=)"} <= released
    assert released - interface(host) == set()

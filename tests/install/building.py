"""Builds and runs things as a user would, away from the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import PATIENCE, ROOT

EXAMPLE_HOST = ROOT / "examples/host.c"
# The second number is 1 in a sandbox that has no network but its own loopback.
GUEST = """\
import host_tools, socket
print(host_tools.length(text="hello"), len(socket.if_nameindex()))
"""
GUEST_OUTPUT = "5 1\n"


def run(*argv, cwd=None, **variables):
    """The stdout and stderr of a command that must succeed."""
    env = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(argv, cwd=cwd, env=env, text=True, timeout=4 * PATIENCE, **pipes)
    assert done.returncode == 0, done.stdout
    return done.stdout


def build(source, *flags, **variables):
    """Configures and builds in source/build, which it returns. Nothing may warn."""
    folder = source / "build"
    output = run("cmake", "-S", source, "-B", folder, *flags, **variables)
    output += run("cmake", "--build", folder, "-j", os.environ.get("HOSTCALL_TEST_JOBS", "2"))
    assert "warning:" not in output and "CMake Warning" not in output, output
    return folder


def build_consumer(folder, commands, *flags):
    """Builds the example host as `shared` and `static`, in a project that has the `commands`."""
    shutil.copy(EXAMPLE_HOST, folder)
    (folder / "CMakeLists.txt").write_text(f"""\
cmake_minimum_required(VERSION 3.20)
project(consumer C)
enable_testing()
{commands}
add_executable(shared host.c)
target_link_libraries(shared PRIVATE hostcall::hostcall)
add_executable(static host.c)
target_link_libraries(static PRIVATE hostcall::hostcall_static)
""")
    return build(folder, *flags)


def assert_host_works(host, *, shared, **variables):
    assert run(host, GUEST, **variables) == GUEST_OUTPUT
    assert ("[libhostcall.so.1]" in run("readelf", "-d", host)) == shared


def assert_command_works(command, folder):
    (folder / "length.py").write_text("import json; print(len(json.loads(input())['text']))")
    tools = '{"tools": {"length": {"command": ["python3", "length.py"]}}}'
    (folder / "tools.json").write_text(tools)
    (folder / "guest.py").write_text(GUEST)
    assert run(command, "run", "guest.py", "--tools", "tools.json", cwd=folder) == GUEST_OUTPUT


def given_folder(variable):
    assert variable in os.environ, f"{variable} is not set: run scripts/test --install"
    return Path(os.environ[variable])

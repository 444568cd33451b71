"""Lets a child that multiprocessing spawns load the program as its parent did.

The child would run the program's file under plain Python, so it is told to run this one.
"""

from __future__ import annotations

import os
import sys

import host_tools_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROGRAM, _DIRECTORY = "HOSTCALL_SPAWN_PROGRAM", "HOSTCALL_SPAWN_DIRECTORY"


def adapt(spawn: Any) -> None:
    plain_data = spawn.get_preparation_data

    def get_preparation_data(name: str) -> Any:
        data = plain_data(name)
        if "init_main_from_name" not in data:
            os.environ[_PROGRAM] = data.get("init_main_from_path", "")
            os.environ[_DIRECTORY] = host_tools_run.work_directory
            data["init_main_from_path"] = __file__
        return data

    spawn.get_preparation_data = get_preparation_data


def load_program(namespace: dict[str, Any]) -> None:
    host_tools_run.work_directory = os.environ[_DIRECTORY]
    host_tools_run.add_finders()
    for name in [name for name in namespace if not name.startswith("__")]:
        del namespace[name]
    path = os.environ[_PROGRAM]
    if not path:  # a session has no file
        del namespace["__file__"]
        return
    namespace["__file__"] = sys.argv[0] = path
    with open(path, "rb") as file:
        source = file.read()
    host_tools_run.evaluate(source, os.path.basename(path), namespace)


if __name__ == "__mp_main__":
    __import__("host_tools_spawn").load_program(globals())

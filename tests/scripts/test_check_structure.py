"""scripts/check-structure, on small projects that use the real hc_layer."""

import subprocess

from harness import ROOT

PROJECT = f"""\
cmake_minimum_required(VERSION 3.20)
project(small C)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_library(hc_internal INTERFACE)
include_directories(. include)
include("{ROOT}/cmake/layers.cmake")
add_library(cli OBJECT cli/main.c)
"""
LAYERS = "hc_layer(base)\nhc_layer(schema base)\n"
FILES = {
    "include/hostcall/api.h": "",
    "base/low.h": "#include <hostcall/api.h>\n",
    "base/low.c": '#include "base/low.h"\n',
    "schema/high.h": '#include "base/low.h"\n',
    "schema/high.c": '#include "high.h"\n',
    "cli/main.c": "#include <hostcall/api.h>\n#include <stdio.h>\n",
}


def check(build):
    argv = [ROOT / "scripts/check-structure", build]
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def check_project(folder, files, layers=LAYERS):
    for name, text in {**FILES, **files, "CMakeLists.txt": PROJECT + layers}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    subprocess.run(["cmake", "-GNinja", "-S", folder, "-B", folder / "build"], check=True)
    subprocess.run(["ninja", "-C", folder / "build"], check=True)
    return check(folder / "build")


def circle(folder, size):
    names = [f"{folder}_{number}" for number in range(size)]
    return {
        f"{folder}/{name}.c": f"void {called}(void);\nvoid {name}(void) {{ {called}(); }}\n"
        for name, called in zip(names, names[1:] + names[:1], strict=True)
    }


def test_a_circle_of_three_files_and_recursion_in_schemas_pass(tmp_path):
    status, output = check_project(tmp_path, circle("base", 3) | circle("schema", 5))
    assert (status, output) == (0, "check-structure: 11 files keep to their layers\n")


def test_a_circle_of_four_files_is_shown(tmp_path):
    status, output = check_project(tmp_path, circle("base", 4))
    assert status == 1
    assert output.startswith("4 files call each other in a circle:\n")
    assert "  base/base_3.c -> base/base_0.c\n" in output


def test_each_way_to_include_a_forbidden_header_is_named(tmp_path):
    files = {
        "base/up.h": '#include "schema/high.h"\n#include "../schema/high.h"\n',
        "cli/main.c": "# include <base/low.h>\n",
        "include/hostcall/leak.h": '#include "base/low.h"\n',
    }
    status, output = check_project(tmp_path, files)
    assert status == 1
    assert output.splitlines() == [
        "base/up.h:1: base/ may not include schema/high.h",
        "base/up.h:2: base/ may not include ../schema/high.h",
        "cli/main.c:1: cli/ may not include base/low.h",
        "include/hostcall/leak.h:1: include/ may not include base/low.h",
    ]


def test_two_layers_cannot_allow_each_other(tmp_path):
    status, output = check_project(tmp_path, {}, "hc_layer(base schema)\nhc_layer(schema base)\n")
    assert status == 1
    assert "base may use only layers before it, not schema" in output


def test_a_folder_without_a_build_does_not_pass(tmp_path):
    status, output = check(tmp_path)
    assert status == 1
    assert "build everything" in output

"""hostcall inside another CMake project, through FetchContent."""

import json
import re

import pytest
from building import assert_host_works, build_consumer, run


@pytest.mark.full
def test_fetch_content_links_either_library_and_leaves_the_parent_alone(repository, tmp_path):
    fetching = f"""\
include(FetchContent)
FetchContent_Declare(hostcall GIT_REPOSITORY "{repository.as_uri()}" GIT_TAG main)
FetchContent_MakeAvailable(hostcall)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)"""
    built = build_consumer(tmp_path, fetching)
    assert_host_works(built / "shared", shared=True)
    assert_host_works(built / "static", shared=False)

    commands = json.loads((built / "compile_commands.json").read_text())
    flags = [word for entry in commands for word in entry["command"].split() if word[0] == "-"]
    assert flags == [f"-I{built}/_deps/hostcall-src/include", "-o", "-c"] * 2
    cache = run("cmake", "-N", "-LA", built)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert not re.search("^(HOSTCALL|CPACK)_", cache, re.MULTILINE)
    assert "Total Tests: 0" in run("ctest", "-N", cwd=built)
    run("cmake", "--install", built, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()

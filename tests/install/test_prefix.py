"""What cmake --install gives, used from a prefix that was moved to a path with a space."""

import json
import re
import shlex

import pytest
from building import EXAMPLE_HOST, assert_command_works, assert_host_works, build_consumer, run


def pkg_config(libdir, *flags):
    return shlex.split(
        run("pkg-config", *flags, "hostcall", PKG_CONFIG_LIBDIR=libdir / "pkgconfig")
    )


def ndebug_flags(folder):
    """The flag that decides on asserts, which is the last, of each compiler command."""
    commands = json.loads((folder / "compile_commands.json").read_text())
    return {re.findall("-[DU]NDEBUG", entry["command"])[-1] for entry in commands}


def names_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_a_build_without_a_type_is_optimised_and_has_no_asserts(products):
    commands = json.loads((products / "compile_commands.json").read_text())
    assert commands and all(" -O2 " in entry["command"] for entry in commands)
    assert ndebug_flags(products) == {"-DNDEBUG"}


@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_a_build_with_sanitizers_has_asserts(source, sanitizers):
    run("cmake", "-S", source, "-B", source / "build", f"-DHOSTCALL_SANITIZE={sanitizers}")
    assert ndebug_flags(source / "build") == {"-UNDEBUG"}


def test_the_build_script_makes_all_that_is_installed(prefix, source, tmp_path):
    run(source / "scripts/build", CC="gcc")  # as for `prefix`, so that ccache has the objects
    run("cmake", "--install", source / "build", "--prefix", tmp_path / "prefix")
    assert names_below(tmp_path / "prefix") == names_below(prefix)
    assert "share/man/man1/hostcall.1" in names_below(prefix)


def test_the_command_serves_a_call(prefix, tmp_path):
    assert_command_works(prefix / "bin/hostcall", tmp_path)


def test_pkg_config_links_the_shared_library(prefix, libdir, tmp_path):
    run("cc", EXAMPLE_HOST, *pkg_config(libdir, "--cflags", "--libs"), cwd=tmp_path)
    assert_host_works(tmp_path / "a.out", shared=True, LD_LIBRARY_PATH=libdir)
    version = run(prefix / "bin/hostcall", "--version").split()[1:]
    assert pkg_config(libdir, "--modversion") == version


def test_pkg_config_links_all_of_the_static_library(libdir, tmp_path):
    archive = ["-Wl,--as-needed,--whole-archive", "-l:libhostcall.a", "-Wl,--no-whole-archive"]
    flags = pkg_config(libdir, "--static", "--cflags", "--libs")
    run("cc", EXAMPLE_HOST, *archive, *flags, cwd=tmp_path)
    assert_host_works(tmp_path / "a.out", shared=False)


def test_find_package_links_either_library(prefix, tmp_path):
    finding = "find_package(hostcall 1.0 REQUIRED)"
    built = build_consumer(tmp_path, finding, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert_host_works(built / "shared", shared=True)
    assert_host_works(built / "static", shared=False)


@pytest.mark.parametrize("version", ["0.9", "2.0"])
def test_find_package_refuses_another_major_version(prefix, tmp_path, version):
    finding = f"find_package(hostcall {version} REQUIRED)"
    with pytest.raises(AssertionError, match="considered but not accepted"):
        build_consumer(tmp_path, finding, f"-DCMAKE_PREFIX_PATH={prefix}")

"""The installed libraries show the names of the headers and no others."""

import re
from xml.etree import ElementTree

import abi
import pytest
from building import run


def symbols(library, *flags):
    """Those that it defines, without the nodes of the version script."""
    listed = run("nm", "--defined-only", "--extern-only", *flags, library)
    return set(re.findall(r"^[0-9a-f]+ [^A] (\S+)$", listed, re.MULTILINE))


def test_the_shared_library_exports_what_the_headers_declare(libdir):
    exported = symbols(libdir / "libhostcall.so", "--dynamic")
    assert {symbol.partition("@")[0] for symbol in exported} == set(abi.functions())
    assert all(re.fullmatch(r"hc_\w+@@HOSTCALL_1\.\d+", symbol) for symbol in exported)


def test_the_shared_library_has_each_recorded_function_in_its_version(libdir):
    recorded = ElementTree.parse(abi.RECORD).iter("elf-symbol")
    names = {f"{symbol.get('name')}@@{symbol.get('version')}" for symbol in recorded}
    missing = names - symbols(libdir / "libhostcall.so.1", "--dynamic")
    assert missing == {"hc_all_constants@@HOSTCALL_1.0"}


def test_the_static_library_keeps_to_its_prefix(libdir):
    defined = symbols(libdir / "libhostcall.a")
    assert defined >= set(abi.functions())
    assert [symbol for symbol in defined if not symbol.startswith("hc_")] == []


def test_each_function_has_a_comment_directly_above_it():
    text = "".join(header.read_text() for header in abi.headers())
    documented = re.findall(
        r"^(?:/\*(?! --).*| \*.*| )\*/\nHC_API [^(]*?(\w+)\(", text, re.MULTILINE
    )
    assert set(documented) == set(abi.functions())


@pytest.mark.parametrize(
    "compiler",
    ["gcc -xc -std=c11", "clang -xc -std=c11", "g++ -xc++ -std=c++11", "clang++ -xc++ -std=c++20"],
)
def test_each_header_compiles_alone(prefix, tmp_path, compiler):
    for header in abi.headers():
        (tmp_path / header.name).write_text(f"#include <hostcall/{header.name}>\n" * 2)
    strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    assert run(*compiler.split(), *strict, f"-I{prefix}/include", *tmp_path.iterdir()) == ""


def test_every_function_links_from_cxx(prefix, libdir, tmp_path):
    lines = [f"#include <hostcall/{header.name}>" for header in abi.headers()]
    lines += [f"auto *use_{name} = {name};" for name in abi.functions()]
    (tmp_path / "all.cc").write_text("\n".join([*lines, "int main() {}"]))
    flags = [f"-I{prefix}/include", f"-L{libdir}", "-lhostcall"]
    assert run("g++", "all.cc", *flags, cwd=tmp_path) == ""

"""Records the ABI of the public headers, and compares headers with the record.

abidw reads a library of empty functions made from the headers alone. In the real one it would also
see the insides of opaque types. test_exports.py holds the real one to the same headers.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
RECORD = ROOT / "tests/compat/libhostcall.abi"

# The caller states the size of the first two, and the library allocates the others.
GROWABLE = ["hc_sandbox_ops", "hc_backend_ops", "hc_exec", "hc_stream"]


def headers(include=INCLUDE):
    return sorted(include.glob("hostcall/*.h"))


def code(include):
    text = "".join(header.read_text() for header in headers(include))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def functions(include=INCLUDE):
    """The prototype of each HC_API function, by its name."""
    found = re.findall(r"^HC_API ([^;]*?)\s*(?:__attribute__[^;]*)?;", code(include), re.MULTILINE)
    return {re.search(r"(\w+)\(", prototype)[1]: prototype for prototype in found}


def outline(include):
    """C source with every function, and one more that brings in the value of every constant."""
    enumerations = "".join(re.findall(r"\benum\b[\w\s]*\{.*?\}", code(include), re.DOTALL))
    constants = sorted(set(re.findall(r"\bHC_\w+", enumerations)))
    lines = [f"#include <hostcall/{header.name}>" for header in headers(include)]
    lines += [f"{prototype} {{}}" for _, prototype in sorted(functions(include).items())]
    lines += ["enum constants {", *(f"VALUE_OF_{name} = {name}," for name in constants), "};"]
    return "\n".join([*lines, "void hc_all_constants(enum constants constant) {}\n"])


def describe(include):
    """What abidw says of the headers under `include`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hostcall.c").write_text(outline(include))
        build = ["gcc", "-std=c11", "-g", "-w", "-shared", "-fPIC", f"-I{include}", "hostcall.c"]
        script = ["-Xlinker", f"--version-script={ROOT}/cmake/hostcall.map"]
        subprocess.run([*build, *script, "-o", "outline.so"], cwd=folder, check=True)
        omitted = "corpus-path comp-dir-path show-locs architecture elf-needed parameter-names"
        flags = [f"--no-{what}" for what in omitted.split()]
        abidw = ["abidw", *flags, "--type-id-style", "hash", "outline.so"]
        return subprocess.check_output(abidw, cwd=folder, text=True)


def drop_appended_members(current, recorded):
    """abidiff's own suppression for these would hide any other change to the same struct."""
    for name in GROWABLE:
        query = f".//class-decl[@name='{name}']"
        new, old = current.find(query), recorded.find(query)
        if new is not None and len(new) > len(old):
            del new[len(old) :]
            new.set("size-in-bits", old.get("size-in-bits"))


def changed_constants(current, recorded):
    """abidiff overlooks a new value that another member of the enumeration already has."""
    query = ".//enum-decl[@name='constants']/enumerator"
    new = {each.get("name"): each.get("value") for each in current.findall(query)}
    return "".join(
        f"{each.get('name')} is no longer {each.get('value')}\n"
        for each in recorded.findall(query)
        if new.get(each.get("name")) != each.get("value")
    )


def breaks(include=INCLUDE):
    """A report of what would break a program built against the record; empty if nothing."""
    current, recorded = ElementTree.fromstring(describe(include)), ElementTree.parse(RECORD)
    drop_appended_members(current, recorded)
    with tempfile.NamedTemporaryFile("w", suffix=".abi") as file:
        # libabigail knows its format only by single quotes.
        file.write(ElementTree.tostring(current, encoding="unicode").replace('"', "'"))
        file.flush()
        abidiff = ["abidiff", "--no-default-suppression", "--no-added-syms", RECORD, file.name]
        done = subprocess.run(abidiff, capture_output=True, text=True)
    report = changed_constants(current, recorded)
    if done.returncode != 0:
        report += f"{done.stdout}{done.stderr}abidiff exited with {done.returncode}"
    return report


if __name__ == "__main__":
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text(describe(INCLUDE))
    else:
        sys.exit(breaks() or 0)

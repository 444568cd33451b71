"""Runs scenarios of the official MCP conformance suite. Start it with scripts/mcp-conformance."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path

from server import serving

HERE = Path(__file__).resolve().parent
SUITE = HERE / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
SIDES = ("client", "server")
# A scenario runs once in each era that it belongs to, as the two differ on the wire.
ERAS = ("2025-11-25", "2026-07-28")
PATIENCE_MS = 120_000


def suite(node, *arguments):
    command = [node, "--import", HERE / "loopback.mjs", SUITE, *arguments]
    return subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def list_scenarios(node, side):
    """Each scenario's revisions. None leaves the choice to the suite."""
    listing = suite(node, "list", f"--{side}").stdout
    found = re.findall(r"^  - (\S+) \[(.*)\]$", listing, re.MULTILINE)
    if not found:
        sys.exit(f"the suite lists no {side} scenarios:\n{listing[-2000:]}")
    return {name: [era for era in ERAS if era in tags] or [None] for name, tags in found}


def listed(side):
    return re.sub("#.*", "", (HERE / f"{side}_not_implemented.txt").read_text()).split()


def not_implemented(side, scenarios):
    names = set()
    for pattern in (entry for entry in listed(side) if ":" not in entry):
        matches = {name for name in scenarios if fnmatchcase(name, pattern)}
        if not matches:
            sys.exit(f"{side}_not_implemented.txt: no scenario matches {pattern}")
        names |= matches
    return names


def run_scenario(node, side, name, revision, verbose):
    """Returns whether it passed, and how many of its checks had each status."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        arguments = [side, "--scenario", name, "--output-dir", folder]
        if revision:
            arguments += ["--spec-version", revision]
        if side == "client":
            driver = shlex.join([sys.executable, str(HERE / "client.py")])
            arguments += ["--command", driver, "--timeout", str(PATIENCE_MS)]
        else:
            arguments += ["--url", stack.enter_context(serving(name, folder))]
        done = suite(node, *arguments)
        checks = [c for file in folder.rglob("checks.json") for c in json.loads(file.read_text())]
        output = "".join(file.read_text() for file in folder.rglob("std*.txt"))
    excused = [
        c for c in checks if c["status"] == "FAILURE" and f"{name}:{c['id']}" in listed(side)
    ]
    for check in excused:
        check["status"] = "SKIPPED"
    counts = Counter(check["status"] for check in checks)
    faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
    passed = (done.returncode == 0 or bool(excused)) and counts["SUCCESS"] > 0 and not faults
    print(
        f"{'ok  ' if passed else 'FAIL'} {side} {name} {revision or ''}:",
        f"{counts['SUCCESS']} of {counts['SUCCESS'] + len(faults)} checks",
        flush=True,
    )
    for fault in faults:
        print(f"       {fault['id']}: {fault.get('errorMessage') or fault['description']}")
    if verbose or not (passed or faults):
        print(done.stdout, output, sep="\n")
    return passed, counts


def run_side(node, side, patterns, verbose):
    """Returns each scenario's verdict."""
    scenarios = list_scenarios(node, side)
    left_out = not_implemented(side, scenarios)
    if patterns:
        chosen = [name for name in scenarios if any(fnmatchcase(name, p) for p in patterns)]
    else:
        chosen = [name for name in scenarios if name not in left_out]
    verdicts, checks = {}, Counter()
    for name in chosen:
        for revision in scenarios[name]:
            passed, counts = run_scenario(node, side, name, revision, verbose)
            verdicts[name] = verdicts.get(name, True) and passed
            checks += counts
    if chosen or not patterns:
        print(
            f"{side}: {sum(verdicts.values())} of {len(chosen)} scenarios passed;",
            f"checks: {checks['SUCCESS']} passed, {checks['FAILURE'] + checks['WARNING']} failed,",
            f"{checks['SKIPPED']} skipped; {len(left_out)} of the suite's {len(scenarios)}",
            "scenarios are listed as not implemented",
        )
    return list(verdicts.values())


def main():
    parser = argparse.ArgumentParser(prog="scripts/mcp-conformance")
    parser.add_argument("--verbose", action="store_true", help="show all that the suite prints")
    parser.add_argument("words", nargs="*", metavar="client | server | PATTERN")
    node = sys.argv[1]
    options = parser.parse_intermixed_args(sys.argv[2:])
    sides = [side for side in SIDES if side in options.words] or SIDES
    patterns = [word for word in options.words if word not in SIDES]
    verdicts = [v for side in sides for v in run_side(node, side, patterns, options.verbose)]
    if not verdicts:
        sys.exit("no scenario was chosen")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

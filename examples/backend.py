"""A whole backend, and its proof: backend.py WORK_ROOT

The provider here is this machine's sh, which isolates nothing. A real backend calls its provider's
SDK in `exec`, which may be async. The library derives the rest, and the exchange channel."""

import subprocess
import sys

import hostcall


class Shell:
    def exec(self, script: str, timeout: float) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            ["sh", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )


def double(number: int) -> int:
    return 2 * number


with hostcall.open_sandbox(Shell(), work_root=sys.argv[1]) as sandbox:
    program = "import host_tools; print(host_tools.double(number=21))"
    result = hostcall.run(program, tools=[double], sandbox=sandbox).check()
    print(result.channel, result.stdout, end="")
    report = sandbox.check("files-in")
    print(report.suite, "conforms" if report.conforms else report.probes)

"""The program whose runs the journals in this folder record."""

import contextlib
import sys

import host_tools

host_tools.echo(text="é\n😀", data=b"\x00\xff", numbers=[1, -2.5, None, True])
for name in ("fail", "absent"):
    with contextlib.suppress(host_tools.HostToolError):
        host_tools.call(name, order=7)
sys.exit(3)

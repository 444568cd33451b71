"""The baseline: a Python client and server that trade JSON lines on a Unix socket, unsandboxed."""

import contextlib
import json
import os
import socket

TOOLS = {"echo": lambda arguments: arguments}


def serve(connection):
    for line in connection.makefile("rb"):
        request = json.loads(line)
        value = TOOLS[request["name"]](request["arguments"])
        connection.sendall(json.dumps({"value": value}).encode() + b"\n")


@contextlib.contextmanager
def client():
    """Forks the server, and yields the function that calls it."""
    near, far = socket.socketpair(socket.AF_UNIX)
    server = os.fork()
    if server == 0:
        try:
            near.close()
            serve(far)
        finally:
            os._exit(0)
    far.close()

    with near, near.makefile("rb") as responses:

        def call(name, /, **arguments):
            near.sendall(json.dumps({"name": name, "arguments": arguments}).encode() + b"\n")
            return json.loads(responses.readline())["value"]

        yield call
    os.waitpid(server, 0)

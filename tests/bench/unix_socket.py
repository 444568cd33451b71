"""The baseline: a Python client and server that trade JSON lines on a Unix socket, unsandboxed."""

import base64
import contextlib
import json
import os
import socket

READ_SIZE = 1 << 18
KEPT = {}
TOOLS = {
    "echo": lambda arguments: arguments,
    "pause": lambda _: None,
    "keep": KEPT.update,
    "fetch": lambda _: KEPT,
}


def codec(with_bytes):
    """Bytes go as base64. The hook for them would slow other payloads, so it is optional."""
    encoder = json.JSONEncoder(
        separators=(",", ":"), default=lambda data: {"base64": base64.b64encode(data).decode()}
    )

    def revive(members):
        return base64.b64decode(members["base64"]) if "base64" in members else members

    decoder = json.JSONDecoder(object_hook=revive if with_bytes else None)
    return (
        lambda value: encoder.encode(value).encode() + b"\n",
        lambda line: decoder.decode(line.decode()),
    )


def serve(connection, encode, decode):
    for line in connection.makefile("rb", READ_SIZE):
        request = decode(line)
        connection.sendall(encode({"value": TOOLS[request["name"]](request["arguments"])}))


@contextlib.contextmanager
def client(with_bytes=False):
    """Forks the server, and yields the function that calls it."""
    encode, decode = codec(with_bytes)
    near, far = socket.socketpair(socket.AF_UNIX)
    server = os.fork()
    if server == 0:
        try:
            near.close()
            serve(far, encode, decode)
        finally:
            os._exit(0)
    far.close()

    with near, near.makefile("rb", READ_SIZE) as responses:

        def call(name, /, **arguments):
            near.sendall(encode({"name": name, "arguments": arguments}))
            return decode(responses.readline())["value"]

        yield call
    os.waitpid(server, 0)

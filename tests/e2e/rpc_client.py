"""A raw JSON-RPC client of `hostcall serve`, in either protocol era."""

import itertools
import json
import queue
import subprocess
import textwrap
import threading

from harness import PATIENCE, PRELUDE, assert_no_sanitizer_report

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


def text_of(result):
    return "".join(block.get("text", "") for block in result["content"])


class Client:
    def __init__(self, host, *flags, era=LEGACY, capabilities=None):
        self.era = era
        self.capabilities = capabilities or {}
        self.unclaimed = []
        self._ids = itertools.count(1)
        self._lines = queue.Queue()
        self._log = host.dir / f"serve-{id(self)}.log"
        arguments = ["serve", "--tools", host.tools_file(), *host.flags, *flags]
        with self._log.open("wb") as log:
            self.process = host.spawn(*arguments, stdin=subprocess.PIPE, stderr=log)
        threading.Thread(target=self._read, daemon=True).start()
        if era == MODERN:
            self.greeting = self.result(self.send("server/discover"))
        else:
            hello = {"protocolVersion": era, "capabilities": self.capabilities}
            self.greeting = self.result(self.send("initialize", **hello))
            self.write({"method": "notifications/initialized"})

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def write(self, message):
        if isinstance(message, dict):
            message = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(message + b"\n")
        self.process.stdin.flush()

    def send(self, method, **params):
        if self.era == MODERN:
            meta = {VERSION_KEY: MODERN, CAPABILITIES_KEY: self.capabilities}
            params["_meta"] = {**meta, **params.get("_meta", {})}
        number = next(self._ids)
        self.write({"id": number, "method": method, "params": params})
        return number

    def receive(self, wanted):
        """Takes the first message that `wanted` accepts."""
        while not (found := [message for message in self.unclaimed if wanted(message)]):
            line = self._lines.get(timeout=PATIENCE)
            assert line, self._log.read_text()
            self.unclaimed.append(json.loads(line))
        self.unclaimed.remove(found[0])
        return found[0]

    def response(self, number):
        return self.receive(lambda message: "method" not in message and message.get("id") == number)

    def result(self, number):
        return self.response(number)["result"]

    def call(self, name, **arguments):
        return self.result(self.send("tools/call", name=name, arguments=arguments))

    def start(self, code, params=None, **arguments):
        if "language" not in arguments:
            code = PRELUDE + textwrap.dedent(code)
        arguments["code"] = code
        return self.send("tools/call", name="execute_code", arguments=arguments, **(params or {}))

    def execute(self, code, **arguments):
        return self.result(self.start(code, **arguments))

    def output(self, code, **arguments):
        result = self.execute(code, **arguments)
        assert not result["isError"], result
        return result["content"][0]["text"].strip()

    def close(self):
        """Ends the input, checks for a clean exit, and returns the log."""
        if not self.process.stdin.closed:
            self.process.stdin.close()
            assert self.process.wait(PATIENCE) == 0, self._log.read_text()
            self.unclaimed += map(json.loads, iter(self._lines.get, None))
        assert_no_sanitizer_report(self._log.read_bytes())
        return self._log.read_text()

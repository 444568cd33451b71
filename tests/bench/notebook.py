"""The baseline for sessions: ipykernel and its usual client on Unix sockets, unsandboxed."""

import contextlib
import importlib.util
import os
import subprocess
import tempfile
import time

from timings import Unavailable

PATIENCE = 120


@contextlib.contextmanager
def kernel(setup):
    """Yields `execute(code, shown)`, which checks how the value is shown and gives nanoseconds."""
    if not importlib.util.find_spec("ipykernel"):
        raise Unavailable("ipykernel is not installed")
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or importing its debugger prints a warning
    from jupyter_client import KernelManager

    def execute(code, shown):
        messages = []
        began = time.perf_counter_ns()
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=PATIENCE)
        took = time.perf_counter_ns() - began
        results = [each["content"] for each in messages if each["msg_type"] == "execute_result"]
        assert reply["content"]["status"] == "ok", reply
        assert [result["data"]["text/plain"] for result in results] == [shown], messages
        return took

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        manager = KernelManager(
            transport="ipc", ip=f"{folder}/socket", connection_file=f"{folder}/connection.json"
        )
        # Its own folder keeps the user's profile and history out of it.
        manager.start_kernel(env={**os.environ, "IPYTHONDIR": folder}, stderr=subprocess.DEVNULL)
        stack.callback(manager.shutdown_kernel, now=True)
        client = manager.blocking_client()
        client.start_channels()
        stack.callback(client.stop_channels)
        client.wait_for_ready(PATIENCE)
        execute(f"{setup}\n0", "0")
        yield execute

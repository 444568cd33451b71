"""Bytes between a guest and a tool in the host's own process."""

import hashlib
import textwrap

from harness import BUILD


def run_with_c_tools(host, channel, code):
    done = host.invoke(channel, textwrap.dedent(code), program=BUILD / "tests/bytes_host")
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def test_the_tool_sees_and_returns_raw_bytes(host, channel):
    code = """
        import hashlib, host_tools
        for data in (b"", bytes(range(256)), bytes(range(251)) * 12_000):
            print(hashlib.sha256(host_tools.reverse(data=data)).hexdigest())
    """
    sent = (b"", bytes(range(256)), bytes(range(251)) * 12_000)
    expected = [hashlib.sha256(data[::-1]).hexdigest() for data in sent]
    assert run_with_c_tools(host, channel, code).split() == expected


def test_nested_bytes_keep_their_places_and_text_stays_text(host, channel):
    value = {"a": [b"\0", "AA==", {"": b"\xff\xfe", "0": [1, b""]}], "b": None}
    code = f"import host_tools; print(host_tools.copy(**{value!r}))"
    assert run_with_c_tools(host, channel, code) == repr(value)

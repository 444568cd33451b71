"""The guest's side of the host-tools suite. HOSTCALL_PROBE names a function."""

import os
import subprocess
import sys
import threading
import time

import host_tools

PUNCTUATION = "'\"\\ $(:) `:` %s ~ \r\n"


def expect_echo(value: object) -> None:
    if host_tools.call("echo", value=value) != {"value": value}:
        sys.exit(f"{value!r:.60} came back changed")


def values() -> None:
    expect_echo([PUNCTUATION, "\0\u00e9\U0001f600", 2**80, 0.1, None, bytes(range(256))])


def large_values() -> None:
    expect_echo(PUNCTUATION * 20_000)


def refusal() -> None:
    try:
        host_tools.call("refuse", message=PUNCTUATION.strip())
    except host_tools.HostToolError as error:
        if error.code != "denied" or "%s ~" not in str(error):
            sys.exit(f"the refusal came as {error.code}: {error}")
    else:
        sys.exit("the call was not refused")


def concurrent() -> None:
    answers = {}

    def ask(text: str) -> None:
        answers[text] = host_tools.call("echo", value=text)["value"]

    texts = [f"{number}{PUNCTUATION}" for number in range(8)]
    threads = [threading.Thread(target=ask, args=(text,)) for text in texts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if answers != {text: text for text in texts}:
        sys.exit("an answer was lost, changed or given to another caller")


def output() -> None:
    print("~out")
    print("~err", file=sys.stderr)
    sys.exit(7)


def abandon() -> None:
    subprocess.Popen(["sleep", "120"])
    host_tools.call("cancel")
    time.sleep(120)


globals()[os.environ["HOSTCALL_PROBE"]]()

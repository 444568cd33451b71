"""The tests' command tools: tool.py BEHAVIOUR NAME, run in the test's folder."""

import json
import os
import sys
import time

behaviour, name = sys.argv[1:]
arguments = json.load(sys.stdin.buffer)
with open("calls", "a") as calls:
    calls.write(name + "\n")


def echo():
    return arguments


def mark():
    return name


def text():
    return "x" * arguments["size"]


def fail():
    print("the password is swordfish", file=sys.stderr)
    json.dump({"error": "order 7 is unknown"}, sys.stdout)
    sys.exit(1)


def wait_for():
    """Returns once `tool` has been started `times` times; gives up with the test's folder."""
    while os.path.exists("calls"):
        with open("calls") as started:
            if started.read().split().count(arguments["tool"]) >= arguments.get("times", 1):
                return True
        time.sleep(0.01)
    return False


json.dump(globals()[behaviour](), sys.stdout)

"""Prints the packages that can be found, without the cost of importing them."""

from importlib.util import find_spec

WANTED = "NAMES"

for name in WANTED.split():
    spec = find_spec(name)
    # A directory that an uninstalled package left behind is found too, but has no file.
    if spec and spec.has_location:
        print("", name, "")

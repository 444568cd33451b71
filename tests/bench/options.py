"""The command line that the benchmarks share."""

import argparse
from pathlib import Path


def parse(command, description, names):
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--smoke", action="store_true", help="run briefly and judge nothing")
    choice.add_argument("--write", action="store_true", help="put the figures in the docs")
    parser.add_argument("word", nargs="?", default="", help="run the rows whose name has this")
    options = parser.parse_args()
    if options.write and options.word:
        parser.error("--write needs every row, so it takes no word")
    if not any(options.word in name for name in names):
        parser.error(f"no name has {options.word!r}; the names are: {'; '.join(names)}")
    return options

"""Host side: read-only tools over the git repository that CHURN_REPOSITORY names."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import Counter
from typing import Any, Callable

# A first import or a mass rename says nothing about churn, and could fill a response.
MAX_FILES_IN_COMMIT = 500


class Refusal(Exception):
    """A failure whose text the guest may read."""


def git(*arguments: str) -> str:
    repository = os.environ["CHURN_REPOSITORY"]
    # The operator named this repository, so it is read even if another user owns it.
    command = ["git", "-C", repository, "-c", "safe.directory=*", "--literal-pathspecs"]
    output = subprocess.check_output([*command, *arguments], stdin=subprocess.DEVNULL)
    return output.decode(errors="replace")


def log(*arguments: str) -> str:
    return git("log", "--no-show-signature", "--no-merges", "--no-renames", *arguments)


def recent_commits(limit: object) -> list[str]:
    if type(limit) is not int or not 0 < limit <= 100_000:
        raise Refusal("limit must be a whole number from 1 to 100000")
    return log("--ignore-missing", "--format=%H", f"--max-count={limit}", "HEAD", "--").split()


def is_commit_id(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch("[0-9a-f]{40,64}", value) is not None


def count_changes(commits: object) -> dict[str, int]:
    # Arguments are the guest's, so none may reach git as an option.
    if not (isinstance(commits, list) and commits and all(map(is_commit_id, commits))):
        raise Refusal("commits must be a list of full commit ids")
    # No path ends with a slash, so one marks each commit.
    listing = log("--no-walk", "--root", "--name-only", "-z", "--format=tformat:/", *commits, "--")
    changes: Counter[str] = Counter()
    for commit in listing.split("/\0"):
        paths = [path for path in commit.lstrip("\n").split("\0") if path]
        if len(paths) <= MAX_FILES_IN_COMMIT:
            changes.update(paths)
    return changes


def last_change(path: object) -> dict[str, str]:
    if not isinstance(path, str) or not path or "\0" in path:
        raise Refusal("path must name a file")
    date, _, subject = log("-1", "--full-history", "--format=%as %s", "--", path).partition(" ")
    return {"date": date, "subject": subject.strip()}


TOOLS: dict[str, Callable[..., Any]] = {
    "recent_commits": recent_commits,
    "count_changes": count_changes,
    "last_change": last_change,
}

if __name__ == "__main__":
    try:
        json.dump(TOOLS[sys.argv[1]](**json.load(sys.stdin.buffer)), sys.stdout)
    except Refusal as refusal:
        json.dump({"error": str(refusal)}, sys.stdout)
        sys.exit(1)

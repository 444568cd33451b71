"""Guest side: which files change most? It sees no repository, only three tools."""

from __future__ import annotations

import asyncio
import math
import time
from collections import Counter
from typing import Any

import host_tools

MAX_COMMITS = 5000
BATCHES = 16
TOP = 10

durations: list[float] = []


async def call(tool: str, **arguments: object) -> Any:
    began = time.perf_counter()
    value = await host_tools.aio.call(tool, **arguments)
    durations.append(time.perf_counter() - began)
    return value


async def count_changes(commits: list[str]) -> Counter[str]:
    size = math.ceil(len(commits) / BATCHES)
    batches = [commits[start : start + size] for start in range(0, len(commits), size)]
    changes: Counter[str] = Counter()
    for counts in await asyncio.gather(*(call("count_changes", commits=b) for b in batches)):
        changes.update(counts)
    return changes


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


async def report() -> None:
    commits = await call("recent_commits", limit=MAX_COMMITS)
    if not commits:
        print("The repository has no commits.")
        return
    changes = await count_changes(commits)
    top = sorted(changes, key=lambda path: (-changes[path], path))[:TOP]
    latest = await asyncio.gather(*(call("last_change", path=path) for path in top))

    print(f"Files that changed most in the last {len(commits)} commits:\n")
    width = max(map(len, top), default=0)
    for path, last in zip(top, latest):
        subject = last["subject"][:50]
        print(printable(f"{changes[path]:5}  {path:{width}}  {last['date']}  {subject}"))


def main() -> None:
    began = time.perf_counter()
    asyncio.run(report())
    elapsed = time.perf_counter() - began
    print(
        f"\n{len(durations)} host calls took {elapsed:.2f} s;"
        f" they overlapped, and their own times add up to {sum(durations):.2f} s."
    )


if __name__ == "__main__":
    main()

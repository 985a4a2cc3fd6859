#!/usr/bin/env python3
"""Record histories of real libraries with planted changes, for score_trend.py.

    record_trend.py DIRECTORY LIBRARY...

It writes DIRECTORY/LIBRARY-PROFILER/runs/N and, beside `runs`, truth.json. The commits are recorded in random
order, on three checkouts, with a busy loop beside a third of them. Three functions get an empty loop:

    commit 12       the first doubles, and at 36 it is back
    commit 16       the second is renamed, and at 25 it grows by half
    commits 22-44   the third grows by a twentieth of its first cost in each
"""

from __future__ import annotations

import ast
import json
import pstats
import random
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any, NamedTuple

import edits
from record import check_out, record

COMMITS = 48
DOUBLED, RENAMED, GROWN, RESTORED = 12, 16, 25, 36
CREEP = range(22, 45)
NEW_NAME = "under_another_name"

Key = tuple[str, int, str]


class Target(NamedTuple):
    """A function, its file within the library, and the turns of an empty loop that cost as much as a call."""

    name: str
    file: Path
    turns: float


def callers_above(stats: dict[Key, Any], function: Key) -> set[Key]:
    above: set[Key] = set()
    pending = [function]
    while pending:
        callers = set(stats[pending.pop()][4]) - above
        above |= callers
        pending += callers
    return above


def choose(library: str, checkout: Path) -> list[Target]:
    """The three costliest functions with 4% to 25% of the run, none below itself or another."""
    job = [str(checkout / "workloads.py"), library]
    subprocess.run([sys.executable, "-m", "cProfile", "-o", checkout / "run.prof", *job], check=True)
    started = time.perf_counter()
    subprocess.run([sys.executable, *job], check=True)
    seconds = time.perf_counter() - started
    seconds_per_turn = min(timeit.repeat("for _ in range(100): pass", number=1000)) / 100_000

    stats: dict[Key, Any] = pstats.Stats(str(checkout / "run.prof")).stats  # type: ignore[attr-defined]
    total = sum(figures[2] for figures in stats.values())
    source = checkout / library
    chosen: dict[Key, Target] = {}
    for key, (_, calls, _, inclusive, _) in sorted(stats.items(), key=lambda item: -item[1][3]):
        file, name = Path(key[0]), key[2]
        is_plain = file.is_relative_to(source) and file.read_text().count(f"def {name}(") == 1
        if not (is_plain and 0.04 < inclusive / total < 0.25):
            continue
        turns = inclusive / total * seconds / calls / seconds_per_turn
        body = ast.walk(edits.find(ast.parse(file.read_text()), name))
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in body)
        above = callers_above(stats, key)
        is_nested = any(other in above or key in callers_above(stats, other) for other in chosen)
        if turns >= 8 and not yields and not is_nested and key not in above and not name.startswith("__"):
            chosen[key] = Target(name, file.relative_to(source), turns)
    if len(chosen) < 3:
        sys.exit(f"{library} has only {len(chosen)} such functions")
    return list(chosen.values())[:3]


def add_loop(source: Path, target: Target, fraction: float) -> None:
    if not fraction:
        return
    file = source / target.file
    tree = ast.parse(file.read_text())
    loop = ast.parse(f"for _turn in range({round(fraction * target.turns)}): pass").body
    edits.find(tree, target.name).body[:0] = loop
    file.write_text(ast.unparse(tree))


def commit(library: str, targets: list[Target], number: int, checkout: Path) -> None:
    check_out(library, "base", checkout)
    source = checkout / library
    first, second, third = targets
    add_loop(source, first, 1 if DOUBLED <= number < RESTORED else 0)
    add_loop(source, second, 0.5 if number >= GROWN else 0)
    add_loop(source, third, 0.05 * sum(step <= number for step in CREEP))
    if number >= RENAMED:
        edits.rename(source, second.name)
    for _ in range(number // 3):
        for file in source.rglob("*.py"):
            edits.comment(file)
    subprocess.run([sys.executable, "-m", "compileall", "-q", checkout], check=True)


def truth(targets: list[Target]) -> dict[str, Any]:
    first, second, third = (target.name for target in targets)
    return {
        "steps": [
            {"functions": [first], "run": DOUBLED, "percent": 100},
            {"functions": [second, NEW_NAME], "run": GROWN, "percent": 50},
            {"functions": [first], "run": RESTORED, "percent": -50},
        ],
        "creep": {"functions": [third], "runs": [CREEP[0], CREEP[-1]]},
    }


def main() -> None:
    directory = Path(sys.argv[1])
    for library in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as scratch:
            check_out(library, "base", Path(scratch, "app"))
            targets = choose(library, Path(scratch, "app"))
        for number in random.sample(range(1, COMMITS + 1), COMMITS):
            checkout = directory.resolve() / f"runner-{random.randrange(3)}" / "app"
            commit(library, targets, number, checkout)
            for profiler in ("cprofile", "pyspy"):
                folder = directory / f"{library}-{profiler}"
                job: list[str | Path] = [checkout / "workloads.py", library]
                record(profiler, job, folder / "runs" / str(number), is_busy=random.random() < 1 / 3)
                (folder / "truth.json").write_text(json.dumps(truth(targets)))
            shutil.rmtree(checkout.parent)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Count the gate's verdicts on what record.py wrote, and print the table of docs/diff.md.

score.py PROFCONV DIRECTORY [LIBRARY...]
"""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

VERDICTS = {0: "pass", 4: "inconclusive", 3: "fail"}
PROFILERS = {"cprofile": "cProfile", "pyspy": "py-spy"}
# The sides that are compared. An extraction that is taken back is an inlining.
COMMITS = {
    "no change": [("base", "same")],
    "move, rename": [("base", "refactored")],
    "extract, inline": [("base", "extracted"), ("extracted", "base")],
    "twice the work": [("base", "slower")],
}


def outcomes(profconv: str, base: Path, new: Path, culprit: str) -> list[str]:
    """The verdict, and "blamed" if the culprit is named first."""
    options = ["--fail-above", "25", "--to", "json", "-o", "-"] + ["--runs"] * base.is_dir()
    done = subprocess.run([profconv, "diff", base, new, *options], capture_output=True, text=True)
    if done.returncode not in VERDICTS:
        sys.exit(done.stderr)
    first = [found["function"].split(".")[-1] for found in json.loads(done.stdout)["regressions"][:1]]
    return [VERDICTS[done.returncode]] + ["blamed"] * (first == [culprit])


def tally(profconv: str, folders: list[Path], commit: str, with_runs: bool) -> Counter[str]:
    found: Counter[str] = Counter()
    for folder, (base, new) in itertools.product(folders, COMMITS[commit]):
        culprit = (folder / "culprit").read_text()
        sides = [[side] if with_runs else sorted(side.iterdir()) for side in (folder / base, folder / new)]
        for old, young in itertools.product(*sides):
            found.update(outcomes(profconv, old, young, culprit))
    return found


def main() -> None:
    profconv, directory, *libraries = sys.argv[1:]
    print("| Profiler | Runs a side | Commit | Pass | Inconclusive | Fail | Culprit named first |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for profiler, with_runs, commit in itertools.product(PROFILERS, [False, True], COMMITS):
        patterns = [f"{library}-{profiler}" for library in libraries or ["*"]]
        folders = [folder for pattern in patterns for folder in Path(directory).glob(pattern)]
        found = tally(profconv, folders, commit, with_runs)
        counts = " | ".join(str(found[verdict]) for verdict in VERDICTS.values())
        blamed = found["blamed"] if commit == "twice the work" else ""
        print(f"| {PROFILERS[profiler]} | {5 if with_runs else 1} | {commit} | {counts} | {blamed} |")


if __name__ == "__main__":
    main()

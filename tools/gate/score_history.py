#!/usr/bin/env python3
"""Gate each commit that history.py recorded against its parent, and print the table of docs/diff.md.

    score_history.py PROFCONV DIRECTORY

Every run of a commit is compared with every run of its parent. Each wrong outcome goes to standard error.
"""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from score import VERDICTS

SETTINGS = ["", "--runs", "--drop stdlib,site-packages", "--metric calls --package shop"]


def outcomes(profconv: str, base: Path, new: Path, setting: str, culprit: str) -> list[str]:
    """The verdict, and "blamed" if the culprit is named and no other function is."""
    options = ["--fail-above", "25", "--no-budgets", "--to", "json", "-o", "-", *setting.split()]
    done = subprocess.run([profconv, "diff", base, new, *options], capture_output=True, text=True)
    if done.returncode not in VERDICTS:
        sys.exit(done.stderr)
    verdict = VERDICTS[done.returncode]
    named = [found["function"] for found in json.loads(done.stdout)["regressions"]]
    is_blamed = named == [culprit]
    if not is_blamed if culprit else verdict != "pass":
        print(base, new, setting, verdict, *named, file=sys.stderr)
    return [verdict] + ["blamed"] * is_blamed


def tally(profconv: str, commits: list[Path], setting: str) -> dict[bool, Counter[str]]:
    """The outcomes, by whether the commit has a regression."""
    found: dict[bool, Counter[str]] = {False: Counter(), True: Counter()}
    for parent, commit in itertools.pairwise(commits):
        names = (commit / "culprit").read_text().split() or [""]
        culprit = names[-1] if "--drop" in setting or "--package" in setting else names[0]
        sides = [[side] if setting == "--runs" else sorted(side.glob("run*")) for side in (parent, commit)]
        for base, new in itertools.product(*sides):
            found[bool(culprit)].update(outcomes(profconv, base, new, setting, culprit))
    return found


def main() -> None:
    profconv, directory, *settings = sys.argv[1:]
    commits = sorted(Path(directory).iterdir())
    print("| Options | Commits | Pass | Inconclusive | Fail | Only the culprit named |")
    print("|---|---|--:|--:|--:|--:|")
    for setting in settings or SETTINGS:
        for is_slower, found in tally(profconv, commits, setting).items():
            counts = " | ".join(str(found[verdict]) for verdict in VERDICTS.values())
            kind, blamed = ("slower", found["blamed"]) if is_slower else ("everyday", "")
            print(f"| {f'`{setting}`' if setting else 'None'} | {kind} | {counts} | {blamed} |")


if __name__ == "__main__":
    main()

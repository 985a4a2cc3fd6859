#!/usr/bin/env python3
"""Score `profconv trend`, Apache Otava and asv on what record_trend.py wrote, for docs/trend.md.

    score_trend.py PROFCONV DIRECTORY

Otava and asv look at one series at a time, with their default settings. They get each run's total, as they
do in use. Then they get the inclusive time of every function with 2% of some run, from `profconv --to csv`.
"""

from __future__ import annotations

import csv
import importlib
import itertools
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

# How many runs off a step may be found.
SLACK = {"cprofile": 0, "pyspy": 2}
LEAST_SHARE = 0.02

Series = dict[str | None, list[float]]


class Finding(NamedTuple):
    """A change at the run of this number. A tool that sees only totals names no function."""

    function: str | None
    run: int
    is_up: bool


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def of_profconv(profconv: str, runs: Path) -> list[Finding]:
    changes = json.loads(output(profconv, "trend", runs, "--no-budgets", "--to", "json", "-o", "-"))[
        "changes"
    ]
    return [Finding(change["function"], int(change["run"]), change["percent"] > 0) for change in changes]


def series(profconv: str, runs: Path) -> tuple[Series, Series]:
    """The total by run, and the inclusive time of each function that matters."""
    files = sorted(runs.iterdir(), key=lambda file: int(file.name))
    totals = []
    costs: dict[tuple[str, str], list[float]] = {}
    for number, file in enumerate(files):
        rows = list(csv.DictReader(output(profconv, file, "--to", "csv").splitlines()))
        totals.append(sum(float(row["self"]) for row in rows))
        for row in rows:
            key = row["function"], Path(row["file"]).name
            costs.setdefault(key, [0.0] * len(files))[number] += float(row["inclusive"])
    of_functions: Series = {}
    for (name, file_name), values in costs.items():
        if any(value >= LEAST_SHARE * total for value, total in zip(values, totals, strict=True)):
            of_functions[f"{name} ({file_name})"] = values
    return {None: totals}, of_functions


def otava_steps(values: list[float]) -> list[tuple[int, bool]]:
    points, _ = importlib.import_module("otava.analysis").compute_change_points(values)
    return [(point.index, point.stats.mean_2 > point.stats.mean_1) for point in points]


def asv_steps(values: list[float]) -> list[tuple[int, bool]]:
    levels = importlib.import_module("asv.step_detect").detect_steps(values)
    return [(after[0], after[2] > before[2]) for before, after in itertools.pairwise(levels)]


def of_peer(steps: Callable[[list[float]], list[tuple[int, bool]]], all_series: Series) -> list[Finding]:
    return [
        Finding(name, index + 1, is_up)
        for name, values in all_series.items()
        for index, is_up in steps(values)
    ]


def is_of(finding: Finding, planted: dict[str, Any]) -> bool:
    return (finding.function or "").split(" (")[0].split(".")[-1] in planted["functions"]


def score(findings: list[Finding], truth: dict[str, Any], slack: int) -> Counter[str]:
    """A step is found if anything is reported at its run. Findings beyond the planted ones are false."""
    counts = Counter(steps=len(truth["steps"]), creeps=1)
    true = set()
    for step in truth["steps"]:
        near = [f for f in findings if abs(f.run - step["run"]) <= slack and f.is_up == (step["percent"] > 0)]
        named = [finding for finding in near if is_of(finding, step)]
        counts.update(found=bool(near), named=bool(named))
        true.update(named[:1] or [finding for finding in near if finding.function is None][:1])
    first, last = truth["creep"]["runs"]
    during = [f for f in findings if f.is_up and first - 2 <= f.run <= last and f not in true]
    creep = [finding for finding in during if finding.function is None or is_of(finding, truth["creep"])]
    counts.update(crept=bool(creep), false=len(set(findings) - true - set(creep)))
    return counts


def main() -> None:
    profconv, directory = sys.argv[1], Path(sys.argv[2])
    print("| Profiler | Tool | Steps found | With their function | Creeps found | Other findings |")
    print("|---|---|--:|--:|--:|--:|")
    for profiler, slack in SLACK.items():
        sums: dict[str, Counter[str]] = {}
        for folder in sorted(directory.glob(f"*-{profiler}")):
            truth = json.loads((folder / "truth.json").read_text())
            totals, functions = series(profconv, folder / "runs")
            for tool, findings in {
                "`profconv trend`": of_profconv(profconv, folder / "runs"),
                "Otava, on totals": of_peer(otava_steps, totals),
                "asv, on totals": of_peer(asv_steps, totals),
                "Otava, on each function": of_peer(otava_steps, functions),
                "asv, on each function": of_peer(asv_steps, functions),
            }.items():
                sums.setdefault(tool, Counter()).update(score(findings, truth, slack))
        for tool, n in sums.items():
            found = f"{n['found']} of {n['steps']} | {n['named']} | {n['crept']} of {n['creeps']}"
            print(
                f"| {'cProfile' if profiler == 'cprofile' else 'py-spy'} | {tool} | {found} | {n['false']} |"
            )


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Compare profconv's estimated stacks with the true ones that record.py wrote.

    score.py PROFCONV DIRECTORY

prints a Markdown table; docs/estimated-stacks.md explains its columns. Frames are compared by name.
"""

from __future__ import annotations

import gzip
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

Costs = Counter[tuple[str, ...]]


class Profile:
    """Collapsed stacks, summed by whole stack, by caller-callee pair and by function."""

    def __init__(self, collapsed: str) -> None:
        self.stacks: Costs = Counter()
        self.edges: Costs = Counter()
        self.functions: Costs = Counter()
        for line in collapsed.splitlines():
            if line.startswith("#"):
                continue
            frames, cost = line.rsplit(" ", 1)
            names = tuple(frame.split(" (")[0] for frame in frames.split(";"))
            self.stacks[names] += int(cost)
            self.edges.update({names[at : at + 2]: int(cost) for at in range(len(names) - 1)})
            self.functions.update({(name,): int(cost) for name in names})


def overlap(true: Costs, estimated: Costs) -> float:
    return (true & estimated).total() / max(true.total(), estimated.total())


def compare(profconv: str, graph: Path) -> tuple[float, float, float]:
    command = [profconv, str(graph), "--to", "collapsed", "-o", "-", "-q"]
    estimated = Profile(subprocess.check_output(command, text=True))
    with gzip.open(graph.with_suffix(".folded.gz"), "rt") as stacks:
        true = Profile(stacks.read())
    worst = max(abs(estimated.functions[name] - cost) for name, cost in true.functions.items())
    return (
        overlap(true.stacks, estimated.stacks),
        overlap(true.edges, estimated.edges),
        worst / true.stacks.total(),
    )


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    scores = {graph.stem: compare(sys.argv[1], graph) for graph in sorted(Path(sys.argv[2]).glob("*.prof"))}
    means = [fmean(column) for column in zip(*scores.values(), strict=True)]
    print("| Workload | Stack overlap | Edge overlap | Worst width error |\n|---|---|---|---|")
    for name, row in [*scores.items(), ("Mean", means)]:
        print(f"| {name} |", *(f"{score:.3f} |" for score in row))


if __name__ == "__main__":
    main()

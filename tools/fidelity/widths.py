#!/usr/bin/env python3
"""Compare each function's width in profconv's estimated stacks with its recorded inclusive cost.

    widths.py PROFCONV FILE...

prints the worst function of each file. It needs no true stacks, so any pstats or callgrind file will do.
Left out are functions without a recorded cost, those of strings, whose entries overwrite each other,
and those that share their name and file with another.
"""

from __future__ import annotations

import csv
import subprocess
import sys
from collections import Counter


def convert(profconv: str, file: str, output_format: str) -> list[str]:
    command = [profconv, file, "--to", output_format, "-o", "-", "-q"]
    return subprocess.check_output(command, text=True).splitlines()


def recorded_costs(table: list[str]) -> dict[str, float]:
    rows = [row for row in csv.DictReader(table) if row["file"] != "<string>"]
    frames = [f"{row['function']} ({row['file']})" if row["file"] else row["function"] for row in rows]
    uses = Counter(frames)
    costs = zip(frames, (float(row["inclusive"]) for row in rows), strict=True)
    return {frame: cost for frame, cost in costs if uses[frame] == 1 and cost > 0}


def worst(profconv: str, file: str) -> tuple[str, float, float]:
    """Return the function that is furthest off, and its recorded and estimated share of the total."""
    widths: Counter[str] = Counter()
    total = 0
    for line in convert(profconv, file, "collapsed"):
        if not line.startswith("#"):
            frames, cost = line.rsplit(" ", 1)
            widths.update(dict.fromkeys(frames.split(";"), int(cost)))
            total += int(cost)
    recorded = recorded_costs(convert(profconv, file, "csv"))
    shares = ((frame, min(cost / total, 1), widths[frame] / total) for frame, cost in recorded.items())
    return max(shares, key=lambda share: abs(share[1] - share[2]))


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print("| File | Worst width error | Function | Recorded | Estimated |\n|---|---|---|---|---|")
    for file in sys.argv[2:]:
        frame, recorded, estimated = worst(sys.argv[1], file)
        print(f"| {file} | {abs(recorded - estimated):.3f} | `{frame}` | {recorded:.3f} | {estimated:.3f} |")


if __name__ == "__main__":
    main()

"""Reads the reports of Go's pprof. A warning from pprof fails the test."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support import run

VALUE = r"(-?\d+)(?:ns|B)?"


@dataclass
class Top:
    """The report of `-top`, with every function."""

    total: int
    flat: dict[str, int]
    cum: dict[str, int]


def top(*arguments: str | Path, unit: str = "ns") -> Top:
    """Run `pprof -top`. `unit` is `ns` or `B`; counts ignore it."""
    report = run("pprof", "-top", "-nodefraction=0", f"-unit={unit}", *arguments)
    total = re.search(rf" of {VALUE} total$", report, re.MULTILINE)
    assert total, report
    result = Top(int(total[1]), {}, {})
    # A name can hold a line break.
    for line in re.split(r"\n(?= *-?\d|$)", report.partition("cum%")[2])[1:-1]:
        row = re.fullmatch(
            rf"(?s) *{VALUE} +\S+ +\S+ +{VALUE} +\S+  (.*?)(?: \((?:partial-)?inline\))?", line
        )
        assert row and row[3] not in result.flat, line
        result.flat[row[3]], result.cum[row[3]] = int(row[1]), int(row[2])
    return result


def traces(*arguments: str | Path) -> Counter[tuple[str, ...]]:
    """Run `pprof -traces`: nanoseconds by stack, leaf first."""
    stacks: Counter[tuple[str, ...]] = Counter()
    for block in re.split(r"-+\+-+\n", run("pprof", "-traces", "-unit=ns", *arguments))[1:-1]:
        value, frames = block.split(maxsplit=1)
        stack = tuple(frame.strip().removesuffix(" (inline)") for frame in frames.splitlines())
        stacks[stack] += int(value.removesuffix("ns"))
    return stacks

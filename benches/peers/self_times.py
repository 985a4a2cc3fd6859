"""Our own peer for JSON that no other tool converts from a shell: self time by stack, as collapsed stacks.

    self_times.py FILE_OR_DIRECTORY

It takes speedscope's sampled and evented profiles, and a trace's complete events. Files are read in parallel.
"""

import json
import multiprocessing
import sys
from collections import Counter
from pathlib import Path
from typing import Any

Costs = Counter[tuple[str, ...]]


def of_speedscope(document: dict[str, Any]) -> Costs:
    by_index: Counter[tuple[int, ...]] = Counter()
    for profile in document["profiles"]:
        for sample, weight in zip(profile.get("samples", []), profile.get("weights", []), strict=True):
            by_index[tuple(sample)] += weight
        stack: tuple[int, ...] = ()
        before = 0
        for event in profile.get("events", []):
            by_index[stack] += event["at"] - before
            before = event["at"]
            stack = (*stack, event["frame"]) if event["type"] == "O" else stack[:-1]
    names = [frame["name"] for frame in document["shared"]["frames"]]
    return Counter({tuple(names[index] for index in stack): cost for stack, cost in by_index.items()})


def of_trace(document: dict[str, Any]) -> Costs:
    costs: Costs = Counter()
    spans = sorted(
        (event["ts"], -event["dur"], event["name"]) for event in document["traceEvents"] if "dur" in event
    )
    ends: list[float] = []
    stack: tuple[str, ...] = ()
    for start, minus_length, name in spans:
        while ends and ends[-1] <= start:
            ends.pop()
            stack = stack[:-1]
        costs[stack] += minus_length
        ends.append(start - minus_length)
        stack = (*stack, name)
        costs[stack] -= minus_length
    return costs


def of_file(path: Path) -> Costs:
    document = json.loads(path.read_bytes())
    return of_trace(document) if "traceEvents" in document else of_speedscope(document)


def main() -> None:
    source = Path(sys.argv[1])
    costs: Costs = Counter()
    if source.is_dir():
        with multiprocessing.Pool() as pool:
            for of_one in pool.imap_unordered(of_file, sorted(source.iterdir()), chunksize=4):
                costs.update(of_one)
    else:
        costs = of_file(source)
    sys.stdout.writelines(f"{';'.join(stack)} {cost}\n" for stack, cost in costs.items() if stack)


if __name__ == "__main__":
    main()

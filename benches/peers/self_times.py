"""Our own peer for speedscope's JSON, which no other tool converts from a shell. It prints collapsed stacks.

    self_times.py FILE_OR_DIRECTORY

It takes sampled and evented profiles. Files are read in parallel.
"""

import json
import multiprocessing
import sys
from collections import Counter
from pathlib import Path

Costs = Counter[tuple[str, ...]]


def of_file(path: Path) -> Costs:
    document = json.loads(path.read_bytes())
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

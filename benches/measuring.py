"""Making an input once, and timing commands on it."""

import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

HOME = Path(__file__).resolve().parent.parent / "target" / "bench"
# No further round starts after this many seconds.
PATIENCE = 12
MOST_ROUNDS = 20

Maker = Callable[[Path, int, Random], int]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def made(make: Maker, size: int) -> tuple[Path, int]:
    """An input and its total."""
    folder = HOME / f"{make.__name__}-{size}"
    if not (folder / "total").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "total").write_text(str(make(folder / "input", size, Random(make.__name__))))
    return folder / "input", int((folder / "total").read_text())


def measure(script: str, source: Path) -> Cost:
    """Runs a shell script with the input as $1 and a fresh path as $2. GNU time gives the peak memory."""
    work = HOME / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    command = [
        "/usr/bin/time",
        "-f",
        "%M",
        "-o",
        work / "memory",
        "sh",
        "-c",
        script,
        "sh",
        source,
        work / "out",
    ]
    with (work / "stdout").open("wb") as stdout:
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), stdout=stdout, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(f"{script} failed on {source}: {done.stderr[-500:]}")
    return Cost(seconds, int((work / "memory").read_text()) * 1024 / 1e6)


def fastest(runs: list[tuple[str, Path]]) -> list[Cost]:
    """The best round of each script on its input. They take turns, so that a slow minute slows them all."""
    rounds: list[list[Cost]] = []
    start = time.perf_counter()
    while len(rounds) < 2 or len(rounds) < MOST_ROUNDS and time.perf_counter() - start < PATIENCE:
        rounds.append([measure(script, source) for script, source in runs])
    return [min(costs) for costs in zip(*rounds, strict=True)]

#!/usr/bin/env python3
"""Times profconv on generated inputs, beside the peers that are on PATH, and checks its totals."""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

import inputs

ROOT = Path(__file__).resolve().parent.parent
MERGE = "import pstats,sys; pstats.Stats(*sys.argv[2:]).dump_stats(sys.argv[1])"


class Job(NamedTuple):
    make: Callable[[Path, int, Random], int]
    size: int
    to: str
    peer: str = ""
    # For sh, with the input as $1 and an output as $2.
    command: str = ""


JOBS = {
    "pstats-dir": Job(inputs.pstats_dir, 160, "callgrind", "pyprof2calltree",
                      f'python3 -c "{MERGE}" "$2.prof" "$1"/* && pyprof2calltree -i "$2.prof" -o "$2"'),
    "estimate-2500": Job(inputs.pstats_file, 2_500, "svg", "flameprof", 'flameprof "$1" > "$2"'),
    "estimate-50000": Job(inputs.pstats_file, 50_000, "svg", "flameprof", 'flameprof "$1" > "$2"'),
    "austin": Job(inputs.austin, 50, "pprof", "austin2pprof", 'austin2pprof "$1" "$2"'),
    "austin-svg": Job(inputs.austin, 900, "svg", "inferno-flamegraph", 'inferno-flamegraph "$1" > "$2"'),
    "evented-dir": Job(inputs.evented_dir, 400, "table"),
    "tiny-files": Job(inputs.tiny_files, 20_000, "table", "cat", 'find "$1" -type f -exec cat {} + > "$2"'),
    "startup": Job(inputs.pstats_file, 600, "callgrind", "pyprof2calltree",
                   'pyprof2calltree -i "$1" -o "$2"'),
}  # fmt: skip


class Cost(NamedTuple):
    wall: float
    cpu: float


def measure(command: list[str], out: Path) -> Cost:
    out.unlink(missing_ok=True)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def fastest(commands: list[list[str]], out: Path) -> list[Cost]:
    """Each command's best of up to 20 rounds, in which they take turns; fewer after ten seconds."""
    rounds: list[list[Cost]] = []
    start = time.perf_counter()
    while len(rounds) < 20 and time.perf_counter() - start < 10:
        rounds.append([measure(command, out) for command in commands])
    return [min(costs) for costs in zip(*rounds, strict=True)]


def generated(name: str, job: Job, scale: int) -> tuple[Path, int]:
    folder = ROOT / "target" / "bench" / f"{name}-{job.size * scale}"
    if not (folder / "total").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "total").write_text(str(job.make(folder / "input", job.size * scale, Random(name))))
    return folder / "input", int((folder / "total").read_text())


def race(name: str, profconv: str, scale: int) -> str:
    job = JOBS[name]
    source, expected = generated(name, job, scale)
    out = source.with_name("output")
    convert = [profconv, str(source), "--to", job.to, "-o", str(out)]
    report = subprocess.run([*convert, "-q", "--report", "-"], check=True, capture_output=True).stdout
    if (total := json.loads(report)["totals"][0]["total"]) != expected:
        sys.exit(f"{name}: the total is {total}, but {expected} was generated")
    ours, one, two = fastest([convert, [*convert, "-j", "1"], [*convert, "-j", "2"]], out)
    # Work that is done while the other thread has none.
    serial = min(1.0, max(0.0, 2 * two.wall - two.cpu) / two.cpu)
    row = f"{name:16}{ours.wall * 1000:9.1f}{one.wall / two.wall:12.2f}x{serial:8.0%}  "
    if not job.peer or not shutil.which(job.peer):
        return row + (f"({job.peer} is not installed)" if job.peer else "")
    try:
        peer = ["timeout", "120", "sh", "-c", job.command, "peer", str(source), str(out)]
        [theirs] = fastest([peer], out)
    except subprocess.CalledProcessError as error:
        return row + f"({job.peer} failed or timed out, with status {error.returncode})"
    return row + f"{theirs.wall / ours.wall:.1f}x as fast as {job.peer}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="jobs: " + " ".join(JOBS))
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="default: all")
    parser.add_argument("--scale", type=int, default=1, help="inputs this many times as large")
    parser.add_argument("--profconv", default=str(ROOT / "target" / "release" / "profconv"))
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"no such job: {' '.join(sorted(unknown))}")
    print(f"{'job':16}{'ms':>9}{'two threads':>13}{'serial':>8}  peer")
    for name in args.jobs or JOBS:
        print(race(name, args.profconv, args.scale), flush=True)


if __name__ == "__main__":
    main()

"""Read many small recordings locally and on Dask clusters of one and two workers, and count what travels.

Each worker has one thread, and so has the client. The files are on the local disk, and have been read once before any run is timed.
"""

import argparse
import functools
import marshal
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from distributed import Client, LocalCluster

import profconv
import profconv.dask

RECORDING = Path(__file__).resolve().parents[2] / "examples/recordings/shop.prof"
VARIANTS = 100


def make_fleet(directory: Path, files: int) -> int:
    """Write variants of the example's cProfile recording, each with other times. Return their size."""
    stats = marshal.loads(RECORDING.read_bytes())
    variants = []
    for seed in range(VARIANTS):
        factor = random.Random(seed).uniform(0.5, 2)
        scaled = {}
        for function, (*counts, own, inclusive, callers) in stats.items():
            edges = {
                caller: (*edge[:2], edge[2] * factor, edge[3] * factor) for caller, edge in callers.items()
            }
            scaled[function] = (*counts, own * factor, inclusive * factor, edges)
        variants.append(marshal.dumps(scaled))
    size = 0
    for number in range(files):
        path = directory / f"host-{number // 1000:03}" / f"{number}.prof"
        path.parent.mkdir(exist_ok=True)
        size += path.write_bytes(variants[number % VARIANTS])
    return size


def timed(read: Callable[[], profconv.Profile], total: int, repeats: int) -> str:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        profile = read()
        seconds.append(time.perf_counter() - start)
        if profile.total() != total:
            sys.exit(f"fleet: the total is {profile.total()}, and not {total}")
    return f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"


def report_traffic(directory: str, client: Any) -> None:
    """Read once more, and keep every task's argument and result to see their sizes."""
    levels = []
    submit = client.map

    def submit_and_keep(function: Any, inputs: Any, **options: Any) -> Any:
        futures = submit(function, inputs, **options)
        levels.append((inputs, futures))
        return futures

    client.map = submit_and_keep
    profconv.dask.read(directory, client)
    batches = levels[0][0]
    sizes = [sum(len(future.result()) for future in futures) for _, futures in levels]
    print(f"{len(batches)} batches to the workers: {sum(map(len, batches)) / 1e6:.2f} MB")
    print(f"tallies into merges, if each came from another worker: {sum(sizes[:-1]) / 1e6:.2f} MB")
    print(f"the last tally to the client: {sizes[-1] / 1e6:.2f} MB")


def report_start() -> None:
    command = Path(sys.executable).with_name("profconv")
    seconds = []
    for _ in range(41):
        start = time.perf_counter()
        subprocess.run([command, "--version"], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    print(f"profconv --version: {statistics.median(seconds) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} before the start")
    report_start()
    with tempfile.TemporaryDirectory() as directory:
        size = make_fleet(Path(directory), arguments.files)
        print(f"{arguments.files:,} files: {size / 1e6:.0f} MB")
        total = profconv.read(directory).total()
        print("local, one thread:", timed(lambda: profconv.read(directory), total, arguments.repeats))
        for workers in 1, 2:
            cluster = LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            with cluster, Client(cluster) as client:
                read = functools.partial(profconv.dask.read, directory, client)
                print(f"workers: {workers}:", timed(read, total, arguments.repeats))
                if workers == 2:
                    report_traffic(directory, client)
    print(f"the client's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()

"""Read many small recordings locally and on Dask clusters of one and two workers, and count what travels.

Each worker has one thread, and so has the client. The files are local, and have just been written.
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
import warnings
from pathlib import Path
from typing import Any, Callable

from distributed import Client, LocalCluster

import profconv
import profconv.dask

RECORDING = Path(__file__).resolve().parents[2] / "examples/recordings/shop.prof"
VARIANTS = 100


def make_fleet(directory: Path, files: int) -> tuple[int, int]:
    """Write variants of shop.py's part of the example's recording. Return their size and their calls."""
    recorded = marshal.loads(RECORDING.read_bytes())
    stats = {function: figures for function, figures in recorded.items() if function[0].endswith("shop.py")}
    variants = []
    for seed in range(VARIANTS):
        factor = random.Random(seed).uniform(0.5, 2)
        scaled = {}
        for function, (*counts, own, inclusive, callers) in stats.items():
            edges = {}
            for caller in callers.keys() & stats.keys():
                *edge_counts, edge_own, edge_inclusive = callers[caller]
                edges[caller] = (*edge_counts, edge_own * factor, edge_inclusive * factor)
            scaled[function] = (*counts, own * factor, inclusive * factor, dict(sorted(edges.items())))
        variants.append(marshal.dumps(scaled))
    size = 0
    for number in range(files):
        path = directory / f"host-{number // 1000:03}" / f"{number}.prof"
        path.parent.mkdir(exist_ok=True)
        size += path.write_bytes(variants[number % VARIANTS])
    return size, files * sum(calls for _, calls, *_ in stats.values())


def timed(read: Callable[[], profconv.Profile], calls: int, repeats: int) -> str:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        profile = read()
        seconds.append(time.perf_counter() - start)
        if profile.total("calls") != calls:
            sys.exit(f"fleet: {profile.total('calls')} calls were read, and not {calls}")
    return f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"


class Watched:
    """A client that keeps the arguments and the results of the tasks, level by level, to see their sizes."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.levels: list[tuple[Any, Any]] = []

    def map(self, function: Any, inputs: Any, **options: Any) -> Any:
        if isinstance(inputs[0], bytes):
            # Batches begin a run.
            self.levels.clear()
        futures = self.client.map(function, inputs, **options)
        self.levels.append((inputs, list(futures)))
        return futures

    def report(self) -> None:
        batches = self.levels[0][0]
        sizes = [sum(len(future.result()) for future in futures) for _, futures in self.levels]
        print(f"  {len(batches)} batches to the workers: {sum(map(len, batches)) / 1e6:.2f} MB")
        print(f"  tallies into merges, if each came from another worker: {sum(sizes[:-1]) / 1e6:.2f} MB")
        print(f"  the last tally to the client: {sizes[-1] / 1e6:.2f} MB")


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
    # Without the library functions, the inclusive costs no longer fit the total.
    warnings.filterwarnings("ignore", "the recorded figures contradict")
    os.environ["RAYON_NUM_THREADS"] = "1"
    print(f"{os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} before the start")
    report_start()
    with tempfile.TemporaryDirectory() as directory:
        size, calls = make_fleet(Path(directory), arguments.files)
        print(f"{arguments.files:,} files: {size / 1e6:.0f} MB")
        print("local, one thread:", timed(lambda: profconv.read(directory), calls, arguments.repeats))
        for workers in 1, 2:
            cluster = LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            with cluster, Client(cluster) as client:
                watched: Any = Watched(client)
                read = functools.partial(profconv.dask.read, directory, watched)
                print(f"workers: {workers}:", timed(read, calls, arguments.repeats))
                watched.report()
    print(f"the client's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


if __name__ == "__main__":
    main()

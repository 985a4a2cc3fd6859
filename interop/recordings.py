"""Inputs of every kind, each with a total that something other than profconv works out."""

import json
import pickle
import pstats
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from austin.events import AustinSample
from austin.format.collapsed_stack import AustinFileReader
from austin.format.mojo import MojoStreamReader

import go_pprof
from support import DATA, EXAMPLES

Key = tuple[str, int, str]
# Primitive calls, calls, self seconds, inclusive seconds, callers.
Entry = tuple[int, int, float, float, dict[Key, tuple[int, int, float, float]]]


def python_stats(*paths: Path) -> dict[Key, Entry]:
    """Load and merge files with Python's pstats."""
    stats: dict[Key, Entry] = vars(pstats.Stats(*map(str, paths)))["stats"]
    return stats


def tidied_stats(path: Path) -> dict[Key, Entry]:
    """Return Python's entries in whole nanoseconds, after the three repairs that profconv makes on purpose.

    A name loses its memory address; the larger of a function's two counts is its calls, which yappi has
    the other way round; and a caller that lacks an entry gets an empty one.
    """

    def tidy(key: Key) -> Key:
        return key[0], key[1], re.sub(r" at 0x[0-9a-f]+>$", ">", key[2])

    result: dict[Key, Entry] = {}
    for key, (first, second, own, inclusive, callers) in python_stats(path).items():
        edges = {tidy(caller): edge for caller, edge in callers.items()}
        counts = min(first, second), max(first, second)
        result[tidy(key)] = *counts, nanoseconds(own), nanoseconds(inclusive), edges
        for caller in edges:
            result.setdefault(caller, (0, 0, 0, 0, {}))
    return result


def nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def austin_samples(path: Path) -> list[AustinSample]:
    """Read Austin's text or MOJO with austin-python."""
    with path.open("rb") if path.suffix == ".mojo" else path.open() as stream:
        reader = MojoStreamReader if path.suffix == ".mojo" else AustinFileReader
        return [event for event in reader(stream) if isinstance(event, AustinSample)]


def marshal_time(path: Path) -> int:
    return sum(nanoseconds(entry[2]) for entry in python_stats(path).values())


def python2_time(path: Path) -> int:
    """Python 3 cannot load these files, so take the sum that Python 2.7 made."""
    rows = [line.split() for line in (DATA / "python-totals.txt").read_text().splitlines()]
    return next(int(total) for name, total, _ in rows if DATA / name == path)


def pickle_time(path: Path) -> int:
    return sum(nanoseconds(entry[2]) for entry in pickle.loads(path.read_bytes()).values())


def austin_wall(path: Path) -> int:
    return sum(sample.metrics.time or 0 for sample in austin_samples(path)) * 1000


def austin_allocated(path: Path) -> int:
    return sum(max(sample.metrics.memory or 0, 0) for sample in austin_samples(path))


def speedscope_seconds(path: Path) -> int:
    profiles = json.loads(path.read_bytes())["profiles"]
    return sum(nanoseconds(weight) for profile in profiles for weight in profile["weights"])


def pprof_time(path: Path) -> int:
    return go_pprof.top("-symbolize=none", path).total


def pprof_space(path: Path) -> int:
    return go_pprof.top("-symbolize=none", path, unit="B").total


def collapsed_samples(path: Path) -> int:
    return sum(map(int, re.findall(r"^[^#\n].* (\d+)$", path.read_text(), re.MULTILINE)))


def callgrind_totals(path: Path) -> int:
    return sum(map(int, re.findall(r"^totals: (\d+)", path.read_text(), re.MULTILINE)))


def v8_samples(path: Path) -> int:
    return len(json.loads(path.read_bytes())["samples"])


def perf_clock(path: Path) -> int:
    return sum(map(int, re.findall(r" (\d+) +cpu-clock", path.read_text())))


@dataclass(frozen=True)
class Recording:
    """An input, one of its metrics, and how to add that metric up."""

    path: Path
    metric: str
    unit: str
    add_up: Callable[[Path], int]

    @property
    def arguments(self) -> tuple[Path, str]:
        return self.path, f"--metric={self.metric}"

    @property
    def total(self) -> int:
        total = self.add_up(self.path)
        assert total > 0
        return total


RECORDINGS = [
    Recording(EXAMPLES / "shop.prof", "time", "ns", marshal_time),
    Recording(EXAMPLES / "shop.austin", "wall", "ns", austin_wall),
    Recording(EXAMPLES / "shop.speedscope.json", "time", "ns", speedscope_seconds),
    Recording(EXAMPLES / "shop.yep.prof", "cpu", "ns", pprof_time),
    Recording(DATA / "marshal/import-cycle.prof", "time", "ns", marshal_time),
    Recording(DATA / "marshal/cpython-2.7.prof", "time", "ns", python2_time),
    Recording(DATA / "marshal/marshal-2.7.prof", "time", "ns", python2_time),
    Recording(DATA / "pickle/protocol-4.pstat", "time", "ns", pickle_time),
    Recording(DATA / "austin/full.austin", "alloc_space", "B", austin_allocated),
    Recording(DATA / "mojo/mojo4-compressed-full.mojo", "wall", "ns", austin_wall),
    Recording(DATA / "gperftools/big-endian-32.prof", "cpu", "ns", pprof_time),
    Recording(DATA / "heap/growth.heap", "inuse_space", "B", pprof_space),
    Recording(DATA / "pprof/go-heap.pb.gz", "inuse_space", "B", pprof_space),
    Recording(DATA / "pprof/native-inlined.pb.gz", "cpu", "ns", pprof_time),
    Recording(DATA / "callgrind/callgrind.out.parts", "Ir", "count", callgrind_totals),
    Recording(DATA / "collapsed/awkward.folded", "samples", "count", collapsed_samples),
    Recording(DATA / "cpuprofile/node20.cpuprofile", "samples", "count", v8_samples),
    Recording(DATA / "perf/dwarf-inlined.txt", "cpu-clock", "ns", perf_clock),
]

every_recording = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda each: each.path.name)

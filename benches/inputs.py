"""Benchmark inputs, made from a seed. Each maker writes to a path and returns the total in base units."""

import json
import marshal
from collections.abc import Iterator
from pathlib import Path
from random import Random

Key = tuple[str, int, str]
Numbers = tuple[int, int, float, float]


class Program:
    """A call graph in layers, in which a few callees of each function take most of its time."""

    LAYERS = 40

    def __init__(self, functions: int, rng: Random) -> None:
        self.keys: list[Key] = [
            (f"/srv/site/package_{n % 23}/module_{n // 12}.py", 10 + n % 12 * 20, f"function_{n}")
            for n in range(functions)
        ]
        self.callees: list[list[int]] = [[] for _ in range(functions)]
        width = max(1, functions // self.LAYERS)
        for callee in range(1, functions):
            callers = range(max(0, callee - 2 * width), callee)
            for caller in set(rng.choices(callers, k=3)):
                self.callees[caller].append(callee)

    def stacks(self, rng: Random) -> Iterator[list[int]]:
        """Samples as a running program gives them: each shares most frames with the one before."""
        stack = [0]
        while True:
            del stack[max(1, len(stack) - int(rng.expovariate(0.15))) :]
            while (callees := self.callees[stack[-1]]) and rng.random() < 0.87:
                stack.append(callees[min(int(rng.expovariate(2.5)), len(callees) - 1)])
            yield stack

    def pstats(self, path: Path, rng: Random) -> int:
        own = [rng.randrange(1, 10**6) / 1e9 for _ in self.keys]
        callers: list[list[int]] = [[] for _ in self.keys]
        for caller, callees in enumerate(self.callees):
            for callee in callees:
                callers[callee].append(caller)
        inclusive = own.copy()
        stats: dict[Key, tuple[int, int, float, float, dict[Key, Numbers]]] = {}
        for function in reversed(range(len(self.keys))):
            counts = {caller: rng.randrange(1, 50) for caller in callers[function]}
            calls = sum(counts.values()) or 1
            edges: dict[Key, Numbers] = {}
            for caller, count in counts.items():
                share = count / calls
                edges[self.keys[caller]] = (count, count, own[function] * share, inclusive[function] * share)
                inclusive[caller] += inclusive[function] * share
            stats[self.keys[function]] = (calls, calls, own[function], inclusive[function], edges)
        path.write_bytes(marshal.dumps(stats))
        return sum(round(time * 1e9) for time in own)


def pstats_file(path: Path, functions: int, rng: Random) -> int:
    return Program(functions, rng).pstats(path, rng)


def pstats_dir(path: Path, files: int, rng: Random) -> int:
    path.mkdir()
    program = Program(2500, rng)
    return sum(program.pstats(path / f"{n:05}.prof", rng) for n in range(files))


def austin(path: Path, megabytes: int, rng: Random) -> int:
    """The same 100,000 samples over and over, so that the distinct stacks do not grow with the size."""
    program = Program(2500, rng)
    frames = [f";{file}:{name}:{line + 1}" for file, line, name in program.keys]
    stacks = program.stacks(rng)
    samples = [("".join(frames[f] for f in next(stacks)), rng.randrange(900, 1100)) for _ in range(100_000)]
    lines = [f"P7;T0:7{stack} {weight}\n".encode() for stack, weight in samples]
    written = total = 0
    with path.open("wb") as out:
        out.write(b"# austin: 3.7.0\n# interval: 1000\n# mode: wall\n\n")
        while written < megabytes * 10**6:
            for line, (_, weight) in zip(lines, samples, strict=True):
                if written < megabytes * 10**6:
                    written += out.write(line)
                    total += weight * 1000
    return total


def evented_dir(path: Path, files: int, rng: Random) -> int:
    path.mkdir()
    program = Program(1000, rng)
    frames = [{"name": name, "file": file, "line": line} for file, line, name in program.keys]
    total = 0
    for number in range(files):
        events: list[dict[str, object]] = []
        stacks, now = program.stacks(Random(number % 10)), 0
        open_frames: list[int] = []
        for stack in [*(next(stacks).copy() for _ in range(2000)), []]:
            while open_frames != stack[: len(open_frames)]:
                events.append({"type": "C", "frame": open_frames.pop(), "at": now})
            for frame in stack[len(open_frames) :]:
                open_frames.append(frame)
                events.append({"type": "O", "frame": frame, "at": now})
            now += rng.randrange(1, 100) if stack else 0
        profile = {"type": "evented", "unit": "microseconds", "events": events}
        document = {"shared": {"frames": frames}, "profiles": [profile]}
        (path / f"{number:05}.json").write_text(json.dumps(document))
        total += now * 1000
    return total


def tiny_files(path: Path, files: int, rng: Random) -> int:
    path.mkdir()
    counts = [rng.randrange(1, 100) for _ in range(files)]
    for number, count in enumerate(counts):
        (path / f"{number:06}.folded").write_text(f"main;serve;handler_{number % 50} {count}\n")
    return sum(counts)

"""Benchmark inputs, made from a seed. Each maker writes to a path and returns the total in base units."""

import gzip
import json
import marshal
import subprocess
from array import array
from collections import Counter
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
            (f"/srv/site/package_{n // 12 % 23}/module_{n // 12}.py", 10 + n % 12 * 20, f"function_{n}")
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
        # As in real programs, a few functions have most of the self time.
        own = [min(int(1000 * rng.paretovariate(0.8)), 10**9) / 1e9 for _ in self.keys]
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


def sampled(path: Path, samples: int, rng: Random) -> int:
    """speedscope's sampled form, with the frames last, as py-spy writes it."""
    program = Program(2500, rng)
    stacks = program.stacks(rng)
    distinct = [json.dumps(next(stacks), separators=(",", ":")) for _ in range(100_000)]
    listed = ",".join(distinct[n % len(distinct)] for n in range(samples))
    frames = json.dumps([{"name": name, "file": file, "line": line} for file, line, name in program.keys])
    profile = f'"type":"sampled","unit":"milliseconds","samples":[{listed}],"weights":{[10] * samples}'
    path.write_text(f'{{"profiles":[{{{profile}}}],"shared":{{"frames":{frames}}}}}')
    return samples * 10**7


def collapsed(path: Path, jobs: int, rng: Random) -> int:
    """Sorted, with each stack once, as stack collapsers write it. Each job has the same stacks below it."""
    program = Program(2500, rng)
    labels = [f";{name} ({file})" for file, _, name in program.keys]
    stacks = program.stacks(rng)
    counts = Counter("".join(labels[frame] for frame in next(stacks)) for _ in range(10_000))
    with path.open("w") as out:
        for job in range(jobs):
            out.writelines(f"job_{job:04}{stack} {count}\n" for stack, count in sorted(counts.items()))
    return jobs * counts.total()


def gperftools_dir(path: Path, files: int, rng: Random) -> int:
    """Profiles of a C program that is compiled here, so that both tools have its symbols to look up."""
    path.mkdir()
    program = Program(2500, rng)
    binary = path.with_name("program")
    source = "".join(f"int {name}(int x) {{ return x * {line} + 1; }}\n" for _, line, name in program.keys)
    compiler = ["cc", "-g", "-no-pie", "-x", "c", "-", "-o", str(binary)]
    subprocess.run(compiler, input=source + "int main(void) {}\n", text=True, check=True)
    symbols = [line.split() for line in subprocess.check_output(["nm", binary], text=True).splitlines()]
    starts = {symbol[2]: int(symbol[0], 16) for symbol in symbols if len(symbol) == 3}
    addresses = [starts[name] + 8 for _, _, name in program.keys]
    maps = f"00400000-{0x400000 + binary.stat().st_size:08x} r-xp 00000000 00:00 1 {binary}\n"
    period_us = 10_000
    total = 0
    for number in range(files):
        words = array("Q", [0, 3, 0, period_us, 0])
        stacks = program.stacks(Random(number % 40))
        for _ in range(1500):
            stack = next(stacks)
            count = rng.randrange(1, 4)
            words.extend([count, len(stack), *(addresses[frame] for frame in reversed(stack))])
            total += count * period_us * 1000
        words.extend([0, 1, 0])
        (path / f"{number:05}.prof").write_bytes(words.tobytes() + maps.encode())
    return total


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    """A protobuf message of these numbered fields."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def pprof_dir(path: Path, files: int, rng: Random) -> int:
    """The field numbers are those of pprof's profile.proto."""
    path.mkdir()
    program = Program(2500, rng)
    strings = ["", "cpu", "nanoseconds"]
    cpu = message((1, 1), (2, 2))
    tables = [message((1, cpu), (11, cpu), (12, 10**7))]
    for number, (file, line, name) in enumerate(program.keys, 1):
        strings += [name, file]
        tables.append(message((5, message((1, number), (2, len(strings) - 2), (4, len(strings) - 1)))))
        tables.append(
            message((4, message((1, number), (3, 16 * number), (4, message((1, number), (2, line))))))
        )
    tables += [message((6, text.encode())) for text in strings]
    runs = []
    for seed in range(40):
        stacks = program.stacks(Random(seed))
        runs.append([b"".join(varint(frame + 1) for frame in reversed(next(stacks))) for _ in range(1500)])
    total = 0
    for number in range(files):
        costs = [rng.randrange(1, 4) * 10**7 for _ in runs[0]]
        samples = [
            message((2, message((1, stack), (2, varint(cost)))))
            for stack, cost in zip(runs[number % 40], costs, strict=True)
        ]
        (path / f"{number:05}.pb.gz").write_bytes(gzip.compress(b"".join(tables + samples), 1))
        total += sum(costs)
    return total


def tests_dir(path: Path, files: int, rng: Random) -> int:
    """Files that each have 50 stacks, and functions, of their own."""
    path.mkdir()
    for number in range(files):
        stacks = (
            f"main (run.py:1);test_{number} (tests.py:{number + 1});step_{step} 3\n" for step in range(50)
        )
        (path / f"{number:06}.folded").write_text("".join(stacks))
    return files * 150


def sides(path: Path, functions: int, rng: Random) -> int:
    """Two call graphs of one program, with other times."""
    path.mkdir()
    program = Program(functions, rng)
    return program.pstats(path / "base", rng) + program.pstats(path / "new", rng)


def sides_of_runs(path: Path, runs: int, rng: Random) -> int:
    """Each side has so many runs of one program, of about 1 MB each."""
    path.mkdir()
    program = Program(4500, rng)
    total = 0
    for side in ("base", "new"):
        (path / side).mkdir()
        total += sum(program.pstats(path / side / f"{run:03}.prof", rng) for run in range(runs))
    return total


def history(path: Path, runs: int, rng: Random) -> int:
    """Runs of one program with 5,000 functions. They are made in ten checkouts, and some lines shift
    in every tenth."""
    path.mkdir()
    program = Program(5000, rng)
    total = 0
    for run in range(runs):
        if run % 10 == 0:
            program.keys = [(file, line + (n // 12 % 100 == run // 10), name)
                            for n, (file, line, name) in enumerate(program.keys)]  # fmt: skip
            cost = program.pstats(path.with_name("template"), Random(0))
            template = path.with_name("template").read_bytes()
        (path / f"{run}.prof").write_bytes(template.replace(b"/srv/site/", b"/ci/job-%d/" % (run % 10)))
        total += cost
    return total


def tiny_files(path: Path, files: int, rng: Random) -> int:
    path.mkdir()
    counts = [rng.randrange(1, 100) for _ in range(files)]
    for number, count in enumerate(counts):
        (path / f"{number:06}.folded").write_text(f"main;serve;handler_{number % 50} {count}\n")
    return sum(counts)

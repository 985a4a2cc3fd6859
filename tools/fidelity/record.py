#!/usr/bin/env python3
"""Record a workload's call graph and its true stacks from one series of `sys.setprofile` events.

    record.py WORKLOAD DIRECTORY

writes DIRECTORY/WORKLOAD.prof, with the numbers that cProfile would keep, and
DIRECTORY/WORKLOAD.folded.gz, with every stack's self time in nanoseconds. Files are named by their
path below `sys.path`, so a recording says nothing about the machine that made it.
"""

from __future__ import annotations

import functools
import gzip
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from time import perf_counter_ns
from types import FrameType
from typing import Any

from workloads import WORKLOADS

Key = tuple[str, int, str]


@functools.cache
def import_path(file: str) -> str:
    """Return `email/message.py` for `/usr/lib/python3.11/email/message.py`."""
    below = (file.removeprefix(directory + os.sep) for directory in sys.path if directory)
    return min(below, key=len)


class Tally:
    """The counts and times of one function, or of one caller-callee pair."""

    def __init__(self) -> None:
        self.calls = self.primitive_calls = self.self_ns = self.inclusive_ns = self.open_calls = 0

    def leave(self, self_ns: int, inclusive_ns: int) -> None:
        self.open_calls -= 1
        self.calls += 1
        self.self_ns += self_ns
        if not self.open_calls:
            self.primitive_calls += 1
            self.inclusive_ns += inclusive_ns

    def seconds(self) -> tuple[float, float]:
        return self.self_ns / 1e9, self.inclusive_ns / 1e9


class Stack:
    """A node of the true call tree."""

    def __init__(self, key: Key, tallies: list[Tally]) -> None:
        self.key = key
        self.tallies = tallies
        self.self_ns = 0
        self.children: dict[Key, Stack] = {}


class Recorder:
    """Follows calls and returns on a clock that stops while the recorder itself runs."""

    def __init__(self) -> None:
        self.functions: dict[Key, Tally] = {}
        self.callers: dict[Key, dict[Key, Tally]] = {}
        self.root = Stack(("", 0, ""), [])
        self.open: list[tuple[Stack, int]] = [(self.root, 0)]
        self.callee_ns = [0]
        self.now_ns = self.resumed_ns = 0

    def run(self, workload: Callable[[], object]) -> None:
        sys.setprofile(self.on_event)
        workload()
        sys.setprofile(None)

    def on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        self.now_ns += perf_counter_ns() - self.resumed_ns
        if event == "call":
            code = frame.f_code
            self.enter((import_path(code.co_filename), code.co_firstlineno, code.co_name))
        elif event == "c_call":
            self.enter(("~", 0, f"<built-in method {argument.__qualname__}>"))
        elif len(self.open) > 1:
            self.leave()
        self.resumed_ns = perf_counter_ns()

    def enter(self, key: Key) -> None:
        parent = self.open[-1][0]
        stack = parent.children.get(key)
        if stack is None:
            tallies = [self.functions.setdefault(key, Tally())]
            callers = self.callers.setdefault(key, {})
            if parent is not self.root:
                tallies.append(callers.setdefault(parent.key, Tally()))
            stack = parent.children[key] = Stack(key, tallies)
        for tally in stack.tallies:
            tally.open_calls += 1
        self.open.append((stack, self.now_ns))
        self.callee_ns.append(0)

    def leave(self) -> None:
        stack, entered_ns = self.open.pop()
        inclusive_ns = self.now_ns - entered_ns
        self_ns = inclusive_ns - self.callee_ns.pop()
        self.callee_ns[-1] += inclusive_ns
        stack.self_ns += self_ns
        for tally in stack.tallies:
            tally.leave(self_ns, inclusive_ns)

    def pstats(self) -> bytes:
        stats = {}
        for key, tally in self.functions.items():
            callers = {k: (t.calls, t.primitive_calls, *t.seconds()) for k, t in self.callers[key].items()}
            if tally.calls:
                stats[key] = (tally.primitive_calls, tally.calls, *tally.seconds(), callers)
        return marshal.dumps(stats)

    def folded(self) -> Iterator[str]:
        pending = [("", stack) for stack in self.root.children.values()]
        while pending:
            prefix, stack = pending.pop()
            _file, _line, name = stack.key
            frames = prefix + name
            if stack.self_ns:
                yield f"{frames} {stack.self_ns}\n"
            pending.extend((frames + ";", child) for child in stack.children.values())


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in WORKLOADS:
        sys.exit(f"{__doc__}\nWorkloads: {' '.join(WORKLOADS)}")
    name, directory = sys.argv[1:]
    recorder = Recorder()
    recorder.run(WORKLOADS[name]())
    os.makedirs(directory, exist_ok=True)
    with open(os.path.join(directory, f"{name}.prof"), "wb") as graph:
        graph.write(recorder.pstats())
    with gzip.open(os.path.join(directory, f"{name}.folded.gz"), "wt") as stacks:
        stacks.writelines(sorted(recorder.folded()))


if __name__ == "__main__":
    main()

"""Benchmark inputs that real profilers record here. Each returns a total by the profiler's own tools."""

import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

C_PROGRAM = """
static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { return fib(34) == 0; }
"""
PARSE_LIBRARY = """
import ast, glob, os
for file in glob.glob(os.path.dirname(os.__file__) + "/*.py"):
    ast.dump(ast.parse(open(file, "rb").read()))
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def perf_data(path: Path, runs: int, _: Random) -> int:
    """The nanoseconds of cpu-clock in so many runs of a small program."""
    binary = path.with_name("program")
    subprocess.run(["cc", "-g", "-x", "c", "-", "-o", binary], input=C_PROGRAM, text=True, check=True)
    loop = f'for run in $(seq {runs}); do "$0"; done'
    output("perf", "record", "-e", "cpu-clock:u", "-F", "20000", "-g", "-o", path, "sh", "-c", loop, binary)
    return sum(map(int, output("perf", "script", "-i", path, "-F", "period", "-G").split()))


def jfr(path: Path, copies: int, _: Random) -> int:
    """The bytes that javac allocates, with small buffers for many events. Recordings can be joined."""
    one = path.with_name("one.jfr")
    source = path.with_name("Empty.java")
    source.write_text("class Empty {}")
    settings = f"filename={one},settings=profile,jdk.ObjectAllocationInNewTLAB#enabled=true"
    output(
        "javac", "-J-XX:TLABSize=2k", "-J-XX:-ResizeTLAB", f"-J-XX:StartFlightRecording={settings}", source
    )
    path.write_bytes(one.read_bytes() * copies)
    events = output(
        "jfr", "print", "--xml", "--stack-depth", "0", "--events", "ObjectAllocationInNewTLAB", one
    )
    return copies * sum(map(int, re.findall(r'"tlabSize">(\d+)<', events)))


def memray(path: Path, _size: int, _: Random) -> int:
    """The peak of parsing Python's standard library, with every small allocation traced."""
    output(
        sys.executable, "-m", "memray", "run", "--trace-python-allocators", "-o", path, "-c", PARSE_LIBRARY
    )
    peak = "import memray, sys; print(memray.FileReader(sys.argv[1]).metadata.peak_memory)"
    return int(output(sys.executable, "-c", peak, path))


def viztracer(path: Path, n: int, _: Random) -> int:
    """The calls of a recursive fib(n)."""
    program = path.with_name("fib.py")
    program.write_text(f"def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib({n})\n")
    output(sys.executable, "-m", "viztracer", "-o", path.with_suffix(".json"), program)
    path.with_suffix(".json").rename(path)
    return sum(event["ph"] == "X" for event in json.loads(path.read_bytes())["traceEvents"])

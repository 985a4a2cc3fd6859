"""A function stays one when its program is rebuilt with a closure, a generic and some lines added.

Each program in programs/ spins for 150 ms in one closure, 500 ms in the next, and 900 ms in `total`.
Verdicts on fresh samples can go wrong on a busy machine, so only `make check-rebuilds` runs this file.
"""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

from support import PROFCONV, ROOT, run, table

PROGRAMS = ROOT / "interop/programs"
# Builds the source, and returns the command that records it at a scale into a file.
Builder = Callable[[Path], Callable[[str, Path], list[str | Path]]]


def native(*compiler: str) -> Builder:
    def build(source: Path) -> Callable[[str, Path], list[str | Path]]:
        program = source.with_name("shop")
        run(*compiler, "-g", source, "-o", program)
        profiler = ["env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE_FREQUENCY=250"]
        return lambda scale, output: [*profiler, f"CPUPROFILE={output}", program, scale]

    return build


def go(source: Path) -> Callable[[str, Path], list[str | Path]]:
    releases = run("go", "list", "-f", "{{context.ReleaseTags}}", "runtime")
    assert "go1.20" in releases, "a merge needs first lines, which Go's profiles have since 1.20"
    run("go", "build", "-o", source.with_name("shop"), source)
    return lambda scale, output: ["env", "GODEBUG=asyncpreemptoff=1", source.with_name("shop"), scale, output]


def java(source: Path) -> Callable[[str, Path], list[str | Path]]:
    run("javac", "-J-XX:TieredStopAtLevel=1", source)
    return lambda scale, output: ["java", "-Xint", "-cp", source.parent, "Shop", scale, output]


def node(source: Path) -> Callable[[str, Path], list[str | Path]]:
    profiler = ["node", "--no-turbo-inlining", "--cpu-prof", f"--cpu-prof-dir={source.parent}"]
    return lambda scale, output: [*profiler, f"--cpu-prof-name={output.name}", source, scale]


# The source, its builder, and what tells a closure of `run` from other functions.
LANGUAGES: dict[str, tuple[str, Builder, str]] = {
    "c++": ("shop.cc", native("g++"), "::operator()"),
    "rust": ("shop.rs", native("rustc", "-O", "--edition=2024"), "shop::main::{closure"),
    "go": ("shop.go", go, "main.run.func"),
    "java": ("Shop.java", java, "lambda$run$"),
    "node": ("shop.js", node, "(anonymous)"),
}


def record(language: str, directory: Path) -> tuple[Path, Path, Path]:
    """Record the old build, the new one, and the new one with its last closure's work doubled."""
    name, build, _ = LANGUAGES[language]
    lines = (PROGRAMS / name).read_text().splitlines(keepends=True)
    old, new, slow = directory / "old/a.out", directory / "new/a.out", directory / "new/slow.out"
    for scales, text in (
        ({old: "1"}, "".join(line for line in lines if not line.endswith("// added\n"))),
        ({new: "1", slow: "2"}, "".join(lines)),
    ):
        source = next(iter(scales)).with_name(name)
        source.parent.mkdir()
        source.write_text(text)
        command = build(source)
        for output, scale in scales.items():
            run(*command(scale, output), silent=False)
    return old, new, slow


def heavy_closures(mark: str, *inputs: Path) -> list[dict[str, str]]:
    """The two closures that both builds have, the lighter first. Node's script is no closure of `run`."""
    rows = table(*inputs, "--sort", "inclusive")
    whole = sum(int(row["self"]) for row in rows)
    closures = [row for row in rows if mark in row["function"] and "node:" not in row["file"]]
    return [row for row in reversed(closures) if 0.05 < int(row["inclusive"]) / whole < 0.7]


def gate(base: Path, new: Path) -> subprocess.CompletedProcess[str]:
    limits = ["--fail-above", "30", "--min-share", "8"]
    command = [str(PROFCONV), "diff", str(base), str(new), *limits, "--to", "json", "-o", "-", "-qq"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("language", LANGUAGES)
def test_functions_survive_a_rebuild(language: str, tmp_path: Path) -> None:
    old, new, slow = record(language, tmp_path)
    mark = LANGUAGES[language][2]

    each = [heavy_closures(mark, recording) for recording in (old, new)]
    sums = [int(a["inclusive"]) + int(b["inclusive"]) for a, b in zip(*each, strict=True)]
    assert len(sums) == 2
    assert [int(row["inclusive"]) for row in heavy_closures(mark, old, new)] == sums

    def totals(*inputs: Path) -> list[tuple[str, int]]:
        return [
            (row["function"], int(row["inclusive"])) for row in table(*inputs) if "total" in row["function"]
        ]

    apart = totals(old) + totals(new)
    assert dict(totals(old, new)) == {
        name: sum(n for other, n in apart if other == name) for name, _ in apart
    }

    unchanged = gate(old, new)
    assert unchanged.returncode == 0, unchanged.stdout + unchanged.stderr

    slowed = gate(old, slow)
    assert slowed.returncode == 3, slowed.stdout + slowed.stderr
    blamed = [(found["function"], found["line"]) for found in json.loads(slowed.stdout)["regressions"]]
    doubled = heavy_closures(mark, slow)[-1]
    assert blamed == [(doubled["function"], int(doubled["line"]))]

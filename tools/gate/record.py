#!/usr/bin/env python3
"""Record real libraries before and after four kinds of commit, for score.py.

    record.py DIRECTORY [LIBRARY...]

Run it with a Python that has requirements.txt installed. It writes DIRECTORY/LIBRARY-PROFILER/SIDE/runN,
with the sides of one library in random order and a busy loop beside a third of the runs.
"""

from __future__ import annotations

import importlib.util
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import edits

RUNS = 5
SIDES = ["base", "same", "refactored", "extracted", "slower"]


class Functions(NamedTuple):
    """Which functions are changed, each as FILE:NAME. All take between a tenth and a half of the run."""

    slowed: str
    moved: str
    renamed: str
    extracted: str


LIBRARIES = {
    "tomli": Functions(
        "_parser.py:parse_key", "_parser.py:skip_chars", "parse_inline_table", "_parser.py:parse_value"
    ),
    "yaml": Functions(
        "scanner.py:need_more_tokens", "scanner.py:scan_plain", "parse_node", "scanner.py:check_token"
    ),
    "jinja2": Functions(
        "environment.py:_compile", "nodes.py:iter_child_nodes", "blockvisit", "parser.py:subparse"
    ),
    "mistune": Functions(
        "core.py:_get_method", "renderers/html.py:render_token", "_parse_list_item", "inline_parser.py:parse"
    ),
    "packaging": Functions(
        "version.py:__str__", "specifiers.py:_coerce_version", "_compare_equal", "specifiers.py:contains"
    ),
    "tabulate": Functions(
        "__init__.py:_afterpoint", "__init__.py:_type", "_align_column", "__init__.py:_more_generic"
    ),
}


def check_out(library: str, side: str, checkout: Path) -> None:
    """Copies the installed library into a project's checkout, and makes the side's commit."""
    installed = importlib.util.find_spec(library)
    assert installed and installed.origin, f"{library} is not installed"
    source = checkout / library
    shutil.copytree(Path(installed.origin).parent, source, ignore=shutil.ignore_patterns("*.pyc", "*.so"))
    shutil.copy(Path(__file__).with_name("workloads.py"), checkout)

    def located(function: str) -> tuple[Path, str]:
        file, name = function.split(":")
        return source / file, name

    functions = LIBRARIES[library]
    if side == "same":
        for file in source.rglob("*.py"):
            edits.comment(file)
    elif side == "refactored":
        edits.move(*located(functions.moved))
        edits.rename(source, functions.renamed)
    elif side == "extracted":
        edits.extract(*located(functions.extracted))
    elif side == "slower":
        edits.slow_down(*located(functions.slowed))
    subprocess.run([sys.executable, "-m", "compileall", "-q", checkout], check=True)


def record(profiler: str, job: list[str | Path], output: Path, is_busy: bool) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    py_spy = Path(sys.executable).with_name("py-spy")
    commands: dict[str, list[str | Path]] = {
        "cprofile": [sys.executable, "-m", "cProfile", "-o", output],
        "pyspy": [py_spy, "record", "-f", "speedscope", "-r", "250", "-o", output, "--", sys.executable],
    }
    busy_loop = subprocess.Popen([sys.executable, "-c", "while True: pass"]) if is_busy else None
    try:
        # py-spy at times exits with 1 after a good recording, so the file is the sign of success.
        environment = os.environ | {"PYTHONHASHSEED": "0"}
        done = subprocess.run([*commands[profiler], *job], env=environment, capture_output=True)
    finally:
        if busy_loop:
            busy_loop.kill()
            busy_loop.wait()
    if not output.exists() or b"Traceback" in done.stderr:
        sys.exit(f"{output} was not recorded: {done.stderr.decode()}")


def main() -> None:
    directory = Path(sys.argv[1])
    for library in sys.argv[2:] or LIBRARIES:
        with tempfile.TemporaryDirectory() as scratch:
            for side in SIDES:
                check_out(library, side, Path(scratch, side, "app"))
            runs = list(itertools.product(["cprofile", "pyspy"], SIDES, range(RUNS)))
            random.shuffle(runs)
            for profiler, side, run in runs:
                folder = directory / f"{library}-{profiler}"
                job: list[str | Path] = [Path(scratch, side, "app", "workloads.py"), library]
                record(profiler, job, folder / side / f"run{run}", is_busy=random.random() < 1 / 3)
                (folder / "culprit").write_text(LIBRARIES[library].slowed.split(":")[1])


if __name__ == "__main__":
    main()

"""`--depfile`, read by make and by ninja."""

import os
import subprocess
from pathlib import Path

import pytest

from support import PROFCONV

NAMES = ["a", "test[1-2]", "c d", "e#f", "g$h", "100%", "k:l", "é"]
COMMAND = "{profconv} runs --to svg,json -o out/ --depfile out.d"
RULES = {
    "make": ("Makefile", f"out/runs.svg:\n\t{COMMAND}\n-include out.d\n"),
    "ninja": (
        "build.ninja",
        f"rule convert\n  command = {COMMAND}\n  depfile = out.d\n"
        "build out/runs.svg out/runs.profconv.json: convert\n",
    ),
}


@pytest.mark.parametrize("tool", RULES)
def test_an_output_is_rebuilt_exactly_when_an_input_changes_or_goes(tool: str, tmp_path: Path) -> None:
    file_name, rules = RULES[tool]
    (tmp_path / file_name).write_text(rules.format(profconv=PROFCONV))
    runs = tmp_path / "runs"
    runs.mkdir()
    for name in NAMES:
        (runs / name).write_text("a;b 1\n")

    def rebuilds() -> bool:
        done = subprocess.run([tool], cwd=tmp_path, capture_output=True, text=True, check=True)
        # The inputs are put into the past, so that the test does not depend on the clock's resolution.
        for path in [runs, *runs.iterdir()]:
            os.utime(path, (1e9, 1e9))
        return "read;" in done.stdout + done.stderr

    assert rebuilds()
    assert not rebuilds()
    for name in NAMES:
        os.utime(runs / name, (4e9, 4e9))
        assert rebuilds(), name
        assert not rebuilds(), name
    for name in NAMES[1:]:
        (runs / name).unlink()
        os.utime(runs, (4e9, 4e9))
        assert rebuilds(), name
        assert not rebuilds(), name

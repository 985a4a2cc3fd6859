"""inferno and flamegraph.pl on profconv's collapsed stacks. Both warn about lines that they ignore."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from recordings import Recording, every_recording
from support import convert, run

both_tools = pytest.mark.parametrize("tool", ["inferno-flamegraph", "flamegraph.pl"])


def boxes(tool: str, path: Path) -> list[tuple[str, int]]:
    """Draw a flame graph and return each box's name and count. A differential graph's would not parse."""
    svg = ElementTree.fromstring(run(tool, "--minwidth", "0", path))
    found = []
    for title in svg.iterfind(".//{*}g/{*}title"):
        box = re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text or "")
        assert box, title.text
        found.append((box[1], int(box[2].replace(",", ""))))
    return found


@both_tools
@every_recording
def test_every_line_counts(tool: str, recording: Recording, tmp_path: Path) -> None:
    assert ("all", recording.total) in boxes(tool, convert(tmp_path / "out.folded", *recording.arguments))


@both_tools
def test_awkward_names_get_a_box_each(
    tool: str, awkward: Path, awkward_costs: list[int], tmp_path: Path
) -> None:
    drawn = boxes(tool, convert(tmp_path / "out.folded", awkward))
    assert sorted(count for _, count in drawn) == [*awkward_costs, sum(awkward_costs)]

"""`--rows`, `--by`, `--list` and `dot`, against pstats, Go's pprof, gprof2dot and Graphviz."""

import io
import json
import pstats
import re
from pathlib import Path

import go_pprof
from support import EXAMPLES, PROGRAM, TOOLS, convert, run, table

TRACED = EXAMPLES / "shop.prof"
SAMPLED = EXAMPLES / "shop.austin"


def test_rows_are_those_that_pstats_prints() -> None:
    printed = io.StringIO()
    pstats.Stats(str(TRACED), stream=printed).print_stats("encoder.py")
    lines = re.findall(
        r"^ *(\d+)\S* +(\S+) +\S+ +(\S+) +\S+ .*:(\d+)\((.*)\)$", printed.getvalue(), re.MULTILINE
    )
    ours = [
        (
            row["calls"],
            f"{int(row['self']) / 1e9:.3f}",
            f"{int(row['inclusive']) / 1e9:.3f}",
            row["line"],
            row["function"],
        )
        for row in table(TRACED, "--rows", "encoder.py")
    ]
    assert len(lines) > 3 and sorted(ours) == sorted(lines)


def test_files_are_those_of_pprof(tmp_path: Path) -> None:
    theirs = go_pprof.top("-files", convert(tmp_path / "out.pb.gz", SAMPLED, "--paths", "full"))
    rows = [row for row in table(SAMPLED, "--by", "file", "--paths", "full") if row["file"] != "(none)"]
    assert len(rows) > 3
    for row in rows:
        assert (int(row["self"]), int(row["inclusive"])) == (
            theirs.flat[row["file"]],
            theirs.cum[row["file"]],
        )


def test_a_listing_is_that_of_pprof(tmp_path: Path) -> None:
    profile = convert(tmp_path / "out.pb.gz", SAMPLED)
    report = run(
        "pprof",
        "-list",
        "Category.find",
        "-unit=ns",
        f"-source_path={PROGRAM}",
        "-trim_path=/srv/shop",
        profile,
    )
    lines = re.findall(r"^ *(\d+ns|\.) +(\d+)ns +(\d+):(.*)$", report, re.MULTILINE)
    theirs = [(line, own.strip(".ns") or "0", inclusive, text) for own, inclusive, line, text in lines]
    rows = table(SAMPLED, "--list", "Category.find", "--source-root", PROGRAM)
    ours = [
        (row["line"], row["self"], row["inclusive"], row["source"]) for row in rows if row["inclusive"] != "0"
    ]
    assert len(theirs) > 3 and ours == theirs


def calls_drawn(graph: Path) -> dict[tuple[str, str], int]:
    """Each edge's number of calls, by the names of its ends, as Graphviz reads them."""
    drawn = json.loads(run("dot", "-Tjson0", graph))
    # gprof2dot writes `module:line:name`.
    names = [re.split(r"\\n", node["label"])[0].split(":")[-1] for node in drawn["objects"]]
    counts = [(edge, re.search(r"([\d,]+)×", edge["label"])) for edge in drawn["edges"]]
    return {
        (names[edge["tail"]], names[edge["head"]]): int(count[1].replace(",", ""))
        for edge, count in counts
        if count
    }


def test_the_call_graph_has_the_calls_that_gprof2dot_draws(tmp_path: Path) -> None:
    run(TOOLS / "venv/bin/gprof2dot", "-f", "pstats", TRACED, "-o", tmp_path / "theirs.dot")
    theirs = calls_drawn(tmp_path / "theirs.dot")
    ours = calls_drawn(convert(tmp_path / "ours.dot", TRACED))
    # Several functions share such names as `<genexpr>`, so their edges cannot be told apart here.
    named = {ends: calls for ends, calls in theirs.items() if all(name.isidentifier() for name in ends)}
    # On a function's calls of itself, gprof2dot writes only the primitive ones.
    del named["find", "find"]
    assert len(named) > 10 and {ends: ours.get(ends) for ends in named} == named


def test_graphviz_draws_awkward_names_as_text(awkward: Path, tmp_path: Path) -> None:
    svg = run("dot", "-Tsvg", convert(tmp_path / "out.dot", awkward))
    assert svg.count('class="node"') == len(table(awkward)) and "<script" not in svg

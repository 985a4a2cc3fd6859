"""Python's pstats and snakeviz on profconv's pstats output, and pstats as the reference for tables."""

import pstats
from io import StringIO
from pathlib import Path

import pytest
from snakeviz.stats import json_stats, table_rows

from recordings import Key, Recording, every_recording, nanoseconds, python_stats, tidied_stats
from support import convert, table


def key_of(row: dict[str, str]) -> Key:
    return row["file"], int(row["line"]), row["function"]


def with_file(key: Key) -> Key:
    """Built-ins have no file in the `profile` module's output, and `~` in cProfile's and profconv's."""
    return key[0] or "~", key[1], key[2]


@every_recording
def test_pstats_and_snakeviz_load_it(recording: Recording, tmp_path: Path) -> None:
    output = convert(tmp_path / "out.prof", *recording.arguments)
    stats = pstats.Stats(str(output), stream=StringIO())
    stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
    entries = python_stats(output)
    scale = 1e9 if recording.unit == "ns" else 1
    assert sum(round(entry[2] * scale) for entry in entries.values()) == recording.total

    assert len(table_rows(stats)) == len(entries)
    linked = {key for callee, entry in entries.items() for caller in entry[4] for key in (caller, callee)}
    assert len(json_stats(stats)) == len(linked) > 0


def test_a_round_trip_changes_no_figure(pstats_file: Path, tmp_path: Path) -> None:
    before = tidied_stats(pstats_file)
    after = python_stats(convert(tmp_path / "out.prof", pstats_file, "--paths=full"))
    assert len(after) == len(before)
    for key, entry in before.items():
        primitive, calls, own, inclusive, callers = after[with_file(key)]
        assert (primitive, calls, nanoseconds(own), nanoseconds(inclusive)) == entry[:4], key
        assert len(callers) == len(entry[4]), key
        for caller, edge in entry[4].items():
            # The `profile` module records only the number of calls.
            written = callers[with_file(caller)]
            assert (written[0] if isinstance(edge, int) else written) == pytest.approx(edge, abs=1e-9)


def test_csv_figures_equal_pythons(pstats_file: Path) -> None:
    rows = {key_of(row): row for row in table(pstats_file, "--paths=full")}
    stats = tidied_stats(pstats_file)
    assert rows.keys() == stats.keys()
    for key, (primitive, calls, own, inclusive, _) in stats.items():
        row = rows[key]
        assert (int(row["self"]), int(row["inclusive"])) == (own, inclusive), key
        assert (int(row["calls"] or 0), int(row["primitive_calls"] or 0)) == (calls, primitive), key
        for column, cost, count in (
            ("self_per_call", own, calls),
            ("inclusive_per_call", inclusive, primitive),
        ):
            expected = pytest.approx(cost / count, abs=0.001) if count else None
            assert (float(row[column]) if row[column] else None) == expected, key


@pytest.mark.parametrize("order", [*pstats.Stats.sort_arg_dict_default, "calls,name", "file,time"])
def test_sort_order_equals_pythons(pstats_file: Path, order: str) -> None:
    stats = pstats.Stats(str(pstats_file))
    vars(stats)["stats"] = tidied_stats(pstats_file)
    # Python leaves ties in the file's order, so the standard name breaks them on both sides.
    expected = vars(stats.sort_stats(*order.split(","), "stdname"))["fcn_list"]
    assert [key_of(row) for row in table(pstats_file, "--paths=full", f"--sort={order},stdname")] == expected

"""Go's pprof on profconv's pprof output, and as the reference for the filters."""

from collections import Counter
from pathlib import Path

import pytest

from go_pprof import top, traces
from recordings import RECORDINGS, Recording, austin_samples, every_recording, nanoseconds, python_stats
from support import DATA, EXAMPLES, convert, run


@every_recording
def test_total_equals_the_inputs(recording: Recording, tmp_path: Path) -> None:
    report = top(convert(tmp_path / "out.pb.gz", *recording.arguments), unit=recording.unit)
    assert report.total == sum(report.flat.values()) == recording.total


def test_self_times_equal_pythons(pstats_file: Path, tmp_path: Path) -> None:
    report = top(convert(tmp_path / "out.pb.gz", pstats_file, "--paths=full"))
    expected = [nanoseconds(entry[2]) for entry in python_stats(pstats_file).values()]
    assert sorted(filter(None, report.flat.values())) == sorted(filter(None, expected))


def test_names_survive_and_stay_apart(awkward: Path, awkward_costs: list[int], tmp_path: Path) -> None:
    flat = top(convert(tmp_path / "out.pb.gz", awkward)).flat
    assert sorted(flat.values()) == awkward_costs
    assert sorted(flat, key=flat.__getitem__)[:6] == [
        "<module>",
        "<built-in method time.sleep>",
        "vec<int>::push(int)",
        "__init__ (app.py:10)",
        "__init__ (app.py:20)",
        "__init__ (other.py)",
    ]


@pytest.mark.parametrize(
    ("source", "filters"),
    [
        (EXAMPLES / "shop.austin", "focus=checkout"),
        (EXAMPLES / "shop.austin", r"focus=encoder\.py"),
        (EXAMPLES / "shop.austin", "ignore=find|ship"),
        (EXAMPLES / "shop.austin", "hide=iterencode"),
        (EXAMPLES / "shop.austin", r"hide=shop\.py"),
        (EXAMPLES / "shop.austin", "show=^Cart"),
        (EXAMPLES / "shop.austin", "focus=sign ignore=_list hide=sign show=Invoice|dumps|main"),
        (EXAMPLES / "shop.speedscope.json", "focus=Cart hide=genexpr"),
        (EXAMPLES / "shop.prof", "ignore=subtotal hide=built-in"),
        (EXAMPLES / "shop.yep.prof", "focus=crc_byte"),
        (EXAMPLES / "shop.yep.prof", "hide=crc32_block"),
        (EXAMPLES / "shop.yep.prof", "show=crc_byte|checksum_sign"),
    ],
    ids=lambda value: value.name if isinstance(value, Path) else value,
)
def test_filters_agree(source: Path, filters: str, tmp_path: Path) -> None:
    options = [f"--{option}" for option in filters.split()]
    whole = convert(tmp_path / "whole.pb.gz", source, "--symbols", EXAMPLES / "checksum.so")
    expected = traces(*options, whole)
    assert expected and expected != traces(whole)
    # pprof drops a sample whose frames are all hidden. profconv keeps its cost.
    selected = traces(*(option for option in options if option.startswith(("--focus", "--ignore"))), whole)
    expected[("[no stack]",)] += selected.total() - expected.total()

    actual = traces(convert(tmp_path / "filtered.pb.gz", whole, *options))
    assert without_places(actual) == without_places(+expected)


def without_places(stacks: Counter[tuple[str, ...]]) -> Counter[tuple[str, ...]]:
    """Take ` (file)` off the names: a function loses it when its namesake is filtered out."""
    bare: Counter[tuple[str, ...]] = Counter()
    for stack, cost in stacks.items():
        bare[tuple(name.partition(" (")[0] for name in stack)] += cost
    return bare


def test_diff_equals_pprofs_own(tmp_path: Path) -> None:
    base, new = EXAMPLES / "shop.austin", tmp_path / "new.austin"
    # The new run has lost its waiting, and does its searching twice.
    lines = [line for line in base.read_text().splitlines(keepends=True) if ":ship:" not in line]
    new.write_text("".join(line * (2 if ":Category.find:" in line else 1) for line in lines))
    leaves: Counter[str] = Counter()
    for sample in austin_samples(base):
        leaves[sample.frames[-1].function if sample.frames else ""] += sample.metrics.time * 1000

    actual = top(convert(tmp_path / "diff.pb.gz", "diff", base, new))
    changed = {name: cost for name, cost in actual.flat.items() if cost}
    assert changed == {"ship": -leaves["ship"], "Category.find": leaves["Category.find"]}
    sides = [convert(tmp_path / f"{side.stem}.pb.gz", side) for side in (base, new)]
    assert actual == top("-diff_base", *sides)


@pytest.mark.parametrize(
    ("original", "unit"),
    [
        (DATA / "pprof/go-heap.pb.gz", "B"),
        (DATA / "pprof/uncompressed.pb", "ns"),
        (DATA / "pprof/native-inlined.pb.gz", "ns"),
    ],
    ids=lambda value: value.name if isinstance(value, Path) else value,
)
def test_output_merges_and_compares_with_its_original(original: Path, unit: str, tmp_path: Path) -> None:
    ours = convert(tmp_path / "ours.pb.gz", original, "--paths=full")
    alone = top("-symbolize=none", original, unit=unit)
    assert top("-symbolize=none", ours, original, unit=unit).total == 2 * alone.total
    assert sum(top("-symbolize=none", "-diff_base", original, ours, unit=unit).flat.values()) == 0

    def timing(path: Path) -> list[str]:
        lines = run("pprof", "-symbolize=none", "-raw", path).splitlines()
        return [line for line in lines if line.startswith(("Period", "Time", "Duration"))]

    assert timing(ours) == timing(original) != []


def test_a_mixed_directory_adds_up(tmp_path: Path) -> None:
    expected = sum(recording.total for recording in RECORDINGS if recording.path.parent == EXAMPLES)
    assert top(convert(tmp_path / "out.pb.gz", EXAMPLES)).total == expected

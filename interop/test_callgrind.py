"""Valgrind's callgrind_annotate on profconv's callgrind output."""

import re
from collections import Counter
from pathlib import Path

from recordings import Recording, austin_samples, every_recording, tidied_stats
from support import EXAMPLES, convert, run

ROOT = "???:[root]"
# These record inclusive times of twice the total, which profconv has to scale down.
THREADED = {"cpython-3.12-threads.prof", "yappi.pstat"}


def annotate(path: Path, *, inclusive: bool) -> tuple[int, dict[str, int]]:
    """Return the first event's total, and its cost by `file:function`."""
    events = re.search(r"^events: (\S+)", path.read_text(), re.MULTILINE)
    assert events
    options = ["--auto=no", "--threshold=100", "--show-percs=no", f"--show={events[1]}"]
    # In a directory above the sources, callgrind_annotate would list a function under two paths.
    report = run(
        "callgrind_annotate", *options, f"--inclusive={'yes' if inclusive else 'no'}", path, cwd=path.parent
    )
    rows = re.findall(r"^ *([\d,]+|\.) +(.+?)(?: \[[^]]*\])?$", report, re.MULTILINE)
    costs = {name: int(cost.replace(",", "").replace(".", "0")) for cost, name in rows}
    assert len(costs) == len(rows)
    return costs.pop("PROGRAM TOTALS"), costs


def by_bare_name(costs: dict[str, int]) -> Counter[tuple[str, int]]:
    """Count the rows of each name and cost, without the ` (file:line)` that keeps namesakes apart."""
    return Counter(
        (re.sub(r" \([^()]*\)$", "", name), cost) for name, cost in costs.items() if cost and name != ROOT
    )


@every_recording
def test_total_is_right_and_nothing_exceeds_it(recording: Recording, tmp_path: Path) -> None:
    output = convert(tmp_path / "out.callgrind", *recording.arguments)
    total, own = annotate(output, inclusive=False)
    assert total == sum(own.values()) == recording.total
    total, inclusive = annotate(output, inclusive=True)
    assert total == max(inclusive.values()) == recording.total
    assert [name for name in own if inclusive[name] < own[name]] == []


def test_figures_equal_pythons(pstats_file: Path, tmp_path: Path) -> None:
    output = convert(tmp_path / "out.callgrind", pstats_file, "--paths=full")
    entries = [
        (f"{file or '???'}:{name}", entry) for (file, _, name), entry in tidied_stats(pstats_file).items()
    ]
    total, own = annotate(output, inclusive=False)
    assert total == sum(entry[2] for _, entry in entries)
    assert by_bare_name(own) == Counter((name, entry[2]) for name, entry in entries if entry[2])

    _, inclusive = annotate(output, inclusive=True)
    assert max(inclusive.values()) <= total
    if pstats_file.name not in THREADED:
        assert by_bare_name(inclusive) == Counter(
            (name, min(entry[3], total)) for name, entry in entries if entry[3]
        )


def test_recursive_stacks_count_once(tmp_path: Path) -> None:
    expected: Counter[str] = Counter()
    for sample in austin_samples(EXAMPLES / "shop.austin"):
        # austin-python reads the marker `:INVALID:` as a function without a file.
        names = {f"{frame.filename or '???'}:{frame.function}" for frame in sample.frames or ()}
        for name in names or {"???:[no stack]"}:
            expected[name] += sample.metrics.time * 1000
    _, costs = annotate(convert(tmp_path / "out.callgrind", EXAMPLES / "shop.austin"), inclusive=True)
    del costs[ROOT]
    assert costs == expected


def test_awkward_names_stay_apart(awkward: Path, awkward_costs: list[int], tmp_path: Path) -> None:
    _, costs = annotate(convert(tmp_path / "out.callgrind", awkward), inclusive=False)
    assert sorted(filter(None, costs.values())) == awkward_costs

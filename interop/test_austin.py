"""austin-python's reader and converters on profconv's Austin output."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from recordings import Recording, austin_allocated, austin_samples, austin_wall, every_recording
from support import DATA, EXAMPLES, convert, run

BIN = Path(sys.executable).parent
FULL = DATA / "austin/full.austin"


def sums(path: Path) -> Counter[tuple[object, ...]]:
    """Add up idle time, other time, gained and lost memory by process, thread and stack."""
    result: Counter[tuple[object, ...]] = Counter()
    for sample in austin_samples(path):
        frames = tuple((frame.filename, frame.function, frame.line) for frame in sample.frames or ())
        stack, memory = (sample.pid, sample.thread, frames), sample.metrics.memory or 0
        result["idle" if sample.idle else "busy", stack] += sample.metrics.time or 0
        result["gained" if memory > 0 else "lost", stack] += abs(memory)
    return +result


@every_recording
def test_total_equals_the_inputs(recording: Recording, tmp_path: Path) -> None:
    output = convert(tmp_path / "out.austin", *recording.arguments)
    if recording.unit == "B":
        assert austin_allocated(output) == recording.total
    else:
        # The format has whole microseconds, and counts pass for them.
        expected = recording.total * (1000 if recording.unit == "count" else 1)
        assert abs(austin_wall(output) - expected) <= 500


@pytest.mark.parametrize("source", [EXAMPLES / "shop.austin", FULL], ids=["wall", "full"])
def test_every_stack_survives(source: Path, tmp_path: Path) -> None:
    assert sums(convert(tmp_path / "out.austin", source, "--paths=full")) == sums(source)


def test_cpu_time_is_the_time_that_was_not_idle(tmp_path: Path) -> None:
    output = convert(tmp_path / "out.austin", FULL, "--paths=full", "--metric=cpu")
    assert "# mode: cpu\n" in output.read_text()
    assert sums(output) == {key: value for key, value in sums(FULL).items() if key[0] == "busy"}


def test_memory_keeps_gains_and_losses(tmp_path: Path) -> None:
    source = DATA / "austin/memory.austin"
    changes = [int(line.split()[-1]) for line in source.read_text().splitlines() if line.startswith("P")]
    written = [sample.metrics.memory for sample in austin_samples(convert(tmp_path / "out.austin", source))]
    assert sum(written) == sum(changes)
    assert sum(map(abs, written)) == sum(map(abs, changes))


@pytest.mark.parametrize(
    ("source", "metric"),
    [
        (FULL, "wall"),
        (FULL, "cpu"),
        (EXAMPLES / "shop.prof", "time"),
        (DATA / "austin/memory.austin", "alloc_space"),
    ],
    ids=["full", "cpu", "wall", "memory"],
)
@pytest.mark.parametrize("converter", ["austin2speedscope", "austin2pprof", "austin-compress"])
def test_converters_take_every_mode(converter: str, source: Path, metric: str, tmp_path: Path) -> None:
    run(BIN / converter, convert(tmp_path / "out.austin", source, "--metric", metric), tmp_path / "result")
    assert (tmp_path / "result").stat().st_size > 0


def test_awkward_names_stay_one_frame_each(awkward: Path, awkward_costs: list[int], tmp_path: Path) -> None:
    run(BIN / "austin2speedscope", convert(tmp_path / "out.austin", awkward), tmp_path / "result")
    [profile] = json.loads((tmp_path / "result").read_bytes())["profiles"]
    assert sorted(weight * 1000 for weight in profile["weights"]) == awkward_costs
    assert sorted(profile["samples"]) == [[frame] for frame in range(len(awkward_costs))]


def in_order(path: Path, ns_per_weight: int) -> list[tuple[list[str], int]]:
    """Return each sample's names and time. austin2speedscope leaves out frames that Austin could not read."""
    document = json.loads(path.read_bytes())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    [profile] = document["profiles"]
    samples = [
        (
            [names[frame] for frame in stack if names[frame] not in {"INVALID", "[no stack]"}],
            weight * ns_per_weight,
        )
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True)
    ]
    return [(stack, time) for stack, time in samples if stack]


def test_speedscope_output_has_the_order_of_austin2speedscope(tmp_path: Path) -> None:
    source = EXAMPLES / "shop.austin"
    run(BIN / "austin2speedscope", source, tmp_path / "theirs")
    expected = in_order(tmp_path / "theirs", 1000)
    assert len(expected) > 200
    assert in_order(convert(tmp_path / "out.speedscope.json", source), 1) == expected

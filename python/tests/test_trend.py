"""`profconv.trend`, on a history whose one change is known."""

import gzip
import json
from pathlib import Path

import pytest

import profconv


@pytest.fixture
def history(tmp_path: Path) -> Path:
    folder = tmp_path / "history"
    folder.mkdir()
    for number in range(1, 13):
        tax = 3000 if number < 8 else 6000
        (folder / str(number)).write_text(
            f"main;load 9000\nmain;render 8000\nmain;save 7000\nmain;tax {tax}\n"
        )
    return folder


def test_changes_and_frame(history: Path) -> None:
    trend = profconv.trend(history)
    assert [(row["function"], row["run"], row["percent"]) for row in trend.changes()] == [("tax", "8", 100)]
    assert trend.frame().loc[["7", "8"], "tax"].tolist() == [3000, 6000]
    assert trend.verdict == "pass"
    assert profconv.trend(history, fail_above=25, since="3").verdict == "fail"
    assert profconv.trend(history, ignore="tax").changes() == []


def test_a_gap_warns_and_outputs_are_compressed_by_name(history: Path, tmp_path: Path) -> None:
    with pytest.warns(profconv.ProfileWarning, match="gone is a gap"):
        trend = profconv.trend([*(history / str(number) for number in range(4, 12)), tmp_path / "gone"])
    trend.write(tmp_path / "trend.json.gz")
    assert len(json.loads(gzip.decompress((tmp_path / "trend.json.gz").read_bytes()))["runs"]) == 8
    profconv.read(history / "1").write(tmp_path / "one.folded.gz")
    assert gzip.decompress((tmp_path / "one.folded.gz").read_bytes()).startswith(b"main;load 9000\n")
    with pytest.raises(profconv.OutputError, match="is an input"):
        trend.write(history / "5", "json")

"""Inputs, and the command that the module is held against."""

import csv
import io
import subprocess
import sysconfig
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
RECORDINGS = REPOSITORY / "examples/recordings"
DATA = REPOSITORY / "tests/data"
COMMAND = Path(sysconfig.get_path("scripts")) / "profconv"


def make(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def command(*arguments, code=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, timeout=120)
    assert done.returncode == code, done.stderr.decode()
    return done


def command_rows(*arguments, code=0):
    text = command(*arguments, "--to", "csv", "-o", "-", code=code).stdout.decode()
    return list(csv.DictReader(io.StringIO(text)))


def assert_same_rows(rows, from_csv, tolerance=0.001):
    """The CSV rounds means, leaves unknown figures blank, and has `estimated` only if something is."""
    assert len(rows) == len(from_csv) > 0
    for row, expected in zip(rows, from_csv):
        expected = {"estimated": "", **expected} if "estimated" in row else expected
        assert row.keys() == expected.keys()
        for column, value in row.items():
            if isinstance(value, float):
                assert abs(value - float(expected[column])) <= tolerance, (column, row)
            else:
                assert ("" if value is None else str(value)) == expected[column], (column, row)

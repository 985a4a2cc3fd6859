"""What the checks share: the paths, and ways to run profconv and its consumers."""

import csv
import io
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests/data"
EXAMPLES = ROOT / "examples/recordings"
PROGRAM = ROOT / "examples/program"
TOOLS = ROOT / "target/tools"
PROFCONV = ROOT / os.environ.get("PROFCONV", "target/release/profconv")


def run(*command: str | Path, cwd: Path | None = None, silent: bool = True) -> str:
    """Return a command's output. It must succeed and, if `silent`, say nothing on standard error."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, f"{command[0]} failed: {done.stderr}"
    assert not (silent and done.stderr), f"{command[0]} warned: {done.stderr}"
    return done.stdout


def convert(output: Path, *arguments: str | Path) -> Path:
    """Have profconv write `output`, in the format that its extension gives."""
    run(PROFCONV, *arguments, "-qq", "--strict", "--output", output)
    return output


def table(*arguments: str | Path) -> list[dict[str, str]]:
    """Return the rows of profconv's CSV."""
    return list(csv.DictReader(io.StringIO(run(PROFCONV, *arguments, "-qq", "--strict", "--to", "csv"))))

"""Inputs that are made on the spot."""

import marshal
import sys
from pathlib import Path

import pytest

from support import DATA, EXAMPLES, run

# Each of these means something else to at least one consumer.
AWKWARD_FUNCTIONS = [
    ("<module>", "app.py", 1),
    ("<built-in method time.sleep>", "", 0),
    ("vec<int>::push(int)", "", 0),
    ("__init__", "app.py", 10),
    ("__init__", "app.py", 20),
    ("__init__", "other.py", 10),
    ("shard 1", "", 0),
    ("shard 2.5", "", 0),
    ("a;b", "semi;colon.py", 1),
    ("two\nlines", "", 0),
    ("bell\x07", "", 0),
    ("# comment", "", 0),
    ("(7) compressed", "", 0),
    ("</svg>&\"'", "", 0),
    ("größe", "C:\\Program Files\\app.py", 1),
]

RECURSION = """
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def even(n):
    return n == 0 or fib(5) and odd(n - 1)

def odd(n):
    return n != 0 and even(n - 1)

fib(18), even(200), odd(101)
"""

IMPORTS = "import asyncio, email.mime.multipart, http.server, pydoc, unittest.mock, xml.dom.minidom\n"


@pytest.fixture
def awkward_costs() -> list[int]:
    """The nanoseconds of each awkward function, in rising order: no two are alike."""
    return [1000 * (100 + index) for index in range(len(AWKWARD_FUNCTIONS))]


@pytest.fixture
def awkward(tmp_path: Path, awkward_costs: list[int]) -> Path:
    """A profile in which each awkward function is a stack by itself."""
    stats = {
        (file, line, name): (1, 1, cost / 1e9, cost / 1e9, dict[None, None]())
        for (name, file, line), cost in zip(AWKWARD_FUNCTIONS, awkward_costs, strict=True)
    }
    (tmp_path / "awkward.prof").write_bytes(marshal.dumps(stats))
    return tmp_path / "awkward.prof"


def cprofile_inputs() -> list[Path | str]:
    # Python 3 cannot load Python 2's files, so recordings.py has those.
    fixtures = sorted(path for path in (DATA / "marshal").iterdir() if "2.7" not in path.name)
    assert fixtures
    return [EXAMPLES / "shop.prof", *fixtures, RECURSION, IMPORTS]


def input_name(source: Path | str) -> str:
    return source.name if isinstance(source, Path) else {RECURSION: "recursion", IMPORTS: "imports"}[source]


@pytest.fixture(scope="session", params=cprofile_inputs(), ids=input_name)
def pstats_file(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Each stored pstats file, and fresh ones of recursion and of nested imports."""
    if isinstance(request.param, Path):
        return request.param
    directory = tmp_path_factory.mktemp("cprofile")
    (directory / "program.py").write_text(request.param)
    run(sys.executable, "-m", "cProfile", "-o", "program.prof", directory / "program.py", cwd=directory)
    return directory / "program.prof"

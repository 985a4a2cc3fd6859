"""Symbolization against Go's pprof with llvm-symbolizer, on a fresh yep profile of the example program."""

import re
import shutil
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from go_pprof import top, traces
from support import PROGRAM, convert, run, table


@pytest.fixture(scope="module")
def recorded(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("yep")
    shutil.copy(PROGRAM / "shop.py", directory)
    (directory / "batches.py").write_text("import shop\nfor _ in range(6):\n    shop.main()\n")
    flags = ["-O2", "-g", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    run("gcc", *flags, PROGRAM / "checksum.c", "-o", directory / "checksum.so")
    yep = ["env", "CPUPROFILE_FREQUENCY=250", sys.executable, "-m", "yep"]
    run(*yep, "-o", "shop.prof", "--", "batches.py", cwd=directory, silent=False)
    return directory / "shop.prof"


def test_top_functions_agree(recorded: Path) -> None:
    stacks = traces(recorded)
    flat: Counter[str] = Counter()
    cum: Counter[str] = Counter()
    for stack, cost in stacks.items():
        # pprof names a compiler's clone by its symbol, `f.isra.0`; profconv names it `f`, as DWARF does.
        names = [re.sub(r"\.(isra|part|constprop|cold|lto_priv)\b.*", "", name) for name in stack]
        flat[names[0]] += cost
        cum.update(dict.fromkeys(names, cost))
    own: Counter[str] = Counter()
    inclusive: Counter[str] = Counter()
    for row in table(recorded):
        own[row["function"]] += int(row["self"])
        inclusive[row["function"]] += int(row["inclusive"])
    assert own.total() == stacks.total()

    # Three kinds of name cannot be compared. glibc's functions have aliases, of which pprof takes one from
    # the symbol table (`__read`) and profconv the one in DWARF (`__libc_read`). pprof joins all unnamed
    # addresses of a library as `[library]`. And it charges the PLT to `_init`, the symbol before it.
    glibc = top(r"-show=/libc\.so", recorded).cum
    comparable = [name for name in cum if name not in glibc and not re.match(r"\[|<unknown>|_init$", name)]
    assert {"crc_byte", "adler32_block", "_PyEval_EvalFrameDefault"} <= set(comparable)
    for theirs, ours in (flat, own), (cum, inclusive):
        leaders = sorted(comparable, key=theirs.__getitem__)[-20:]
        assert {name: ours[name] for name in leaders} == {name: theirs[name] for name in leaders}


def test_unnamed_addresses_can_be_symbolized_later(recorded: Path, tmp_path: Path) -> None:
    extension = recorded.with_name("checksum.so")
    extension.rename(tmp_path / "away")
    try:
        output = convert(tmp_path / "out.pb.gz", recorded)
    finally:
        (tmp_path / "away").rename(extension)
    assert "crc_byte" not in top(output).flat

    expected, actual = top(recorded), top("-symbolize=force", output)
    for name in "crc_byte", "crc32_block", "adler32_block", "checksum_sign":
        assert (actual.flat[name], actual.cum[name]) == (expected.flat[name], expected.cum[name])

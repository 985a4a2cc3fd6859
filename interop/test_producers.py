"""Fresh recordings of jemalloc, pyinstrument and stackprof, against what their own tools make of them."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest

from support import run, table

ALLOCATING = """
#include <stdlib.h>
void *kept[2020];
void small(void) { for (int i = 0; i < 2000; i++) kept[i] = malloc(4096); }
void large(void) { for (int i = 0; i < 20; i++) kept[2000 + i] = calloc(1, 1 << 20); }
void churn(void) { for (int i = 0; i < 3000; i++) free(malloc(10000)); }
int main(void) { small(), large(), churn(); }
"""

RUBY = """
require "json"
require "stackprof"
def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
def work = [fib(29), 20_000.times.map { "a" * 300 }]
File.write("run.json", JSON.generate(StackProf.run(mode: ARGV[0].to_sym, raw: true, interval: 500) { work }))
"""

SESSION_TIMES = """
import sys
from pyinstrument.session import Session
def walk(frame):
    print(frame.function, sum(child.time for child in frame.children if child.function == "[self]"))
    for child in frame.children:
        walk(child)
walk(Session.load(sys.argv[1]).root_frame(trim_stem=False))
"""


def by_function(column: str, *arguments: str | Path) -> Counter[str]:
    costs: Counter[str] = Counter()
    for row in table(*arguments):
        costs[row["function"]] += int(row[column])
    return costs


def test_jemalloc_is_scaled_as_by_jeprof(tmp_path: Path) -> None:
    (tmp_path / "app.c").write_text(ALLOCATING)
    run("gcc", "-g", "app.c", "-o", "app", cwd=tmp_path)
    options = "MALLOC_CONF=prof:true,prof_final:true,prof_accum:true,lg_prof_sample:16"
    run("env", options, "LD_PRELOAD=libjemalloc.so.2", "./app", cwd=tmp_path)
    (dump,) = tmp_path.glob("*.heap")
    for metric, names in ("inuse_space", ["small", "large"]), ("alloc_space", ["small", "large", "churn"]):
        report = run("jeprof", "--text", "--show_bytes", f"--{metric}", tmp_path / "app", dump, silent=False)
        theirs = {row[5]: int(row[3]) for row in map(str.split, report.splitlines()) if len(row) == 6}
        ours = by_function("self", dump, "--metric", metric)
        assert [ours[name] for name in names] == [pytest.approx(theirs[name], abs=1) for name in names]


def test_a_session_has_the_times_of_pyinstruments_tree(tmp_path: Path) -> None:
    (tmp_path / "app.py").write_text("import email.mime.multipart, http.server, time\ntime.sleep(0.02)\n")
    session = tmp_path / "run.pyisession"
    run(sys.executable, "-m", "pyinstrument", "-r", "pyisession", "-o", session, tmp_path / "app.py")
    theirs: Counter[str] = Counter()
    for line in run(sys.executable, "-c", SESSION_TIMES, session).splitlines():
        name, seconds = line.rsplit(" ", 1)
        theirs[name] += round(float(seconds) * 1e9)
    assert theirs["sleep"] > 0
    assert dict(+by_function("self", session)) == pytest.approx(dict(+theirs), abs=100)


@pytest.mark.parametrize("mode", ["wall", "cpu", "object"])
def test_stackprofs_samples_are_those_of_its_report(mode: str, tmp_path: Path) -> None:
    (tmp_path / "app.rb").write_text(RUBY)
    run("ruby", "app.rb", mode, cwd=tmp_path)
    theirs: Counter[str] = Counter()
    report = run("stackprof", tmp_path / "run.json", "--text", "--limit", "1000")
    for samples, name in re.findall(r"%\) +(\d+) +\(.*?%\) +(.+)", report):
        theirs[name] += int(samples)
    assert theirs.total() > 0
    assert +by_function("self", tmp_path / "run.json", "--metric", "samples") == +theirs

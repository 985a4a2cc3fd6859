"""`pytest --profconv DIR` records each test that passes with cProfile, under the label `test`.

A test gets two files: `NAME.pstat`, and beside it `NAME.pstat.json` with its node id and its clock.
No two tests share a name, so xdist's workers and several shards can write to one directory.

A test's first run pays for imports and empty caches, and which test comes first changes from commit to
commit. So each runs twice. The first run gives the outcome that pytest reports, and the second is recorded.
"""

from __future__ import annotations

import cProfile
import gc
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, TypeVar

import pytest
from _pytest.runner import runtestprotocol

CLOCKS = ("cpu", "wall")
# Windows counts CPU time in steps of about 16 ms.
DEFAULT_CLOCK = "wall" if sys.platform == "win32" else "cpu"
# With the hash and the endings, a file's name stays well below the usual limit of 255 bytes.
LONGEST_NAME = 100
# A frame of so many slots gets a chunk of twice its size, which has room for some thousand more frames.
LARGE_FRAME = 1 << 16

Function = TypeVar("Function", bound=Callable[..., Any])


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("profconv")
    group.addoption("--profconv", metavar="DIR", help="record each test with cProfile into this directory")
    group.addoption(
        "--profconv-clock",
        choices=CLOCKS,
        default=DEFAULT_CLOCK,
        help=f"cpu leaves out waiting, and with it most noise (default: {DEFAULT_CLOCK})",
    )
    group.addoption("--profconv-no-warmup", action="store_true", help="run each test only once")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "profconv(clock='cpu', warmup=True, record=True): how --profconv records this test"
    )
    if directory := config.getoption("profconv"):
        # A test may change the working directory.
        path = config.invocation_params.dir / directory
        if path.exists() and not path.is_dir():
            raise pytest.UsageError(f"--profconv: {path} is not a directory")
        config.pluginmanager.register(Recorder(path), "profconv-recorder")


def settings(item: pytest.Item) -> dict[str, Any]:
    """The options, overridden by the marks of the test's module, its class and itself."""
    chosen = {
        "clock": item.config.getoption("profconv_clock"),
        "warmup": not item.config.getoption("profconv_no_warmup"),
        "record": True,
    }
    for mark in reversed(list(item.iter_markers("profconv"))):
        if (
            mark.args
            or not mark.kwargs.keys() <= chosen.keys()
            or mark.kwargs.get("clock", "cpu") not in CLOCKS
        ):
            raise pytest.UsageError(
                f"{item.nodeid}: the mark profconv takes clock='cpu' or 'wall', warmup=False and record=False"
            )
        chosen.update(mark.kwargs)
    return chosen


def new_profiler(clock: str) -> cProfile.Profile:
    if clock == "wall":
        return cProfile.Profile()
    # From Python 3.12 one profiler sees all threads, so it needs a clock that they share.
    timer = time.thread_time_ns if sys.version_info < (3, 12) else time.process_time_ns
    return cProfile.Profile(timer, 1e-9)


def label(item: pytest.Item) -> str:
    """The node id. Without a configuration file, pytest guesses its root from every argument that is an
    existing path, also from DIR. The id then starts at the working directory, so that it stays."""
    if item.config.inipath:
        return item.nodeid
    _, separator, name = item.nodeid.partition("::")
    path = os.path.relpath(item.path, item.config.invocation_params.dir)
    return path.replace(os.sep, "/") + separator + name


def file_name(node_id: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", node_id)[-LONGEST_NAME:].strip("-")
    digest = hashlib.sha256(node_id.encode(errors="backslashreplace")).hexdigest()
    return f"{readable}-{digest[:12]}.pstat"


def tear_down(item: pytest.Item, nextitem: pytest.Item | None) -> pytest.TestReport:
    """End the fixtures of a class or a module that the next test does not need."""
    call = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(nextitem), "teardown")
    return pytest.TestReport.from_item_and_call(item, call)


def with_room_for_frames(function: Function) -> Function:
    """Put the frames of all that a function calls into one chunk of memory.

    CPython 3.11 keeps frames in chunks of 16 KiB. A call that just does not fit maps a chunk and unmaps it
    again, which takes microseconds. Which call that is depends on the depth of the stack, so xdist or a new
    middleware would make an unchanged function slower.
    """
    function.__code__ = function.__code__.replace(co_stacksize=LARGE_FRAME)
    return function


class Recorder:
    """The hooks that are active with --profconv."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.profiler: cProfile.Profile | None = None
        self.is_repeat = False
        self.has_logged = False
        self.recorded: set[str] = set()
        self.cold: set[str] = set()

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """A wrong mark is reported before any test runs."""
        for item in items:
            settings(item)

    @with_room_for_frames
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        for path in self.files_of(item):
            path.unlink(missing_ok=True)
        chosen = settings(item)
        # Other items, such as doctests, use up their state in one run.
        if not (chosen["record"] and chosen["warmup"] and isinstance(item, pytest.Function)):
            return None

        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        self.has_logged = False
        # With its parent as the next item, only the test's own fixtures are torn down.
        *reports, teardown = runtestprotocol(item, log=False, nextitem=item.parent)  # type: ignore[arg-type]
        # Subtests log their own reports, and would count twice.
        if all(report.passed for report in [*reports, teardown]) and not self.has_logged:
            is_warm, last_teardown = self.repeat(item, nextitem)
        else:
            is_warm, last_teardown = False, tear_down(item, nextitem)
        reports[-1].__dict__["profconv_is_cold"] = not is_warm
        for report in [*reports, last_teardown if last_teardown.failed else teardown]:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def repeat(self, item: pytest.Item, nextitem: pytest.Item | None) -> tuple[bool, pytest.TestReport]:
        """Run a test again. Return whether it passed, and the report of its teardown."""
        self.is_repeat = True
        try:
            *reports, teardown = runtestprotocol(item, log=False, nextitem=nextitem)
        finally:
            self.is_repeat = False
        return all(report.passed for report in reports), teardown

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        chosen = settings(item)
        if not chosen["record"]:
            yield
            return
        # A collection of all that other tests left behind would be charged to whichever function is running.
        pauses_collector = self.is_repeat and gc.isenabled()
        if pauses_collector:
            gc.disable()
        profiler = new_profiler(chosen["clock"])
        profiler.enable()
        yield
        profiler.disable()
        # Not sooner, since subtests make their reports during the call.
        self.profiler = profiler
        if pauses_collector:
            gc.enable()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        profiler, self.profiler = self.profiler, None
        # A test that failed did not do its usual work. A repeat that passes replaces the first recording.
        profile, labels = self.files_of(item)
        if profiler and report.passed and (profile.exists() or not self.is_repeat):
            # Made any sooner, it would be an existing path among the arguments of xdist's workers.
            self.directory.mkdir(parents=True, exist_ok=True)
            labels.write_text(json.dumps({"test": label(item), "clock": settings(item)["clock"]}))
            profiler.dump_stats(profile)
            report.profconv_is_recorded = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """With xdist this runs in the main process too, which has only the reports to go by."""
        self.has_logged = True
        if getattr(report, "profconv_is_recorded", False):
            self.recorded.add(report.nodeid)
            if getattr(report, "profconv_is_cold", False):
                self.cold.add(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        tests = "1 test" if len(self.recorded) == 1 else f"{len(self.recorded)} tests"
        terminalreporter.write_line(f"profconv: recorded {tests} in {self.directory}")
        for node_id in sorted(self.cold):
            terminalreporter.write_line(f"profconv: {node_id} could not be repeated, so it had no warm-up")

    def files_of(self, item: pytest.Item) -> tuple[Path, Path]:
        name = file_name(label(item))
        return self.directory / name, self.directory / f"{name}.json"

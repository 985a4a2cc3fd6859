"""The plugin, in a pytest of its own."""

import os
import subprocess
import sys

from pytest import mark

import profconv
from support import command_rows, make

SUITE = """
import time
import pytest

seen = []

def fill_cache():
    seen.append("cache")

@pytest.mark.parametrize("case", ["a/b", "a:b"])
def test_same(case):
    if "cache" not in seen:
        fill_cache()

def test_only_once():
    assert "once" not in seen
    seen.append("once")

def test_fails():
    assert False

def test_sleeps():
    time.sleep(0.05)

@pytest.mark.profconv(clock="wall", warmup=False)
def test_waits():
    time.sleep(0.05)

@pytest.mark.profconv(record=False)
def test_left_out():
    pass
"""


def pytest(*arguments):
    make("pytest.ini", "[pytest]\n")
    return subprocess.run([sys.executable, "-m", "pytest", *arguments], capture_output=True, text=True)


def test_each_test_that_passes_is_recorded_warm_under_its_node_id():
    make("test_one.py", SUITE)
    make("test_two.py", "def test_sleeps():\n    pass\n")
    done = pytest("--profconv=prof")
    assert "1 failed, 7 passed" in done.stdout
    assert "recorded 6 tests" in done.stdout
    assert "test_one.py::test_only_once could not be repeated" in done.stdout

    times = {row["test"]: int(row["self"]) for row in command_rows("prof", "--by", "test")}
    names = ["same[a/b]", "same[a:b]", "only_once", "sleeps", "waits"]
    assert set(times) == {f"test_one.py::test_{name}" for name in names} | {"test_two.py::test_sleeps"}
    assert times["test_one.py::test_sleeps"] < 50_000_000 <= times["test_one.py::test_waits"]
    assert "fill_cache" not in {row["function"] for row in profconv.read("prof").functions()}


OUTCOMES = """
import unittest
import pytest

events = []

@pytest.fixture(scope="class")
def shared():
    events.append("up")
    yield
    events.append("down")

class TestFails:
    def test_fails(self, shared):
        assert False

def test_after_it():
    assert events == ["up", "down"]

class Cases(unittest.TestCase):
    def test_subtests(self):
        for number in range(2):
            with self.subTest(number):
                self.assertEqual(number, 0)

@pytest.mark.xfail
def test_expected():
    assert False
"""


def test_the_outcomes_are_those_without_the_plugin():
    make("test_one.py", OUTCOMES)
    plain, recorded = (
        pytest("-q", *options).stdout.splitlines()[-1] for options in ([], ["--profconv=prof"])
    )
    assert "failed" in plain
    assert plain.partition(" in ")[0] == recorded.partition(" in ")[0]


def test_without_the_option_nothing_changes_and_a_wrong_mark_is_refused():
    make("test_one.py", "import pytest\n@pytest.mark.profconv(clock='sun')\ndef test_one():\n    pass\n")
    assert pytest("--strict-markers").returncode == 0
    assert "the mark profconv takes" in pytest("--profconv=prof").stderr
    assert not os.path.exists("prof")


def test_the_label_does_not_depend_on_where_the_directory_is():
    make("project/test_one.py", "def test_one():\n    pass\n")
    os.mkdir("prof")
    command = [sys.executable, "-m", "pytest", "test_one.py", "--profconv", "../prof"]
    subprocess.run(command, cwd="project", check=True)
    assert [row["test"] for row in command_rows("prof", "--by", "test")] == ["test_one.py::test_one"]


AT_EVERY_DEPTH = """
import resource

def leaf():
    pass

leaf.__code__ = leaf.__code__.replace(co_stacksize=40)

def faults_at(depth):
    if depth:
        return faults_at(depth - 1)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(500):
        leaf()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

def test_calls():
    assert max(faults_at(depth) for depth in range(400)) < 250
"""


@mark.skipif(sys.platform == "win32", reason="Windows has no getrusage")
def test_no_call_has_to_map_memory_for_its_frame_whatever_the_depth():
    make("test_depths.py", AT_EVERY_DEPTH)
    done = pytest("--profconv=prof")
    assert "1 passed" in done.stdout
    assert "could not be repeated" not in done.stdout

"""speedscope's own schema, and its importer in Chromium, on profconv's speedscope output."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest
from playwright.sync_api import Browser, sync_playwright

from recordings import Recording, austin_allocated, austin_wall, every_recording
from support import DATA, TOOLS, convert

RELEASE = TOOLS / "node_modules/speedscope/dist/release"
UNITS = {"ns": "nanoseconds", "B": "bytes", "count": "none"}


class Imported(NamedTuple):
    """One profile as speedscope holds it."""

    metric: str
    unit: str
    self_costs: Counter[int]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert executable, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        # speedscope draws with WebGL, which has to run in software here.
        yield playwright.chromium.launch(executable_path=executable, args=["--enable-unsafe-swiftshader"])


def imported(browser: Browser, path: Path) -> list[Imported]:
    """Validate and open a file, and have speedscope export what it understood.

    The profile that it shows comes first.
    """
    schema = json.loads((RELEASE / "file-format-schema.json").read_bytes())
    jsonschema.validate(json.loads(path.read_bytes()), schema)
    with browser.new_page(viewport={"width": 640, "height": 480}) as page:
        page.goto((RELEASE / "index.html").as_uri())
        # A neutral name, so that the content alone has to tell the format.
        page.set_input_files("input[type=file]", shutil.copy(path, path.with_name("profile")))
        with page.expect_download() as download:
            page.get_by_text("Export").click()
        document = json.loads(download.value.path().read_bytes())

    profiles = []
    for profile in document["profiles"]:
        costs: Counter[int] = Counter()
        stack, previous = list[int](), 0
        for event in profile["events"]:
            if stack:
                costs[stack[-1]] += event["at"] - previous
            stack, previous = [*stack, event["frame"]] if event["type"] == "O" else stack[:-1], event["at"]
        assert profile["endValue"] - profile["startValue"] == costs.total()
        profiles.append(Imported(profile["name"].partition(" | ")[0], profile["unit"], costs))
    return [profiles.pop(document["activeProfileIndex"]), *profiles]


@every_recording
def test_total_equals_the_inputs(browser: Browser, recording: Recording, tmp_path: Path) -> None:
    profiles = imported(browser, convert(tmp_path / "out.speedscope.json", *recording.arguments))
    assert (profiles[0].metric, profiles[0].unit) == (recording.metric, UNITS[recording.unit])
    # A pprof file's labels split a metric over several profiles.
    parts = [profile.self_costs.total() for profile in profiles if profile.metric == recording.metric]
    assert sum(parts) == recording.total


def test_each_metric_is_a_profile(browser: Browser, tmp_path: Path) -> None:
    source = DATA / "austin/full.austin"
    profiles = imported(browser, convert(tmp_path / "out.speedscope.json", source))
    assert sorted(profile.metric for profile in profiles) == ["alloc_space", "cpu", "dealloc_space", "wall"]
    totals = {profile.metric: profile.self_costs.total() for profile in profiles}
    assert (totals["wall"], totals["alloc_space"]) == (austin_wall(source), austin_allocated(source))


def test_awkward_names_stay_apart(
    browser: Browser, awkward: Path, awkward_costs: list[int], tmp_path: Path
) -> None:
    profile = imported(browser, convert(tmp_path / "out.speedscope.json", awkward))[0]
    assert sorted(profile.self_costs.values()) == awkward_costs

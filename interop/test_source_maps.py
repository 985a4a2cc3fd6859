"""Fresh profiles of TypeScript that esbuild and tsc have compiled show its own functions, files and lines."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import PROFCONV, TOOLS, run, table

# It spins for CPU time, so a busy machine takes no samples away.
CART = """interface Item {
  cost: number;
}

export function price(end: number): Item {
  for (let i = 0; i % 100000 !== 0 || process.cpuUsage().user < end; i++);
  return { cost: end };
}
"""
APP = """import { price } from "./cart";

type Milliseconds = number;

const checkout = (ms: Milliseconds) => {
  return price(process.cpuUsage().user + 1000 * ms).cost + price(0).cost;
};
[100, 1].forEach(checkout);
checkout(1);
"""
ESBUILD = ["esbuild", "src/app.ts", "--bundle", "--platform=node", "--outfile=dist/app.js"]
BUILDS = {
    "bundled": [*ESBUILD, "--sourcemap"],
    "minified": [*ESBUILD, "--sourcemap=external", "--minify"],
    "inline": [*ESBUILD, "--sourcemap=inline", "--minify"],
    "tsc": ["tsc", "src/app.ts", "--outDir", "dist", "--sourceMap", "--noCheck", "--lib", "es5"],
}
EXPECTED = {("price", "cart.ts", "5"), ("checkout", "app.ts", "5")}


def record(build: str, directory: Path) -> Path:
    (directory / "src").mkdir()
    (directory / "src/cart.ts").write_text(CART)
    (directory / "src/app.ts").write_text(APP)
    program, *arguments = BUILDS[build]
    run(TOOLS / "node_modules/.bin" / program, *arguments, cwd=directory, silent=False)
    run("node", "--cpu-prof", "--cpu-prof-name=run.cpuprofile", "dist/app.js", cwd=directory)
    return directory / "run.cpuprofile"


def places(*arguments: str | Path) -> set[tuple[str, str, str]]:
    return {(row["function"], Path(row["file"]).name, row["line"]) for row in table(*arguments)}


@pytest.mark.parametrize("build", BUILDS)
def test_functions_have_their_original_names_and_places(build: str, tmp_path: Path) -> None:
    profile = record(build, tmp_path)
    assert places(profile) >= EXPECTED
    if "--minify" not in BUILDS[build]:
        assert ("price", "cart.ts", "6") in places(profile, "--lines")

    shutil.move(tmp_path / "dist", tmp_path / "kept")
    assert not places(profile) & EXPECTED
    assert places(profile, "--symbols", tmp_path / "kept") >= EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "newer than the profile"), ('{"version": 3', "is not used")]
)
def test_a_later_or_damaged_map_is_refused(text: str | None, cause: str, tmp_path: Path) -> None:
    profile = record("bundled", tmp_path)
    if text:
        (tmp_path / "dist/app.js.map").write_text(text)
    os.utime(profile, (1e9, 1e9))
    done = subprocess.run([PROFCONV, profile], capture_output=True, text=True, check=True)
    assert cause in done.stderr
    assert "price (app.js)" in done.stdout

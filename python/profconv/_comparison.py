"""Two profiles, compared and judged."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

from . import _files, _native
from ._errors import InputError, warn
from ._options import Path, ShapeOptions, WriteOptions, complete, limits
from ._profile import _NOT_LABELS, Profile, Row, in_frame, with_common_steps
from ._reading import read

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Comparison:
    """What changed between two profiles. `diff` makes one. Costs are means per run."""

    def __init__(
        self, showing: Callable[[list[str]], _native.Comparison], base: Profile, new: Profile, lines: bool
    ) -> None:
        # Labels make a comparison far larger, so it is made again for an output that needs some.
        self._showing = showing
        self._native = showing([])
        self._inputs = [base._read, new._read]
        self._defaults = {"title": f"{base._title} → {new._title}", "lines": lines}

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"]:
        """The command's exit codes 0, 3 and 4. Without a limit, it is a pass."""
        return self._native.verdict()

    @property
    def totals(self) -> tuple[float, float]:
        """The total cost before and after."""
        return self._native.totals()

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers should know, such as that the whole run was slower."""
        return self._native.notes()

    @property
    def added(self) -> list[str]:
        """The tests, or other values of `per`, that only the new side has. They are not compared."""
        return self._native.unpaired()[0]

    @property
    def removed(self) -> list[str]:
        """Those that only the base has."""
        return self._native.unpaired()[1]

    def functions(self) -> list[Row]:
        """Return a dict for each function, with the columns of the CSV, the largest change first."""
        return self._native.functions()

    def regressions(self) -> list[Row]:
        """Return the functions that are above the limit, the worst first."""
        return self._native.regressions()

    def render(self, to: str, **options: Unpack[WriteOptions]) -> bytes:
        """Return the comparison in one of the formats of `profconv diff --to`."""
        return self._render(to, "", options)

    def write(
        self, path: Path, to: str | None = None, *, force: bool = False, **options: Unpack[WriteOptions]
    ) -> None:
        """Write a file, as `Profile.write` does."""
        path = os.fspath(path)
        if not force:
            _files.protect(path, self._inputs)
        _files.write(path, self._render(to, path, options))

    def __str__(self) -> str:
        return self.render("table").decode().rstrip("\n")

    def __repr__(self) -> str:
        return f"<profconv.Comparison: {self._native.verdict_line() or 'no limit was set'}>"

    def _repr_html_(self) -> str:
        return in_frame(self.render("html"))

    def _render(self, to: str | None, path: str, options: WriteOptions) -> bytes:
        writing = complete(WriteOptions, {**self._defaults, **options})
        labels = [key for key in writing["by"] if key not in _NOT_LABELS]
        native = self._showing(labels) if labels else self._native
        content, warnings = native.render(to, path, writing)
        warn(warnings)
        return content


def diff(
    base: Profile | Path,
    new: Profile | Path,
    *,
    fail_above: float | None = None,
    fail_total_above: float | None = None,
    min_share: float | None = None,
    min_gain: str | float | None = None,
    per: str | None = None,
    budgets: Path | None = None,
    runs: bool = False,
    lines: bool = False,
    **shaping: Unpack[ShapeOptions],
) -> Comparison:
    """Compare two profiles or paths, and judge the second by limits in percent, as `profconv diff` does.

    With `runs`, each child of the directory or archive of a side is one repeat of the same job.
    `budgets` is a `profconv.toml` or a `pyproject.toml`; none is looked for.

    A path is read with the labels that the comparison needs. A profile must have been: `source` for
    `runs`, and `test` and `clock` to judge each test.
    """
    options = limits(fail_above, fail_total_above, min_share, min_gain, per, budgets, runs=runs, lines=lines)
    labels, runs = _native.needs_of_comparison(options)
    given = complete(ShapeOptions, shaping)
    labels += ["source"] * runs + given["group_by"] + [key for key, _ in given["where"]]
    read_sides = [_profile_of(side, labels) for side in (base, new)]
    sides = [side._with_step(shaping) if shaping else side for side in read_sides]
    for side in sides:
        side._check_labels(["source"] * runs + ([per] if per and per != "none" else []))
    (before, after), steps = with_common_steps(sides, 1)
    if runs and not (before.has_label("source") and after.has_label("source")):
        raise InputError("a side holds no cost, so it has no runs")
    step = steps[0] if steps else complete(ShapeOptions, {})
    showing = partial(_native.compare, before, after, step, {**options, "runs": runs})
    comparison = Comparison(showing, read_sides[0], read_sides[1], lines)
    warn(comparison._native.warnings())
    return comparison


def _profile_of(side: Profile | Path, labels: list[str]) -> Profile:
    return side if isinstance(side, Profile) else read(side, labels=labels)

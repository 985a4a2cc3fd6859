"""Two profiles, compared and judged."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._errors import InputError, warn
from ._options import Path, ShapeOptions, WriteOptions, complete, labels_among, limits
from ._output import Row, Writable, rows_of
from ._profile import Profile, together
from ._reading import read

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Comparison(Writable):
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
        verdict: Literal["pass", "fail", "inconclusive"] = self._document["verdict"]
        return verdict

    @property
    def totals(self) -> tuple[float, float]:
        """The total cost before and after."""
        return self._native.totals()

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers should know, such as that the whole run was slower."""
        return list(self._document["notes"])

    @property
    def added(self) -> list[str]:
        """The tests, or other values of `per`, that only the new side has. They are not compared."""
        return list(self._document["added"])

    @property
    def removed(self) -> list[str]:
        """Those that only the base has."""
        return list(self._document["removed"])

    def functions(self) -> list[Row]:
        """Return a dict for each function, with the columns of the CSV, the largest change first."""
        return rows_of(self._native.sheet())

    def regressions(self) -> list[Row]:
        """Return the functions that are above the limit, the worst first."""
        return [_regression(found) for found in self._document["regressions"] + self._document["undecided"]]

    def __repr__(self) -> str:
        return f"<profconv.Comparison: {self._native.verdict_line() or 'no limit was set'}>"

    @cached_property
    def _document(self) -> Any:
        return json.loads(self.render("json"))

    def _render(self, to: str | None, path: str, options: WriteOptions) -> tuple[bytes, list[str]]:
        writing = complete(WriteOptions, {**self._defaults, **options})
        labels = labels_among(writing["by"])
        return (self._showing(labels) if labels else self._native).render(to, path, writing)

    def _is_input(self, path: str) -> bool:
        return any(side.is_input(path) for side in self._inputs)


def _regression(found: Row) -> Row:
    return {
        **{key: found[key] for key in ("function", "file", "line", "basis", "percent", "doubt")},
        "verdict": "inconclusive" if found["doubt"] else "fail",
        "added_percent": found["added_share"],
        "found_in": list(found["found_in"]),
        "time_goes_to": found["time_goes_to"] and found["time_goes_to"]["function"],
    }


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
    sides = [side._with(shaping) if shaping else side for side in read_sides]
    for side in sides:
        side._check_labels(["source"] * runs + ([per] if per and per != "none" else []))
    (before, after), common = together(sides)
    if runs and not (before.has_label("source") and after.has_label("source")):
        raise InputError("a side holds no cost, so it has no runs")
    showing = partial(_native.compare, before, after, common, options)
    comparison = Comparison(showing, read_sides[0], read_sides[1], lines)
    warn(comparison._native.warnings())
    return comparison


def _profile_of(side: Profile | Path, labels: list[str]) -> Profile:
    return side if isinstance(side, Profile) else read(side, labels=labels)

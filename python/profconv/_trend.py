"""A history of runs, and which of them changed which function."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._errors import warn
from ._options import Path, Paths, ReadOptions, ShapeOptions, WriteOptions, complete, limits, several
from ._output import Row, Writable

if TYPE_CHECKING:
    import pandas


class Trend(Writable):
    """What changed over a history. `trend` makes one. Costs have each machine's speed divided out."""

    def __init__(self, native: _native.Trend) -> None:
        self._native = native
        self._document = json.loads(self.render("json"))

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"]:
        """The verdict on the last run. Without a limit, it is a pass."""
        verdict: Literal["pass", "fail", "inconclusive"] = self._document["verdict"]
        return verdict

    def changes(self) -> list[Row]:
        """Return a dict for each change, with its `function`, `run`, `percent` and `kind`."""
        return [dict(change) for change in self._document["changes"]]

    def runs(self) -> list[Row]:
        """Return a dict for each run, with its `name`, `commit`, `date`, `speed_factor` and `total`."""
        return [dict(run) for run in self._document["runs"]]

    def frame(self) -> pandas.DataFrame:
        """Return inclusive costs with a row for each run, and a column for each function that has a chart."""
        import pandas

        columns = {}
        for series in self._document["series"]:
            name = f"{series['function']} ({series['file']})" if series["file"] else series["function"]
            if series["test"]:
                name += f" in {series['test']}"
            # Two functions of one file can have one name.
            while name in columns:
                name += "'"
            columns[name] = series["inclusive"]
        return pandas.DataFrame(columns, index=pandas.Index([run["name"] for run in self.runs()], name="run"))

    def __repr__(self) -> str:
        return f"<profconv.Trend: {self._native.summary()}>"

    def _render(self, to: str | None, path: str, options: WriteOptions) -> tuple[bytes, list[str]]:
        return self._native.render(to, path, complete(WriteOptions, {"title": "history", **options}))

    def _is_input(self, path: str) -> bool:
        return self._native.is_input(path)


def trend(
    history: Paths,
    *,
    min_change: float | None = None,
    since: str | None = None,
    fail_above: float | None = None,
    fail_total_above: float | None = None,
    min_share: float | None = None,
    min_gain: str | float | None = None,
    per: str | None = None,
    budgets: Path | None = None,
    **options: Any,
) -> Trend:
    """Find which run changed which function, as `profconv trend` does.

    `history` is a directory or an archive with a run in each child, or a list of runs from the oldest on.
    Limits are in percent. The other options are those of `read` and `shape`.
    """
    gate = limits(fail_above, fail_total_above, min_share, min_gain, per, budgets, runs=True, lines=False)
    reading = {name: options.pop(name) for name in ReadOptions.__annotations__ if name in options}
    paths = [os.fspath(path) for path in several(history)]
    native = _native.trend(
        paths, complete(ReadOptions, reading), complete(ShapeOptions, options), gate, min_change, since
    )
    warn(native.warnings())
    return Trend(native)

"""A profile: what was read, the steps that shape it, and the questions that it answers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _files, _native
from ._errors import OptionError, warn
from ._options import Path, Paths, ShapeOptions, Texts, WriteOptions, complete, several

if TYPE_CHECKING:
    from typing_extensions import Unpack

Row = dict[str, Any]
# The complete options of one call of `shape`.
Step = dict[str, Any]

_NOT_LABELS = ("file", "package", "binary")


class Frame(NamedTuple):
    """A place in a stack. `line` is the running line, or 0."""

    function: str
    file: str
    line: int


class Stack(NamedTuple):
    """Frames from the root to the leaf, their cost, and whether they were estimated from a call graph."""

    frames: tuple[Frame, ...]
    value: int
    labels: dict[str, str]
    estimated: bool


class Profile:
    """Any number of recordings, merged. It never changes, and threads can share it.

    Costs are integers in the unit of the chosen metric. `read`, `merge` and `shape` make profiles.
    """

    # What was read is kept beside the steps, since `json` and `merge` need functions as they were recorded,
    # and tables need them matched. `labels` are those that were asked for, with `*` for `all_labels`.
    def __init__(
        self, read: _native.Profile, labels: frozenset[str], title: str, steps: Sequence[Step] = ()
    ) -> None:
        self._read = read
        self._labels = labels
        self._title = title
        self._steps = list(steps)
        self._for_tables: _native.Profile | None = None

    def shape(self, **options: Unpack[ShapeOptions]) -> Profile:
        """Return this profile with a metric chosen, or filtered, renamed or grouped as the command would."""
        shaped = self._with_step(options)
        shaped._shaped()
        return shaped

    @property
    def metric(self) -> str:
        """The name of the metric that the figures are in."""
        return self._shaped().metrics()[0]

    @property
    def metrics(self) -> dict[str, str]:
        """The unit of every metric, by its name."""
        return dict(self._shaped().metrics()[1])

    @property
    def notes(self) -> list[str]:
        """What a reader of the numbers should know, such as how much a filter removed."""
        return self._shaped().notes()

    def total(self, metric: str | None = None) -> int:
        """Return the sum of all self costs, in the chosen metric or another."""
        return self._shaped().total(metric)

    def account(self) -> list[Row]:
        """Return what became of every file: its `path`, `status`, `format`, `messages` and `named`."""
        return self._read.account()

    def functions(self) -> list[Row]:
        """Return a dict for each function, with the columns of the CSV, by falling self cost."""
        return self._shaped().functions()

    def callers(self, pattern: str) -> list[Row]:
        """Return who calls each function whose name or file matches, by falling inclusive cost."""
        return self._neighbours(pattern, "caller")

    def callees(self, pattern: str) -> list[Row]:
        """Return what each function whose name or file matches calls, by falling inclusive cost."""
        return self._neighbours(pattern, "callee")

    def by(self, *keys: str) -> list[Row]:
        """Return the cost per `file`, `package`, `binary` or label, or per combination of them."""
        shaped = self._shaped([key for key in keys if key not in _NOT_LABELS])
        columns = [*keys, "self", "inclusive", "estimated"]
        return [dict(zip(columns, [*values, *figures])) for values, *figures in shaped.roll_up(list(keys))]

    def listing(self, pattern: str, source_root: Paths = ".") -> list[Row]:
        """Return the source lines of each function that matches, with their costs."""
        rows, remarks = self._shaped().listing(pattern, several(source_root))
        warn(remarks)
        return rows

    def stacks(self, labels: Texts = ()) -> list[Stack]:
        """Return every distinct stack that has a cost, kept apart by these labels."""
        distinct, rows = self._shaped(several(labels)).stacks()
        frames = [Frame(*frame) for frame in distinct]
        stacks = []
        for places, value, stack_labels, estimated in rows:
            stacks.append(
                Stack(tuple(frames[place] for place in places), value, dict(stack_labels), estimated)
            )
        return stacks

    def split_by(self, label: str) -> dict[str, Profile]:
        """Return a profile for each value of a label. Samples that lack it are under `(none)`."""
        self._check_labels([label])
        choices = [_following(self._steps, {})] if self._steps else []
        parts = {}
        for (value,), part in self._unmatched(self._steps).split_by([label]):
            parts[value] = Profile(part, self._labels, value, choices)
        return parts

    def render(self, to: str, **options: Unpack[WriteOptions]) -> bytes:
        """Return the profile in an output format, such as `svg`, `pprof` or `table`."""
        return self._render(to, "", options)

    def write(
        self, path: Path, to: str | None = None, *, force: bool = False, **options: Unpack[WriteOptions]
    ) -> None:
        """Write a file, whole or not at all, in the format that `to` or else its name asks for.

        One of the profile's own inputs is replaced only with `force`.
        """
        path = os.fspath(path)
        if not force:
            _files.protect(path, [self._read])
        _files.write(path, self._render(to, path, options))

    def __str__(self) -> str:
        return self.render("table").decode().rstrip("\n")

    def __repr__(self) -> str:
        return f"<profconv.Profile: {self._shaped().summary()}>"

    def _repr_html_(self) -> str:
        return in_frame(self.render("html"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._read.pack(), self._labels, self._title, self._steps)

    def _with_step(self, options: ShapeOptions) -> Profile:
        step = _following(self._steps, options)
        self._check_labels(_labels_of([step]))
        return Profile(self._read, self._labels, self._title, [*self._steps, step])

    def _check_labels(self, keys: Iterable[str]) -> None:
        """A label that was not read would look like one that no input has."""
        for key in keys:
            was_read = key in self._labels or "*" in self._labels and key not in ("source", "format")
            if not was_read and not self._read.has_label(key):
                raise OptionError(f"the label `{key}` was not read; pass labels=[{key!r}] to read()")

    def _shaped(self, labels: Sequence[str] = ()) -> _native.Profile:
        """Return the profile as tables and most outputs have it, with these labels."""
        if self._for_tables and not labels:
            return self._for_tables
        self._check_labels(labels)
        shaped = _apply(self._read, self._steps or [_following([], {})], labels, "table")
        if not self._for_tables:
            warn(shaped.shaping_warnings())
        if not labels:
            self._for_tables = shaped
        return shaped

    def _unmatched(self, steps: Sequence[Step]) -> _native.Profile:
        """Return the profile after these steps as `json` stores it, to be matched together with others."""
        return _apply(self._read, steps, (), "json")

    def _neighbours(self, pattern: str, relation: str) -> list[Row]:
        rows = []
        for row, function, file, line in self._shaped().neighbours(pattern, relation == "caller"):
            del row["self_per_call"], row["inclusive_per_call"]
            estimated = row.pop("estimated")
            row.update(
                relation=relation, of_function=function, of_file=file, of_line=line, estimated=estimated
            )
            rows.append(row)
        return rows

    def _render(self, to: str | None, path: str, options: WriteOptions) -> bytes:
        writing = complete(WriteOptions, {"title": self._title, **options})
        name, is_shaped_as_tables = _native.output_format(to, path)
        labels = [key for key in writing["by"] if key not in _NOT_LABELS]
        if is_shaped_as_tables:
            shaped = self._shaped(labels)
        else:
            shaped = _apply(self._read, self._steps or [_following([], {})], labels, name)
        content, warnings = shaped.render(name, path, writing)
        warn(warnings)
        return content


def merge(profiles: Iterable[Profile]) -> Profile:
    """Add profiles up. Nothing is left out as a repeat: a profile that is given twice counts twice."""
    profiles = list(profiles)
    if not profiles:
        raise OptionError("there are no profiles to merge")
    natives, steps = with_common_steps(profiles, len(profiles[0]._steps))
    labels = frozenset.intersection(*(profile._labels for profile in profiles))
    return Profile(_native.merge(natives), labels, "merged", steps)


def with_common_steps(profiles: Sequence[Profile], most: int) -> tuple[list[_native.Profile], list[Step]]:
    """Return profiles that can be put together, and the steps that are then left to take.

    Functions are best matched across all recordings at once. So if the profiles were shaped alike, the last
    `most` steps are left for afterwards. Otherwise each profile takes its own, and only their choices remain.
    """
    steps = profiles[0]._steps
    if all(profile._steps == steps for profile in profiles):
        taken = max(len(steps) - most, 0)
        return [profile._unmatched(steps[:taken]) for profile in profiles], steps[taken:]
    last_steps = [profile._steps[-1] for profile in profiles if profile._steps]
    choices: Any = {}
    for name in ("metric", "paths"):
        chosen = {step[name] for step in last_steps} - {None}
        if len(chosen) > 1:
            raise OptionError(f"the profiles were shaped with different {name}: {', '.join(sorted(chosen))}")
        choices[name] = chosen.pop() if chosen else None
    return [profile._unmatched(profile._steps) for profile in profiles], [_following([], choices)]


def in_frame(page: bytes) -> str:
    """Return a page as HTML for a notebook. Its scripts run, but cannot reach the notebook or its server."""
    # Without a base of its own, the page's links to its views would lead to the notebook's address.
    text = page.decode().replace("<head>", '<head><base href="about:srcdoc">', 1)
    quoted = text.replace("&", "&amp;").replace('"', "&quot;").replace("<", "&lt;")
    style = "width: 100%; height: 640px; border: 0"
    return f'<iframe title="profconv" sandbox="allow-scripts" style="{style}" srcdoc="{quoted}"></iframe>'


def _following(steps: Sequence[Step], options: ShapeOptions) -> Step:
    """Return the step after these, which keeps their metric and their kind of paths."""
    choices = {name: steps[-1][name] for name in ("metric", "paths")} if steps else {}
    return complete(ShapeOptions, {**choices, **options})


def _labels_of(steps: Sequence[Step]) -> list[str]:
    labels = []
    for step in steps:
        labels += [key for key, _ in step["where"]]
        labels += step["group_by"]
    return labels


def _apply(
    profile: _native.Profile, steps: Sequence[Step], labels: Sequence[str], to: str
) -> _native.Profile:
    for index, step in enumerate(steps):
        profile = profile.shape(step, [*labels, *_labels_of(steps[index + 1 :])], to)
    return profile


def _unpickle(packed: bytes, labels: frozenset[str], title: str, steps: list[Step]) -> Profile:
    return Profile(_native.unpack(packed), labels, title, steps)

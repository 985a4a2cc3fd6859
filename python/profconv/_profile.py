"""A profile: what was read, the options that shape it, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native
from ._errors import OptionError, warn
from ._options import Paths, ShapeOptions, Texts, WriteOptions, complete, labels_among, several
from ._output import Row, Writable, rows_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Every option of `shape`.
Shaping = dict[str, Any]

# These options take nothing out of a profile. They hold until they are given again.
_CHOICES = ("metric", "paths", "full_names")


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


class Profile(Writable):
    """Any number of recordings, merged. It never changes, and threads can share it.

    Costs are integers in the unit of the chosen metric. `read`, `merge` and `shape` make profiles.
    """

    # What was read is kept beside its options, since `json` and `merge` need functions as they were recorded,
    # and tables need them matched. `labels` are those that were asked for, with `*` for `all_labels`.
    def __init__(
        self, read: _native.Profile, labels: frozenset[str], title: str, shaping: Shaping | None = None
    ) -> None:
        self._read = read
        self._labels = labels
        self._title = title
        self._shaping = complete(ShapeOptions, shaping or {})
        self._for_tables: _native.Profile | None = None

    def shape(self, **options: Unpack[ShapeOptions]) -> Profile:
        """Return this profile with a metric chosen, or filtered, renamed or grouped as the command would."""
        shaped = self._with(options)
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
        return self._rows({})

    def callers(self, pattern: str) -> list[Row]:
        """Return who calls each function whose name or file matches, by falling inclusive cost for each."""
        return self._rows({"callers": pattern})

    def callees(self, pattern: str) -> list[Row]:
        """Return what each function whose name or file matches calls, by falling inclusive cost for each."""
        return self._rows({"callees": pattern})

    def by(self, *keys: str) -> list[Row]:
        """Return the cost per `file`, `package`, `binary` or label, or per combination of them."""
        return self._rows({"by": keys})

    def listing(self, pattern: str, source_root: Paths = ".") -> list[Row]:
        """Return the source lines of each function that matches, with their costs."""
        return self._rows({"list": pattern, "source_root": source_root})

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
        parts = self._stored().split_by([label])
        return {value: Profile(part, self._labels, value, self._choices()) for (value,), part in parts}

    def __repr__(self) -> str:
        return f"<profconv.Profile: {self._shaped().summary()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._read.pack(), self._labels, self._title, self._shaping)

    def _with(self, options: ShapeOptions) -> Profile:
        """Return what the command makes with these options of this profile's `json`."""
        shaping = complete(ShapeOptions, {**self._choices(), **options})
        self._check_labels([key for key, _ in shaping["where"]] + shaping["group_by"])
        return Profile(self._stored(), self._labels, self._title, shaping)

    def _choices(self) -> Shaping:
        return {name: self._shaping[name] for name in _CHOICES}

    def _stored(self) -> _native.Profile:
        """Return the profile as `json` stores it: filtered, and still to be matched."""
        is_filtered = any(value for name, value in self._shaping.items() if name not in _CHOICES)
        return self._read.shape(self._shaping, [], "json") if is_filtered else self._read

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
        shaped = self._read.shape(self._shaping, list(labels), "table")
        if not self._for_tables:
            warn(shaped.shaping_warnings())
        if not labels:
            self._for_tables = shaped
        return shaped

    def _rows(self, options: WriteOptions) -> list[Row]:
        writing = complete(WriteOptions, options)
        return rows_of(self._shaped(labels_among(writing["by"])).sheet(writing))

    def _render(self, to: str | None, path: str, options: WriteOptions) -> tuple[bytes, list[str]]:
        writing = complete(WriteOptions, {"title": self._title, **options})
        name, is_shaped_as_tables = _native.output_format(to, path)
        labels = labels_among(writing["by"])
        shaped = (
            self._shaped(labels) if is_shaped_as_tables else self._read.shape(self._shaping, labels, name)
        )
        return shaped.render(name, path, writing)

    def _is_input(self, path: str) -> bool:
        return self._read.is_input(path)


def merge(profiles: Iterable[Profile]) -> Profile:
    """Add profiles up. Nothing is left out as a repeat: a profile that is given twice counts twice."""
    profiles = list(profiles)
    if not profiles:
        raise OptionError("there are no profiles to merge")
    natives, shaping = together(profiles)
    labels = frozenset.intersection(*(profile._labels for profile in profiles))
    return Profile(_native.merge(natives), labels, "merged", shaping)


def together(profiles: Sequence[Profile]) -> tuple[list[_native.Profile], Shaping]:
    """Return profiles that can be put together, and the options that then shape them as one.

    Functions are best matched across all recordings at once, so options that all have wait until then.
    """
    if all(profile._shaping == profiles[0]._shaping for profile in profiles):
        return [profile._read for profile in profiles], profiles[0]._shaping
    choices = {}
    for name in _CHOICES:
        chosen = {profile._shaping[name] for profile in profiles if profile._shaping[name]}
        if len(chosen) > 1:
            raise OptionError(f"the profiles were shaped with different {name}: {', '.join(sorted(chosen))}")
        choices[name] = chosen.pop() if chosen else None
    return [profile._stored() for profile in profiles], complete(ShapeOptions, choices)


def _unpickle(packed: bytes, labels: frozenset[str], title: str, shaping: Shaping) -> Profile:
    return Profile(_native.unpack(packed), labels, title, shaping)

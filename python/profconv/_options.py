"""The command's options as keywords: their types, and the complete dicts that the native half takes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Union

from ._errors import OptionError

Path = Union[str, "os.PathLike[str]"]
# An option that the command lets you repeat takes one value or several.
Texts = Union[str, Iterable[str]]
Paths = Union[Path, Iterable[Path]]
Pairs = Union[Mapping[str, Texts], Iterable[tuple[str, str]]]


class ReadOptions(TypedDict, total=False):
    format: str | None
    include: Texts
    exclude: Texts
    symbols: Paths
    input_metric: str | None
    labels: Texts
    all_labels: bool
    tag: Pairs
    time: str | None
    keep_all: bool
    no_limits: bool
    strict: bool


class ShapeOptions(TypedDict, total=False):
    metric: str | None
    where: Pairs
    paths: Literal["auto", "full"] | None
    full_names: bool
    no_inline: bool
    map_path: Pairs
    rename: Pairs
    focus: Texts
    ignore: Texts
    hide: Texts
    show: Texts
    package: Texts
    drop: Texts
    group_by: Texts


class WriteOptions(TypedDict, total=False):
    title: str | None
    lines: bool
    inverted: bool
    icicle: bool
    sort: Texts
    top: int | None
    width: int | None
    callers: str | None
    callees: str | None
    by: Texts
    rows: Texts
    list: str | None
    source_root: Paths


def several(value: Any) -> list[Any]:
    return [value] if isinstance(value, (str, os.PathLike)) else list(value)


def labels_among(keys: Iterable[str]) -> list[str]:
    """Return those of the keys of `by` that are labels."""
    return [key for key in keys if key not in ("file", "package", "binary")]


def _pairs(value: Any) -> list[tuple[str, str]]:
    if isinstance(value, Mapping):
        return [(key, each) for key, values in value.items() for each in several(values)]
    if isinstance(value, str):
        raise OptionError(f"pass a dict, such as {{'old': 'new'}}, and not the text {value!r}")
    return [(left, right) for left, right in value]


def limits(
    fail_above: float | None,
    fail_total_above: float | None,
    min_share: float | None,
    min_gain: str | float | None,
    per: str | None,
    budgets: Path | None,
    *,
    runs: bool,
    lines: bool,
) -> dict[str, Any]:
    """Return what `diff` and `trend` judge by."""
    return {
        "fail_above": fail_above,
        "fail_total_above": fail_total_above,
        "min_share": min_share,
        "min_gain": None if min_gain is None else str(min_gain),
        "per": per,
        "budgets": budgets,
        "runs": runs,
        "lines": lines,
    }


def complete(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return every option of one of the classes above, with lists for those that can be repeated."""
    for name in given:
        if name not in kind.__annotations__:
            raise TypeError(f"there is no option {name!r}; choose from {', '.join(kind.__annotations__)}")
    options: dict[str, Any] = {}
    for name in kind.__annotations__:
        value = given.get(name)
        if name in _PAIRS:
            options[name] = [] if value is None else _pairs(value)
        elif name in _SINGLE:
            options[name] = value
        elif name in _FLAGS:
            options[name] = bool(value)
        else:
            options[name] = [] if value is None else several(value)
    for name in ("top", "width"):
        if (options.get(name) or 0) < 0:
            raise OptionError(f"{name} must not be negative")
    return options


_PAIRS = {"tag", "where", "map_path", "rename"}
_SINGLE = {"format", "input_metric", "metric", "paths", "title", "top", "width", "callers", "callees", "list"}
_SINGLE |= {"time"}
_FLAGS = {"all_labels", "keep_all", "no_limits", "strict", "lines", "inverted", "icicle"}
_FLAGS |= {"full_names", "no_inline"}

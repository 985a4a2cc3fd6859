"""From paths, bytes and Python's own profilers to a profile."""

from __future__ import annotations

import marshal
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Union

from . import _native
from ._errors import warn
from ._options import Path, ReadOptions, complete
from ._profile import Profile

if TYPE_CHECKING:
    import cProfile
    import pstats

    from typing_extensions import Unpack

Input = Union[Path, bytes, bytearray, memoryview, "cProfile.Profile", "pstats.Stats"]
_BYTES = (bytes, bytearray, memoryview)


def read(inputs: Input | Iterable[Input], **options: Unpack[ReadOptions]) -> Profile:
    """Read and merge files, directories, archives, bytes, a `cProfile.Profile` or a `pstats.Stats`.

    A damaged file in a directory gives a `ProfileWarning`. `InputError` is raised if a file that was named
    cannot be read, if nothing can, or with `strict` if anything is damaged.
    """
    reading = complete(ReadOptions, options)
    paths: list[str] = []
    in_memory: list[Any] = []
    is_several = isinstance(inputs, Iterable) and not isinstance(inputs, (str, *_BYTES))
    each: Any
    for each in inputs if is_several else [inputs]:  # type: ignore[union-attr]
        if isinstance(each, (str, os.PathLike)):
            paths.append(os.fspath(each))
        else:
            in_memory.append(each)

    parts = [_native.read(paths, reading)] if paths or not in_memory else []
    for number, each in enumerate(in_memory, 1):
        name = "<memory>" if len(in_memory) == 1 else f"<memory {number}>"
        parts.append(_native.read_bytes(name, _content(each), reading))
    native = parts[0] if len(parts) == 1 else _native.merge(parts)
    return accept(native, reading, [] if in_memory else paths)


def _content(recording: Any) -> bytes:
    if isinstance(recording, _BYTES):
        return bytes(recording)
    if hasattr(recording, "create_stats"):
        recording.create_stats()
    if not isinstance(getattr(recording, "stats", None), dict):
        kinds = "a path, bytes, a cProfile.Profile or a pstats.Stats"
        raise TypeError(f"an input must be {kinds}, not {type(recording).__name__}")
    return marshal.dumps(recording.stats)


def accept(native: _native.Profile, reading: dict[str, Any], inputs: list[str]) -> Profile:
    """Warn of what was wrong with the inputs, and name the profile after them."""
    warn(native.reading_warnings())
    name = os.path.basename(inputs[0].rstrip("/" + os.sep)) if len(inputs) == 1 else ""
    title = name.partition(".")[0] or "merged"
    return Profile(native, frozenset([*reading["labels"], *["*"] * reading["all_labels"]]), title)

"""Writing an output whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

from . import _native
from ._errors import OutputError


def protect(path: str, profiles: Iterable[_native.Profile | _native.Trend]) -> None:
    if any(profile.is_input(path) for profile in profiles):
        raise OutputError(f"{path} is an input; choose another path, or pass force=True to replace it")


def write(path: str, content: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe cannot be replaced.
            with open(path, "wb") as stream:
                stream.write(content)
        else:
            _replace(os.path.realpath(path), content)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def _replace(target: str, content: bytes) -> None:
    # A walk passes over files whose names start so.
    temporary = os.path.join(os.path.dirname(target), f".profconv-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        if os.path.exists(target):
            os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(temporary, target)
    finally:
        if os.path.exists(temporary):
            os.remove(temporary)

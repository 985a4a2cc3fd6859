"""What the module raises and warns of."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any


class Error(Exception):
    """The base of profconv's exceptions."""


class OptionError(Error, ValueError):
    """An option makes no sense. The command would exit with 2."""


class InputError(Error):
    """The inputs cannot be used, or lack what was asked for. The command would exit with 1.

    If reading failed, `account` says what became of every file, as `Profile.account` does.
    """

    def __init__(self, message: str, account: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.account = list(account)


class OutputError(Error, OSError):
    """An output could not be written. Whatever was at its path is unchanged."""


class InternalError(Error):
    """A bug in profconv. The interpreter and all profiles can still be used."""


class ProfileWarning(UserWarning):
    """What the command prints as a warning, such as that a file is damaged."""


def warn(messages: Iterable[str]) -> None:
    """Warn in the name of the nearest caller outside this package."""
    package = os.path.dirname(__file__)
    level = 1
    frame = sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == package:
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, ProfileWarning, stacklevel=level)

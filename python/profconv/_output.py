"""What a profile, a comparison and a trend share: they are rendered, written and shown alike."""

from __future__ import annotations

import json
import os
import stat
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from ._errors import OutputError, warn
from ._options import Path, WriteOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

Row = dict[str, Any]


class Writable(ABC):
    def render(self, to: str, **options: Unpack[WriteOptions]) -> bytes:
        """Return it in one of the formats that the command's `--to` takes, such as `table` or `html`."""
        content, warnings = self._render(to, "", options)
        warn(warnings)
        return content

    def write(
        self, path: Path, to: str | None = None, *, force: bool = False, **options: Unpack[WriteOptions]
    ) -> None:
        """Write a file, whole or not at all, in the format that `to` or else its name asks for.

        One of its own inputs is replaced only with `force`.
        """
        path = os.fspath(path)
        if not force and self._is_input(path):
            raise OutputError(f"{path} is an input; choose another path, or pass force=True to replace it")
        content, warnings = self._render(to, path, options)
        warn(warnings)
        _write(path, content)

    def __str__(self) -> str:
        return self.render("table").decode().rstrip("\n")

    def _repr_html_(self) -> str:
        """Return the page for a notebook. Its scripts run, but cannot reach the notebook or its server."""
        # Without a base of its own, the page's links to its views would lead to the notebook's address.
        text = self.render("html").decode().replace("<head>", '<head><base href="about:srcdoc">', 1)
        quoted = text.replace("&", "&amp;").replace('"', "&quot;").replace("<", "&lt;")
        style = "width: 100%; height: 640px; border: 0"
        return f'<iframe title="profconv" sandbox="allow-scripts" style="{style}" srcdoc="{quoted}"></iframe>'

    @abstractmethod
    def _render(self, to: str | None, path: str, options: WriteOptions) -> tuple[bytes, list[str]]:
        """Return the output that `to` or else the path asks for, and warnings."""

    @abstractmethod
    def _is_input(self, path: str) -> bool: ...


def rows_of(sheet: str) -> list[Row]:
    """Return a dict for each row of a table of the native half, and pass on its warnings."""
    table = json.loads(sheet)
    warn(table["warnings"])
    return [dict(zip(table["header"], row)) for row in table["rows"]]


def _write(path: str, content: bytes) -> None:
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

"""Reading on a Dask cluster, for more files than one machine gets through. Needs `profconv[dask]`.

The client lists the files and cuts them into batches. Workers fetch and read the batches, and merge what they
have read in a tree. If some files turn out to repeat others, the rest is read again in another
round. So the result is that of one local run.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from . import _native
from ._errors import InputError, OptionError
from ._options import Paths, ReadOptions, complete, several
from ._profile import Profile
from ._reading import accept

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

__all__ = ["read"]

# How many tallies one task merges.
_FAN_IN = 8
# The failures that are a file's own. Any other may pass, and must not cost a profile silently.
_FAULTS_OF_A_FILE = (FileNotFoundError, PermissionError)
_RETRIES = 2


def read(
    inputs: Paths,
    client: Client,
    *,
    storage_options: Mapping[str, Any] | None = None,
    batch_files: int = 2000,
    batch_bytes: int = 128 << 20,
    **options: Unpack[ReadOptions],
) -> Profile:
    """Read files, directories and archives on a cluster, with the options and the result of `profconv.read`.

    An input is a URL that fsspec knows, which may be a glob, or a path that the workers have too.
    `storage_options` go to fsspec. A batch has at most `batch_files` files and `batch_bytes` bytes, unless
    it is one larger file.
    """
    if batch_files < 1 or batch_bytes < 1:
        raise OptionError("batch_files and batch_bytes must be positive")
    reading = complete(ReadOptions, options)
    reading["symbols"] = [os.path.abspath(path) for path in reading["symbols"]]
    names = [os.fspath(each) for each in several(inputs)]
    listing = _Listing(dict(storage_options or {}))
    for name in names:
        listing.add(name)
    beside = listing.sidecars_of_named() if reading["labels"] or reading["all_labels"] else []

    coordinator = _native.Coordinator(listing.paths, listing.remote, beside, reading)
    task_options: dict[str, Any] = {"pure": False, "retries": _RETRIES}
    while batches := coordinator.next_round(batch_files, batch_bytes):
        # Batches are arguments and not scattered, so that the scheduler can redo a lost worker's tasks.
        tallies = client.map(_read_batch, batches, reading=reading, storage=listing.storage, **task_options)
        while len(tallies) > 1:
            groups = [tallies[start : start + _FAN_IN] for start in range(0, len(tallies), _FAN_IN)]
            tallies = client.map(_merge, groups, **task_options)
            # Without a future for it, a tally is freed as soon as it has been merged.
            del groups
        coordinator.add(tallies.pop().result())
    return accept(coordinator.finish(), reading, names)


class _Listing:
    """The inputs as the coordinator takes them. It walks paths itself, with links and all."""

    def __init__(self, storage: dict[str, Any]) -> None:
        self.storage = storage
        self.paths: list[str] = []
        # Each file's URL, its size and, unless it was named, its path below what was.
        self.remote: list[tuple[str, int, str | None]] = []

    def add(self, name: str) -> None:
        if "://" not in name:
            self.paths.append(name)
            return
        if "::" in name.partition("://")[0] or name.count("://") > 1 and "::" in name:
            raise OptionError(f"{name}: chained URLs are not read; name an archive itself")
        system, path = fsspec.url_to_fs(name, **self.storage)
        if isinstance(system, LocalFileSystem):
            self.paths += system.glob(path) if glob.has_magic(path) else [path]
            return
        # Not every file system raises FileNotFoundError, or any one class, when it cannot be reached.
        try:
            self._add_remote(system, path)
        except Exception as error:
            raise InputError(f"{name} cannot be listed: {error}") from error

    def _add_remote(self, system: Any, path: str) -> None:
        # A file system's cache outlives a run, and would hide the profiles that came since.
        system.invalidate_cache()
        if system.isfile(path):
            self.remote.append((system.unstrip_protocol(path), system.size(path) or 0, None))
        elif glob.has_magic(path):
            matches = system.glob(path, detail=True)
            if not matches:
                raise FileNotFoundError("nothing matches")
            for match, about in matches.items():
                if about["type"] == "directory":
                    self._add_directory(system, match)
                else:
                    self._add_listed(system, match, about, match.rpartition("/")[2])
        elif not self._add_directory(system, path):
            raise FileNotFoundError("there is no such file, and no file below it")

    def _add_directory(self, system: Any, path: str) -> bool:
        # fsspec's own walk would pass over a directory that it cannot list. Object stores have no such walk.
        strictly = {} if system.async_impl else {"on_error": "raise"}
        files = system.find(path, detail=True, **strictly)
        for file, about in files.items():
            self._add_listed(system, file, about, file.removeprefix(path).lstrip("/"))
        return bool(files)

    def _add_listed(self, system: Any, path: str, about: dict[str, Any], below: str) -> None:
        # Some tools mark a directory in a bucket with an empty object.
        if not path.endswith("/"):
            self.remote.append((system.unstrip_protocol(path), about["size"] or 0, below))

    def sidecars_of_named(self) -> list[str]:
        """Return the sidecars of profiles whose directory was not listed."""
        listed = {url for url, _, _ in self.remote}
        found = []
        for url, _, below in self.remote:
            stem = url.removesuffix(".gz").removesuffix(".zst")
            candidates = [f"{stem}.json{ending}" for ending in ("", ".gz", ".zst")]
            if stem.endswith(".pstat") and "/" not in (below or "") and listed.isdisjoint(candidates):
                system, _ = fsspec.url_to_fs(url, **self.storage)
                found += [candidate for candidate in candidates if system.isfile(candidate)]
        return found


def _read_batch(batch: bytes, reading: dict[str, Any], storage: dict[str, Any]) -> bytes:
    return _native.read_batch(batch, _fetch(_native.batch_urls(batch), storage), reading)


def _merge(tallies: list[bytes]) -> bytes:
    return _native.merge_tallies(tallies)


def _fetch(urls: list[str], storage: dict[str, Any]) -> list[bytes | str]:
    """Return each file's content, or why there is none."""
    by_protocol: dict[str, list[str]] = {}
    for url in urls:
        by_protocol.setdefault(url.partition("://")[0], []).append(url)
    fetched: dict[str, bytes | str] = {}
    for protocol, group in by_protocol.items():
        system = fsspec.filesystem(protocol, **storage)
        # Unlike `cat`, this takes no name for a glob. An asynchronous file system fetches side by side.
        whole = [None] * len(group)
        for url, content in zip(group, system.cat_ranges(group, whole, whole, on_error="return")):
            if isinstance(content, _FAULTS_OF_A_FILE):
                fetched[url] = f"{type(content).__name__}: {content}"
            elif isinstance(content, BaseException):
                raise InputError(f"{url} cannot be fetched: {content}") from content
            else:
                fetched[url] = content
    return [fetched[url] for url in urls]

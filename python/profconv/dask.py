"""Reading on a Dask cluster, for more files than one machine gets through. Needs `profconv[dask]`.

The client lists the files and cuts them into batches. Workers fetch and read the batches, and merge what they
have read in a tree. If some files turn out to repeat others, the rest is read again in another
round. So the result is that of one local run.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import OptionError
from ._options import Paths, ReadOptions, complete, several
from ._profile import Profile
from ._reading import accept
from ._remote import Listing, Source, fetch, shown

if TYPE_CHECKING:
    from distributed import Client
    from typing_extensions import Unpack

__all__ = ["read"]

# How many tallies one task merges.
_FAN_IN = 8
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
    listing = Listing(dict(storage_options or {}))
    for name in names:
        listing.add(name)
    beside = listing.sidecars_of_named() if reading["labels"] or reading["all_labels"] else []

    coordinator = _native.Coordinator(listing.paths, listing.remote, beside, reading)
    task_options: dict[str, Any] = {"pure": False, "retries": _RETRIES}
    while packed := coordinator.next_round(batch_files, batch_bytes):
        batches = [
            _Batch(each, {name: listing.sources[name] for name in _native.batch_urls(each)})
            for each in packed
        ]
        # Batches are arguments and not scattered, so that the scheduler can redo a lost worker's tasks.
        tallies = client.map(_read_batch, batches, reading=reading, storage=listing.storage, **task_options)
        while len(tallies) > 1:
            groups = [tallies[start : start + _FAN_IN] for start in range(0, len(tallies), _FAN_IN)]
            tallies = client.map(_merge, groups, **task_options)
            # Without a future for it, a tally is freed as soon as it has been merged.
            del groups
        coordinator.add(tallies.pop().result())
    return accept(coordinator.finish(), reading, [shown(name) for name in names])


@dataclass(frozen=True)
class _Batch:
    """What a worker is to read, and where it gets the files that are on no disk."""

    packed: bytes
    sources: dict[str, Source]


def _read_batch(batch: _Batch, reading: dict[str, Any], storage: dict[str, Any]) -> bytes:
    fetched = fetch(batch.sources, storage)
    return _native.read_batch(
        batch.packed, [fetched[name] for name in _native.batch_urls(batch.packed)], reading
    )


def _merge(tallies: list[bytes]) -> bytes:
    return _native.merge_tallies(tallies)

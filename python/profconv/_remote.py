"""Listing and fetching files through fsspec.

A file has a *name*, which accounts, messages and outputs show, and a `Source`, which fetches it. Only the
source has a URL's user, password and query, since those can be secrets.
"""

from __future__ import annotations

import glob
from dataclasses import dataclass, field
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ._errors import InputError, OptionError

# What HTTP answers for a file that is forbidden or gone.
_STATUSES_OF_A_FILE = (401, 403, 404, 410)


@dataclass(frozen=True)
class Source:
    """The input that leads to a file system, and a path in that."""

    url: str = field(repr=False)
    path: str = field(repr=False)


def shown(name: str) -> str:
    """Return an input without its secrets. In other URLs than HTTP's, a `?` is part of a glob."""
    scheme, mark, rest = name.partition("://")
    if not mark:
        return name
    if _is_http(name):
        rest = rest.partition("?")[0]
    authority, slash, path = rest.partition("/")
    user, _, host = authority.rpartition("@")
    # Azure has a container's name where others have a user's.
    return f"{scheme}://{authority if scheme.startswith('abfs') and ':' not in user else host}{slash}{path}"


def _is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error."""
    if error is None:
        return None
    status = getattr(error, "status", None)
    return status if isinstance(status, int) else _status(error.__cause__)


def _is_fault_of_a_file(error: BaseException) -> bool:
    """Any other failure may pass, and must not cost a profile silently."""
    if (status := _status(error)) is not None:
        return status in _STATUSES_OF_A_FILE
    return isinstance(error, (FileNotFoundError, PermissionError))


def _described(error: BaseException, url: str) -> str:
    """The errors of HTTP quote the URL, in a spelling of their own."""
    if (status := _status(error)) is not None:
        return f"HTTP status {status}"
    if _is_http(url) and url != shown(url):
        return type(error.__cause__ or error).__name__
    return f"{type(error).__name__}: {error}"


class Listing:
    """The inputs as the coordinator takes them. It walks paths itself, with links and all."""

    def __init__(self, storage: dict[str, Any]) -> None:
        self.storage = storage
        self.paths: list[str] = []
        # Each file's name, its size and, unless it was named, its path below what was.
        self.remote: list[tuple[str, int, str | None]] = []
        self.sources: dict[str, Source] = {}

    def add(self, url: str) -> None:
        if "://" not in url:
            self.paths.append(url)
            return
        if "::" in url.partition("://")[0] or url.count("://") > 1 and "::" in url:
            raise OptionError(f"{shown(url)}: chained URLs are not read; name an archive itself")
        # Not every file system raises FileNotFoundError, or any one class, when it cannot be reached.
        try:
            system, path = fsspec.url_to_fs(url, **self.storage)
            if isinstance(system, LocalFileSystem):
                self.paths += system.glob(path) if glob.has_magic(path) else [path]
            else:
                _Input(self, url, system, path).list()
        except Exception as error:
            raise InputError(f"{shown(url)} cannot be listed: {_described(error, url)}") from None

    def name(self, wanted: str, source: Source) -> str:
        """Give a source its name. URLs that differ only in their query are numbered."""
        name = wanted
        number = 1
        while self.sources.setdefault(name, source).path != source.path:
            number += 1
            name = f"{wanted}?{number}"
        return name

    def sidecars_of_named(self) -> list[str]:
        """Return the sidecars of profiles whose directory was not listed."""
        found = []
        for name, _, below in self.remote:
            source = self.sources[name]
            stem, path = (text.removesuffix(".gz").removesuffix(".zst") for text in (name, source.path))
            endings = [".json", ".json.gz", ".json.zst"]
            is_listed = any(stem + ending in self.sources for ending in endings)
            if path.endswith(".pstat") and "/" not in (below or "") and not is_listed:
                system, _ = fsspec.url_to_fs(source.url, **self.storage)
                for ending in endings:
                    if system.isfile(path + ending):
                        found.append(self.name(stem + ending, Source(source.url, path + ending)))
        return found


@dataclass
class _Input:
    """One URL, whose files go into a listing."""

    listing: Listing
    url: str
    system: Any
    path: str

    def list(self) -> None:
        # A file system's cache outlives a run, and would hide the profiles that came since.
        self.system.invalidate_cache()
        is_http = _is_http(self.url)
        is_glob = "*" in shown(self.url) if is_http else glob.has_magic(self.path)
        if is_glob and (is_http or not self.system.isfile(self.path)):
            return self._add_matches()
        about = self.system.info(self.path)
        # To HTTP all is a file, and a directory is a page of links.
        is_page = is_http and (self.path.endswith("/") or about.get("mimetype") == "text/html")
        if about["type"] != "directory" and not is_page:
            self._add_file(self.path, about, None)
        elif not self._add_directory(self.path):
            raise FileNotFoundError("there is no file below it")

    def _add_matches(self) -> None:
        matches = self.system.glob(self.path, detail=True)
        if not matches:
            raise FileNotFoundError("nothing matches")
        for match, about in matches.items():
            if about["type"] == "directory":
                self._add_directory(match)
            else:
                self._add_file(match, about, match.rpartition("/")[2])

    def _add_directory(self, path: str) -> bool:
        if _is_http(self.url):
            files = self._linked_files(path.rstrip("/") + "/")
        else:
            # fsspec's own walk would pass over a directory that it cannot list. Object stores have none.
            strictly = {} if self.system.async_impl else {"on_error": "raise"}
            found = self.system.find(path, detail=True, **strictly)
            # Some tools mark a directory in a bucket with an empty object.
            files = {file: about for file, about in found.items() if not file.endswith("/")}
        for file, about in files.items():
            self._add_file(file, about, file.removeprefix(path).strip("/"))
        return bool(files)

    def _linked_files(self, page: str) -> dict[str, Any]:
        """Return what a page links to below itself. A forbidden page stands for a file, which will fail."""
        try:
            links = self.system.ls(page, detail=False)
        except Exception as error:
            if not _is_fault_of_a_file(error):
                raise
            return {page: {"size": 0}}
        files: dict[str, Any] = {}
        for link in links:
            below = link.removeprefix(page)
            # Servers also link to the parent, and to the same page in another order.
            if below not in ("", link) and "?" not in below and not {".", ".."} & set(below.split("/")):
                files.update(self._linked_files(link) if link.endswith("/") else {link: {"size": 0}})
        return files

    def _add_file(self, path: str, about: dict[str, Any], below: str | None) -> None:
        name = self.listing.name(self._name_of(path), Source(self.url, path))
        self.listing.remote.append((name, about["size"] or 0, below))

    def _name_of(self, path: str) -> str:
        if _is_http(self.url):
            return shown(path)
        scheme, _, rest = shown(self.url).partition("://")
        host, _, after_host = rest.partition("/")
        # A bucket is part of its paths, and the host of FTP, SFTP or HDFS is not.
        if self.path.startswith("/") and after_host.startswith(self.path.strip("/")):
            return f"{scheme}://{host}/{path.lstrip('/')}"
        return str(self.system.unstrip_protocol(path))


def fetch(sources: dict[str, Source], storage: dict[str, Any]) -> dict[str, bytes | str]:
    """Return each file's content, or why there is none."""
    by_system: dict[Any, list[str]] = {}
    for name, source in sources.items():
        system, _ = fsspec.url_to_fs(source.url, **storage)
        by_system.setdefault(system, []).append(name)
    fetched: dict[str, bytes | str] = {}
    for system, names in by_system.items():
        # Unlike `cat`, this takes no name for a glob. An asynchronous file system fetches side by side.
        whole = [None] * len(names)
        contents = system.cat_ranges([sources[name].path for name in names], whole, whole, on_error="return")
        for name, content in zip(names, contents):
            if not isinstance(content, BaseException):
                fetched[name] = content
            elif _is_fault_of_a_file(content):
                fetched[name] = _described(content, sources[name].url)
            else:
                raise InputError(f"{name} cannot be fetched: {_described(content, sources[name].url)}")
    return fetched

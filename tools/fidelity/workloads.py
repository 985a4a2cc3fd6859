"""Programs for record.py, on the standard library alone. Each sets up, then returns the part to record."""

from __future__ import annotations

import functools
import importlib
import io
from collections.abc import Callable
from typing import Any

Workload = Callable[[], object]


def imports() -> Workload:
    """Nested imports: every path runs through the same few functions of importlib."""
    names = ["asyncio", "http.server", "unittest.mock", "xml.dom.minidom", "logging.handlers", "pydoc"]
    return lambda: [importlib.import_module(name) for name in names]


def small_imports() -> Workload:
    """The same with one package, for a recording that is small enough to keep."""
    return lambda: importlib.import_module("logging")


def unparse() -> Workload:
    """A visitor that recurses through one dispatching method."""
    import argparse
    import ast
    import inspect

    source = inspect.getsource(argparse)
    return lambda: ast.unparse(ast.parse(source))


def small_unparse() -> Workload:
    """The same on a short module."""
    import ast
    import colorsys
    import inspect

    source = inspect.getsource(colorsys)
    return lambda: ast.unparse(ast.parse(source))


def regex() -> Workload:
    """A recursive parser and compiler."""
    import re
    import tokenize

    return lambda: [re.compile(f"{tokenize.PseudoToken}|x{{{count}}}") for count in range(10)]


def event_loop() -> Workload:
    """Coroutines, each resumed from the same callback runner."""
    import asyncio
    import json

    async def produce(queue: asyncio.Queue[str]) -> None:
        for number in range(300):
            await queue.put(json.dumps({"id": number, "tags": list(range(20))}, indent=1))

    async def consume(queue: asyncio.Queue[str]) -> None:
        for _ in range(300):
            json.loads(await asyncio.wait_for(queue.get(), 10))

    async def both() -> None:
        queue: asyncio.Queue[str] = asyncio.Queue(4)
        await asyncio.gather(produce(queue), consume(queue))

    return lambda: asyncio.run(both())


def layers() -> Workload:
    """Handlers and their helpers, all behind one decorator."""
    import copy
    import logging
    import pprint
    import statistics

    log = logging.getLogger("layers")
    log.addHandler(logging.StreamHandler(io.StringIO()))

    def logged(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: object) -> Any:
            log.warning("calling %s", function.__name__)
            return function(*arguments)

        return wrapper

    @logged
    def fetch(count: int) -> list[dict[str, Any]]:
        return [copy.deepcopy({"price": row * 1.5, "tags": ["a", "b"]}) for row in range(count)]

    @logged
    def spread(rows: list[dict[str, Any]]) -> float:
        return float(statistics.stdev(row["price"] for row in rows))

    @logged
    def show(value: object) -> str:
        return pprint.pformat(value)

    @logged
    def report() -> object:
        return spread(fetch(60))

    @logged
    def listing() -> object:
        return show(fetch(15))

    return lambda: [listing() if request % 3 else report() for request in range(50)]


def mail() -> Workload:
    """Building, folding and parsing messages: wide, with many shared helpers."""
    import email
    import email.message
    import email.policy

    def round_trip(number: int) -> object:
        message = email.message.EmailMessage()
        message["To"] = f"Ann Lee <ann{number}@example.org>, bob@example.org"
        message["Subject"] = "Größe " * 20
        message.set_content("text\n" * 50)
        message.add_attachment(bytes(2000), maintype="application", subtype="zip", filename="a.zip")
        parsed = email.message_from_bytes(message.as_bytes(), policy=email.policy.default)
        return [part.items() for part in parsed.walk()]

    return lambda: [round_trip(number) for number in range(5)]


WORKLOADS = {
    make.__name__: make
    for make in (imports, small_imports, unparse, small_unparse, regex, event_loop, layers, mail)
}

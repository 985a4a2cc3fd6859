#!/usr/bin/env python3
"""Build a Django application and a history of it, and record each commit's tests, for score.py.

    history.py DIRECTORY

Run it with a Python that has requirements.txt installed. It writes DIRECTORY/NN/runN for each commit, and
DIRECTORY/NN/culprit where a regression was planted. Each run has a checkout of its own,
and the last uses xdist.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

RUNS = 3
HERE = Path(__file__).resolve().parent
PLUGIN = HERE.parents[1] / "python/profconv/pytest_plugin.py"


class Edit(NamedTuple):
    """Replaces a text in a file. Without a text to replace, it adds to the file's end."""

    file: str
    old: str
    new: str


class Commit(NamedTuple):
    subject: str
    edits: list[Edit]
    # The function that it makes slower. For a dependency, also the caller to blame if that is hidden.
    culprit: str = ""


WITH_TAX = """def with_tax(cents):
    return (Decimal(cents) * Decimal("1.07") / 100).quantize(Decimal("0.01"))
"""
DISCOUNT = """    rate = 0
    for step in range(60):
        if copies > step:
            rate += 1
    return min(rate, 20)
"""
ORDER_ROW = '{"title": order.book.title, "copies": order.copies}'
LONGER_ROW = '{"title": order.book.title, "by": [order.book.author.name, order.book.publisher.name]}'

HISTORY = [
    Commit("Start the shop", []),
    Commit(
        "Say what the modules are for",
        [
            Edit("shop/views.py", "import csv\n", '"""The pages.\n\nAnd the API.\n"""\n\nimport csv\n'),
            Edit("shop/models.py", "from django", '"""The tables."""\n\nfrom django'),
            Edit("shop/pricing.py", "from decimal", '"""Prices."""\n\nfrom decimal'),
        ],
    ),
    Commit(
        "Add a large test, which runs first",
        [
            Edit(
                "tests/test_all_pages.py",
                "",
                "def test_every_page(client, db):\n"
                "    for number in range(1, 16):\n"
                '        assert client.get(f"/book/{number}/").status_code == 200\n',
            )
        ],
    ),
    Commit(
        "Two more queries for each order", [Edit("shop/views.py", ORDER_ROW, LONGER_ROW)], "order_history"
    ),
    Commit(
        "Fetch the orders in one query",
        [
            Edit(
                "shop/views.py",
                "filter(customer=customer)",
                'filter(customer=customer).select_related("book__author", "book__publisher")',
            )
        ],
    ),
    Commit(
        "Move one function and rename another",
        [
            Edit("shop/pricing.py", WITH_TAX, "from .tax import with_tax\n"),
            Edit("shop/tax.py", "", f"from decimal import Decimal\n\n\n{WITH_TAX}"),
            Edit("shop/pricing.py", "discount(", "rebate("),
        ],
    ),
    Commit(
        "A query for each row, from a template",
        [Edit("shop/templates/list.html", "</p>", " ({{ book.publisher.name }})</p>")],
        "book_list",
    ),
    Commit(
        "Extract two functions",
        [
            Edit(
                "shop/pricing.py", DISCOUNT, f"    return steps(copies)\n\n\ndef steps(copies):\n{DISCOUNT}"
            ),
            Edit(
                "shop/views.py",
                'text/csv")\n',
                'text/csv")\n    return write_books(response)\n\n\ndef write_books(response):\n',
            ),
        ],
    ),
    Commit(
        "Three times the work in one small test",
        [
            Edit("shop/catalogue.py", "enumerate(digits)", "enumerate(digits * 3)"),
        ],
        "check_digit",
    ),
    Commit(
        "Remove one test and rename another",
        [
            Edit("tests/test_api.py", "def test_export(", "def no_test_export("),
            Edit("tests/test_pages.py", "def test_search(", "def test_finding("),
        ],
    ),
    Commit(
        "A model's method goes past what was prefetched",
        [Edit("shop/models.py", "self.reviews.all()", "self.reviews.filter(stars__gt=0)")],
        "stars",
    ),
    Commit(
        "Inline a function",
        [Edit("shop/pricing.py", "    return steps(copies)\n\n\ndef steps(copies):\n", "")],
    ),
    Commit(
        "Upgrade to a slower dependency",
        [
            Edit(
                ".venv/lib/site-packages/hyphens.py",
                '    pieces = ""\n',
                '    pieces = ""\n    for letter in word * 6:\n        vowel = letter in "aeiou"\n',
            )
        ],
        "soften teasers",
    ),
    Commit(
        "Add a page and its tests",
        [
            Edit(
                "shop/views.py",
                "",
                "\n\ndef cheapest(request):\n"
                '    return render(request, "found.html", {"books": Book.objects.order_by("cents")[:50]})\n',
            ),
            Edit("shop/urls.py", "]\n", '    path("cheapest/", views.cheapest),\n]\n'),
            Edit(
                "tests/test_pages.py",
                "",
                '\n\ndef test_cheapest(client):\n    assert client.get("/cheapest/").status_code == 200\n',
            ),
        ],
    ),
    Commit(
        "A list in the place of a set",
        [Edit("shop/catalogue.py", "set()", "[]"), Edit("shop/catalogue.py", "seen.add", "seen.append")],
        "distinct_words",
    ),
    Commit(
        "Sleep before each payment",
        [
            Edit("shop/payments.py", "import hashlib\n", "import hashlib\nimport time\n"),
            Edit("shop/payments.py", "def charge(order):\n", "def charge(order):\n    time.sleep(0.05)\n"),
        ],
        "charge",
    ),
    Commit(
        "Add a middleware and a footer",
        [
            Edit(
                "shop/settings.py",
                '    "shop.m',
                '    "django.middleware.http.ConditionalGetMiddleware",\n    "shop.m',
            ),
            Edit("shop/templates/base.html", "</main>", "</main><footer>{{ request.currency }}</footer>"),
        ],
    ),
]


def first_commit() -> dict[str, str]:
    """Each file's text by its path."""
    _, *parts = re.split(r"^--- (.*)\n", (HERE / "bookshop.txt").read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def apply(edit: Edit, files: dict[str, str]) -> None:
    text = files.get(edit.file, "")
    assert edit.old in text, f"{edit.file} does not hold {edit.old!r}"
    files[edit.file] = text.replace(edit.old, edit.new) if edit.old else text + edit.new


def record(files: dict[str, str], output: Path, options: list[str]) -> None:
    shutil.rmtree(output, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch, "bookshop")
        for name, text in files.items():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (checkout / name).write_text(text)
        # The plugin needs nothing else of the wheel, so none has to be built.
        plugins = Path(scratch, "site-packages")
        plugins.mkdir()
        shutil.copy(PLUGIN, plugins)
        command = [sys.executable, "-m", "pytest", "-p", PLUGIN.stem, "--profconv", str(output), *options]
        environment = os.environ | {"PYTHONPATH": str(plugins)}
        done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)


def main() -> None:
    directory = Path(sys.argv[1]).resolve()
    files = first_commit()
    for number, commit in enumerate(HISTORY):
        print(f"{number:02} {commit.subject}", file=sys.stderr)
        for edit in commit.edits:
            apply(edit, files)
        folder = directory / f"{number:02}"
        for run in range(RUNS):
            record(files, folder / f"run{run}", ["-n", "2"] if run == RUNS - 1 else [])
        (folder / "culprit").write_text(commit.culprit)


if __name__ == "__main__":
    main()

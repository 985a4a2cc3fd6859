"""Jobs for real libraries, of about two seconds each: python workloads.py NAME"""

from __future__ import annotations

import importlib
import sys
from typing import Any


def records(count: int) -> list[dict[str, Any]]:
    return [
        {
            "id": n,
            "name": f"item number {n} of the catalogue",
            "price": n * 1.25,
            "tags": ["new", f"shelf-{n % 7}"],
        }
        for n in range(count)
    ]


def tomli_job(tomli: Any) -> None:
    tables = [
        f'[[item]]\nid = {item["id"]}\nname = "{item["name"]}"\nprice = {item["price"]}\n'
        f"tags = {item['tags']}\nadded = 2020-01-02T03:04:05\nsize = {{ width = 1, height = 2 }}\n"
        for item in records(100)
    ]
    for _ in range(250):
        tomli.loads("\n".join(tables))


def yaml_job(yaml: Any) -> None:
    for _ in range(60):
        yaml.safe_load(yaml.safe_dump(records(50)))


def tabulate_job(tabulate: Any) -> None:
    rows = [list(item.values()) for item in records(100)]
    for _ in range(160):
        for style in ("grid", "pipe", "html"):
            tabulate.tabulate(rows, headers=["id", "name", "price", "tags"], tablefmt=style)


def packaging_job(_: Any) -> None:
    requirements = importlib.import_module("packaging.requirements")
    for n in range(4000):
        requirement = requirements.Requirement(f"shop[fast]>={n % 9}.2,!=3.{n},<12; python_version >= '3.8'")
        list(requirement.specifier.filter([f"{major}.{n % 5}.1" for major in range(1, 6)]))
        requirement.marker.evaluate()


def jinja2_job(jinja2: Any) -> None:
    text = """{% macro cell(value) %}<td>{{ value | e | trim }}</td>{% endmacro %}
    {% for item in items if item.id is odd %}{% set total = item.price * 2 + 1 %}
    <tr class="{{ loop.cycle('a', 'b') }}">{{ cell(item.name | title) }}{{ cell(total | round(1)) }}
    {% if item.tags | length > 1 %}{{ item.tags | join(', ') }}{% else %}none{% endif %}</tr>{% endfor %}"""
    items = records(60)
    for _ in range(330):
        jinja2.Environment().from_string(text).render(items=items)


def mistune_job(mistune: Any) -> None:
    sections = [
        f"## {item['name']}\n\nSome *stressed* and **strong** text, `code` "
        f"and a [link](/item/{item['id']} 'to it').\n\n"
        f"- one & another\n- {item['price']}\n\n> A quotation <b>in bold</b>\n"
        for item in records(50)
    ]
    for _ in range(130):
        mistune.html("\n".join(sections))


if __name__ == "__main__":
    library = sys.argv[1]
    globals()[f"{library}_job"](importlib.import_module(library))

// The order of a table's rows, and which of them the filter keeps.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Filter } from "../../src/formats/html/page/filter.js";
import { sortRows } from "../../src/formats/html/page/order.js";

const NAMES = ["load", "operator[]", "Parse", "parse_all"];
const COSTS = [5, NaN, -9, 5];

function sorted(...sort) {
  const content = {
    rows: [0, 1, 2, 3],
    columns: [{ key: "self", value: (row) => COSTS[row] }],
    texts: { name: (row) => NAMES[row] },
    usualSort: "self",
    sort,
  };
  sortRows(content);
  return content.rows;
}

function found(pattern) {
  const functions = {
    names: NAMES,
    place: (fn, isFull) => `${isFull ? "/srv/shop/" : ""}file${fn}.py:7`,
    group: (_, fn) => (fn < 2 ? "shop" : "yaml"),
  };
  const { matches } = new Filter(functions, () => {}).find(pattern);
  return NAMES.filter((_, fn) => matches[fn]);
}

test("numbers sort by their size, with the unknown ones last either way", () => {
  assert.deepEqual(sorted("self"), [2, 0, 3, 1]);
  assert.deepEqual(sorted("-self"), [0, 3, 2, 1]);
});

test("a second key breaks ties, and an unknown key gives the usual order", () => {
  assert.deepEqual(sorted("self", "-name"), [2, 3, 0, 1]);
  assert.deepEqual(sorted("constructor"), [2, 0, 3, 1]);
});

test("case matters only in a pattern with a capital letter", () => {
  assert.deepEqual(found("^parse"), ["Parse", "parse_all"]);
  assert.deepEqual(found("^Parse"), ["Parse"]);
});

test("a pasted name and an unfinished pattern both match", () => {
  assert.deepEqual(found("operator[]"), ["operator[]"]);
  assert.deepEqual(found("(load|_all"), ["load", "parse_all"]);
});

test("the full path counts only for a pattern with a slash", () => {
  assert.deepEqual(found("shop"), []);
  assert.deepEqual(found("shop/file2"), ["Parse"]);
  assert.deepEqual(found("package:shop"), ["load", "operator[]"]);
});

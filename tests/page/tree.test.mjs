// The four flame graphs of `main 1`, `main;walk 2`, `main;walk;walk 4`, `main;walk;alloc 8` and `main;alloc 16`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ALL, FlameTree, StackIndex } from "../../src/formats/html/page/tree.js";

const NAMES = ["main", "walk", "alloc"];
const WALK = NAMES.indexOf("walk");
const INDEX = new StackIndex({
  fn: [0, 0, 1, 1, 2, 2],
  climb: [0, 0, 0, 0, 1, 2],
  own: [0, 1, 2, 4, 8, 16],
  rest: [0, 0, 0, 0, 0, 0],
  omittedOwn: [0, 0, 0],
});

/** Such as `14 (alloc 8, walk 4)`. */
function drawn(fn, isInverted) {
  const tree = new FlameTree(INDEX, fn, isInverted);
  const text = (frame) => {
    const children = tree.children(frame).map((child) => `${NAMES[child.fn]} ${text(child)}`);
    return children.length > 0 ? `${frame.value} (${children.join(", ")})` : `${frame.value}`;
  };
  return text(tree.root);
}

test("callees come below their callers, the most costly first", () => {
  assert.equal(drawn(ALL, false), "31 (main 31 (alloc 16, walk 14 (alloc 8, walk 4)))");
});

test("the inverted graph starts from self cost", () => {
  const expected = "31 (alloc 24 (main 16, walk 8 (main 8)), walk 6 (walk 4 (main 4), main 2), main 1)";
  assert.equal(drawn(ALL, true), expected);
});

test("a recursive function counts once in its own graphs and in the matched cost", () => {
  assert.equal(drawn(WALK, false), "14 (alloc 8, walk 4)");
  assert.equal(drawn(WALK, true), "14 (main 14)");
  assert.equal(INDEX.matchedCost([0, 1, 1]), 30);
});

// Numbers as the report shows them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { fittedName, formatGrowth, formatShare, formatValue } from "../../src/formats/html/page/format.js";

test("a value takes the largest unit that keeps it at one or more", () => {
  for (const [value, unit, text] of [
    [999, "nanoseconds", "999 ns"],
    [1_500_000, "nanoseconds", "1.50 ms"],
    [999_999, "nanoseconds", "1.00 ms"],
    [7200e9, "nanoseconds", "7200.00 s"],
    [-1536, "bytes", "-1.50 KiB"],
    [1234567, "count", "1,234,567"],
    [NaN, "bytes", ""],
  ]) {
    assert.equal(formatValue(value, unit), text);
  }
});

test("a share of nothing is blank, and a growth from nothing is new", () => {
  assert.deepEqual([formatShare(1, 8), formatShare(0, 0)], ["12.5%", ""]);
  const growths = [0.125, -0.5, -0.0001, Infinity, NaN];
  assert.deepEqual(growths.map(formatGrowth), ["+12.5%", "-50.0%", "+0.0%", "new", ""]);
});

test("a name that does not fit keeps its useful end", () => {
  assert.equal(fittedName("com.shop.cart.Cart.total", 11), "…total");
  assert.equal(fittedName("shop::Cart::total(std::vector<int>)", 11), "total(std:…");
  assert.equal(fittedName("src/shop/cart.py", 9), "…cart.py");
  assert.equal(fittedName("<built-in method time.sleep>", 13), "…time.sleep>");
});

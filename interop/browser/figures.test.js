// The report against the command line: for every selection, tab and kind of input, the figures of `--to csv`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { formatValue } from "../../src/formats/html/page/format.js";
import { convert, launch, PROFCONV, RECORDINGS, scratchFile, visit } from "./harness.js";
import { rows, SHOP, text } from "./report.js";

/** @import { Page } from "playwright-core" */
/** @import { Unit } from "../../src/formats/html/page/data.js" */
/** @typedef {Record<string, string>} Row */

const browser = await launch();
after(() => browser.close());

const FIXTURES = join(RECORDINGS, "../../tests/data");
const TALL = { viewport: { width: 1400, height: 2000 } };

/**
 * @param {string[]} args
 * @returns {Row[]}
 */
function csv(args) {
  const output = execFileSync(PROFCONV, [...args, "-qq", "--to", "csv"], { encoding: "utf8" });
  const cells = (/** @type {string} */ line) =>
    [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(
      ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain,
    );
  const [names, ...lines] = output.trimEnd().split(/\r?\n/).map(cells);
  return lines.map((line) => Object.fromEntries(names.map((name, column) => [name, line[column]])));
}

/**
 * A row's self and inclusive cost as the page writes them.
 * @param {Row} row
 * @param {Unit} unit
 */
function costs(row, unit) {
  const estimated = (row.estimated ?? "").split(" ");
  return ["self", "inclusive"].map((column) =>
    row[column] === ""
      ? ""
      : (estimated.includes(column) ? "≈ " : "") + formatValue(Number(row[column]), unit),
  );
}

/**
 * The table has as many rows as the CSV, and each that is in view is one of those.
 * @param {Page} page
 * @param {string} id
 * @param {Row[]} expected
 * @param {Unit} unit
 */
async function assertTable(page, id, expected, unit) {
  const left = expected.map((row) => [Object.values(row)[0], ...costs(row, unit)].join(" | "));
  const count = Number(await page.locator(`#${id} .grid`).getAttribute("aria-rowcount"));
  assert.equal(count - (id === "functions" ? 2 : 1), expected.length, `${page.url()}: rows of ${id}`);
  for (const row of await rows(page, id)) {
    const shown = row.slice(0, 3).join(" | ");
    assert(left.includes(shown), `${page.url()}: ${shown} is not among\n${left.slice(0, 20).join("\n")}`);
    left.splice(left.indexOf(shown), 1);
  }
}

/**
 * @param {Page} page
 * @param {Record<string, string>} route
 */
async function go(page, route) {
  await page.goto(`${page.url().split("#")[0]}#${new URLSearchParams(route)}`);
  await page.reload();
  await page.locator("#loading").waitFor({ state: "hidden" });
}

/**
 * @param {Page} page
 * @param {string[]} args What gives the command line the same selection.
 * @param {string} where
 * @param {{ unit: Unit, fn: string }} input
 */
async function assertEveryTab(page, args, where, { unit, fn }) {
  const functions = csv(args);
  for (const [view, expected] of /** @type {[string, Row[]][]} */ ([
    ["table", functions],
    ["packages", csv([...args, "--by", "package"])],
    ["files", csv([...args, "--by", "file"])],
  ])) {
    await go(page, { view, where });
    await assertTable(page, "functions", expected, unit);
  }
  await go(page, { view: "function", fn, where });
  for (const relatives of ["callers", "callees"]) {
    await assertTable(page, relatives, csv([...args, `--${relatives}`, `^${fn}$`]), unit);
  }
  await go(page, { view: "inputs", where });
  const total = functions.reduce((sum, row) => sum + Number(row.self), 0);
  assert.match(await text(page, "#inputs"), new RegExp(`\\nTotals\\n[^]*: (≈ )?${formatValue(total, unit)}`));
}

/** @type {Record<string, { args: string[], unit: Unit, fn: string }>} */
const KINDS = {
  "a call graph": { args: [SHOP], unit: "nanoseconds", fn: "checkout" },
  "a focused call graph": { args: [SHOP, "--focus", "checkout"], unit: "nanoseconds", fn: "checkout" },
  "a call graph with hidden frames": {
    args: [SHOP, "--drop", "stdlib"],
    unit: "nanoseconds",
    fn: "checkout",
  },
  samples: { args: [join(RECORDINGS, "shop.austin")], unit: "nanoseconds", fn: "main" },
  "negative costs": { args: [join(FIXTURES, "pprof/diff.pb.gz")], unit: "nanoseconds", fn: "main.main" },
  memory: { args: [join(FIXTURES, "pprof/go-heap.pb.gz")], unit: "bytes", fn: "main.main" },
};
for (const [kind, input] of Object.entries(KINDS)) {
  test(`every tab has the figures of the CSV: ${kind}`, () =>
    visit(
      browser,
      convert("html", ...input.args),
      (page) => assertEveryTab(page, input.args, "", input),
      TALL,
    ));
}

/** Two files with two threads each. `pay` spends its time on another line in each thread. */
const THREADS = [1, 10].map((scale) =>
  scratchFile(
    `run-${scale}.austin`,
    `# austin: 3.7.0\n# mode: wall\n\nP1;T0:7;/app/shop/main.py:main:2;/app/shop/cart.py:pay:2 ${6000 * scale}\n` +
      `P1;T0:8;/app/shop/main.py:main:2;/app/shop/cart.py:pay:3;/lib/json/a.py:dumps:9 ${3000 * scale}\n`,
  ),
);

test("every selection of one label or two has the figures of --where, also in its source", () => {
  const root = dirname(scratchFile("cart.py", "def pay():\n    charge()\n    dumps()\n"));
  const report = convert("html", ...THREADS, "--by", "source,thread", "--source-root", root);
  const use = async (/** @type {Page} */ page) => {
    for (const [source, thread] of [
      [1, 0],
      [0, 2],
      [2, 1],
    ]) {
      await go(page, {});
      await page.getByLabel("source", { exact: true }).selectOption({ index: source });
      await page.getByLabel("thread", { exact: true }).selectOption({ index: thread });
      const where = new URLSearchParams(page.url().split("#")[1]).get("where") ?? "";
      const conditions = where.split(" & ");
      assert.equal(conditions.length, Math.sign(source) + Math.sign(thread));
      const args = [...THREADS, ...conditions.flatMap((condition) => ["--where", condition])];
      await assertEveryTab(page, args, where, { unit: "nanoseconds", fn: "pay" });
      assert.equal(await page.locator("#inputs .entry").count(), source ? 1 : 2);

      await go(page, { view: "function", fn: "pay", where });
      const lines = csv([...args, "--list", "^pay$", "--source-root", root]).filter((row) =>
        Number(row.inclusive),
      );
      const shown = await page.$$eval("#listing tbody tr", (rows) =>
        rows.map((row) => [2, 1].map((cell) => row.children[cell].textContent)).filter(([, cost]) => cost),
      );
      assert.deepEqual(
        shown,
        lines.map((row) => [row.line, costs(row, "nanoseconds")[1]]),
      );
    }
  };
  return visit(browser, report, use, TALL);
});

test("each of 300 tests is offered, with all of its callers", () => {
  const stacks = Array.from({ length: 800 }, (_, helper) => `main;helper${helper};leaf 1\n`).join("");
  const tests = Array.from({ length: 300 }, (_, number) =>
    scratchFile(`t${number}.folded`, `${stacks}t${number} 1\n`),
  );
  return visit(browser, convert("html", ...tests, "--by", "source"), async (page) => {
    assert.equal(await page.locator("#where option").count(), 301);
    await go(page, { view: "function", fn: "leaf", where: `source=${tests[299]}` });
    assert.match(await text(page, "#callers .head"), /Callers \(800\)/);
  });
});

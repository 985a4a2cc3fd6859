// The report's strip of activity, its windows and its flame chart.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, launch, RECORDINGS, scratchFile, visit } from "./harness.js";
import { back, rows, SHOP, text } from "./report.js";

/** @import { Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

const DATA = join(RECORDINGS, "../../tests/data");
/** Thread 1 runs `b` for 2 ms, `a` for 5 and `b` for 3. Thread 2 runs `c` for 4. */
const TWO_THREADS = scratchFile(
  "two.austin",
  "# mode: wall\nP7;T0:1;x.py:main:1;x.py:b:2 2000\nP7;T0:2;x.py:c:3 4000\n" +
    "P7;T0:1;x.py:main:1;x.py:a:4 5000\nP7;T0:1;x.py:main:1;x.py:b:2 3000\n",
);

/** Drags between two shares of the strip's width. @param {Page} page @param {number} from @param {number} to */
async function drag(page, from, to) {
  const box = await page.locator("#strip").boundingBox();
  assert(box);
  await page.mouse.move(box.x + from * box.width, box.y + 9);
  await page.mouse.down();
  await page.mouse.move(box.x + to * box.width, box.y + 9, { steps: 2 });
  await page.mouse.up();
}

/** Under each metric, the total, the tables, and the costliest function's page. @param {Page} page */
async function figures(page) {
  const found = [];
  const open = (/** @type {string} */ view) => page.dispatchEvent(`nav [data-view=${view}]`, "click");
  // A window lists no caller or callee that has cost only in another metric.
  const hasCost = (/** @type {string} */ row) => !row.endsWith(",0,0");
  const sorted = async (/** @type {string} */ id) =>
    (await rows(page, id)).map(String).filter(hasCost).sort();
  for (const metric of await page.locator("#metric option").allTextContents()) {
    await page.selectOption("#metric", metric);
    for (const view of ["packages", "files", "flame", "table"]) {
      await open(view);
      await page.locator(`nav [data-view=${view}][aria-current=page]`).waitFor();
      found.push(view === "flame" ? await text(page, "#selection") : await sorted("functions"));
    }
    found.push(await text(page, "#summary"));
    const link = page.locator("#functions .body .row a").first();
    if ((await link.count()) === 0) continue;
    await link.dispatchEvent("click");
    await page.locator("#function").waitFor();
    found.push(await text(page, "#function-numbers"), await sorted("callers"), await sorted("callees"));
  }
  return found;
}

for (const name of ["austin/full.austin", "perf/two-events.txt", "trace/viztracer.json"]) {
  test(`a window has the figures of the --time that it shows: ${name}`, async () => {
    const tall = { viewport: { width: 1280, height: 2400 } };
    const compare = async (/** @type {Page} */ page) => {
      const whole = await text(page, "#summary");
      await drag(page, 0.71, 0.23);
      assert.notEqual(await text(page, "#summary"), whole);
      const option = (await text(page, "#time-option")).split(" ");
      const found = await figures(page);
      const cut = convert("html", join(DATA, name), ...option);
      await visit(browser, cut, async (page) => assert.deepEqual(found, await figures(page)), tall);
    };
    await visit(browser, convert("html", join(DATA, name)), compare, tall);
  });
}

test("the chart has each thread in its order, and follows the window", async () => {
  await visit(browser, `${convert("html", TWO_THREADS)}#view=chart`, async (page) => {
    const namesIn = async (/** @type {number} */ row) => {
      const box = await page.locator("#chart").boundingBox();
      assert(box);
      const names = [];
      for (const share of [0.1, 0.3, 0.6, 0.9]) {
        await page.mouse.move(box.x + share * box.width, box.y + 21 * row + 10);
        names.push((await page.getAttribute("#chart", "title"))?.split("\n")[0]);
      }
      return names.join();
    };
    assert.deepEqual(
      [await namesIn(1), await namesIn(2), await namesIn(4)],
      ["main,main,main,main", "b,a,a,b", "c,c,,"],
    );
    await drag(page, 0.5, 1.01);
    assert.equal(await text(page, "#time-option"), "--time 5ms..10ms");
    assert.equal(await text(page, "#summary"), "5.00 ms · 3 functions");
    assert.equal(await namesIn(2), "a,a,b,b");
    await back(page);
    assert.equal(await text(page, "#summary"), "14.00 ms · 4 functions");
  });
});

test("a hidden function's calls are not its caller's in a window", async () => {
  const span = (/** @type {string} */ name, /** @type {number} */ ts, /** @type {number} */ dur) => ({
    ph: "X",
    pid: 1,
    tid: 1,
    name,
    ts,
    dur,
  });
  const trace = scratchFile(
    "calls.json",
    JSON.stringify([span("outer", 0, 9000), span("inner", 1000, 2000)]),
  );
  await visit(browser, `${convert("html", trace, "--hide", "inner")}#time=0ms..5ms`, async (page) => {
    assert.deepEqual((await rows(page))[0].slice(0, 4), ["outer", "5.00 ms", "5.00 ms", "1"]);
  });
});

test("a call graph, and several inputs, have no timeline", async () => {
  for (const inputs of [[SHOP], [TWO_THREADS, join(RECORDINGS, "shop.austin")]]) {
    await visit(browser, `${convert("html", ...inputs)}#view=chart&time=1ms..2ms`, async (page) => {
      assert.equal(await page.locator("#activity:visible, #chart-tab:visible").count(), 0);
      assert.match(await text(page, "#notice"), /The window 1ms..2ms does not apply/);
    });
  }
});

test("a recording with too many frames has all its costs, and says that it has no timeline", async () => {
  const trunk = ";x.py:f:1".repeat(500);
  const lines = Array.from({ length: 801 }, (_, i) => `P7;T0:1;x.py:top${i}:1${trunk} 1000\n`);
  const url = convert("html", scratchFile("wide.austin", `# mode: wall\n${lines.join("")}`));
  await visit(browser, `${url}#view=table`, async (page) => {
    assert.equal(await text(page, "#summary"), "801.00 ms · 802 functions");
    assert.match(await text(page, "#notice"), /Too large for a timeline/);
  });
});

// The HTML report and `profconv view` in Chromium. Expected numbers follow from the inputs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { convert, launch, PROFCONV, RECORDINGS, scratchFile, visit } from "./harness.js";
import { back, doubleClick, names, pointAt, rows, selection, SHOP, SMALL, text } from "./report.js";

/** @import { Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/** @param {Page} page A report of `SMALL`. */
async function tour(page) {
  assert.deepEqual(await rows(page), [
    ["walk", "38", "58"],
    ["alloc", "35", "35"],
    ["lex", "25", "25"],
    ["main", "2", "100"],
    ["parse", "0", "40"],
    ["render", "0", "58"],
  ]);
  await page.getByRole("button", { name: "Inclusive" }).click();
  assert.equal((await names(page))[0], "main");
  await page.getByRole("button", { name: "Inclusive" }).click();
  assert.equal((await names(page))[0], "lex");

  await page.locator("#filter").pressSequentially("(walk|all");
  assert.deepEqual(await names(page), ["alloc", "walk"]);
  assert.match(await text(page, "#filter-hint"), /Unfinished/);
  assert.match(await text(page, "#functions .foot"), /2 of 6 functions\s+73\s*73\.0%/);
  assert.match(await text(page, "#matched"), /73\.0%/);

  await page.getByRole("link", { name: "alloc" }).click();
  await page.locator("#function-name", { hasText: "alloc" }).waitFor();
  assert.deepEqual(await rows(page, "callers"), [
    ["walk", "20", "20"],
    ["parse", "15", "15"],
  ]);
  await page.locator("#callers").getByRole("link", { name: "parse" }).click();
  await page.locator("#function-name", { hasText: "parse" }).waitFor();
  assert.deepEqual(await rows(page, "callees"), [
    ["lex", "25", "25"],
    ["alloc", "15", "15"],
  ]);

  for (let steps = 0; steps < 2; steps++) await back(page);
  assert.deepEqual(await names(page), ["alloc", "walk"]);
  await back(page);
  assert.equal(await page.locator("#filter").inputValue(), "", "typing makes one history entry");

  // Children are ordered by cost: render takes 58% of the width, and parse the next 40%.
  await page.mouse.click(...(await pointAt(page, 2, 0.7)));
  assert.equal(await selection(page), "parse 40, 40.0%");
  await page.mouse.move(...(await pointAt(page, 3, 0.1)));
  assert.match(await text(page, "#tooltip"), /^lex\s+Here: 25, 25\.0%/);
  await page.reload();
  await page.locator("#selection a", { hasText: "parse" }).waitFor();
  await page.getByRole("button", { name: "Reset zoom" }).click();
  assert.equal(await selection(page), "all 100, 100.0%");
}

test("the file sorts, filters, links, goes back and zooms", () =>
  visit(browser, convert("html", SMALL), tour));

test("the server's page does the same", async () => {
  const server = spawn(PROFCONV, ["view", SMALL, "--port", "0", "-q"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  try {
    const [line] = await once(server.stdout, "data");
    await visit(browser, String(line).trim(), tour);
  } finally {
    server.kill();
  }
});

test("the inverted graph starts from self cost, and a frame leads to its function", () =>
  visit(browser, convert("html", SMALL), async (page) => {
    await page.getByRole("button", { name: "Inverted" }).click();
    // walk has the first 38%. Under alloc, its caller walk takes 38-58% and parse 58-73%.
    await page.mouse.click(...(await pointAt(page, 2, 0.65)));
    assert.equal(await selection(page), "parse 15, 15.0%");
    await doubleClick(page, await pointAt(page, 1, 0.5));
    assert.equal(await text(page, "#function-name"), "alloc");
  }));

test("the keyboard is enough", () =>
  visit(browser, convert("html", SMALL), async (page) => {
    const press = async (/** @type {string} */ keys) => {
      for (const key of keys.split(" ")) await page.keyboard.press(key);
    };
    await press("/ l Enter ArrowDown ArrowDown Enter");
    assert.equal(await text(page, "#function-name"), "lex");
    await back(page);
    await press("/ Backspace");
    await page.locator("#flame-scroller").focus();
    await press("ArrowDown ArrowDown ArrowRight Enter");
    assert.equal(await selection(page), "parse 40, 40.0%");
    await press("Escape ArrowDown ArrowDown o");
    assert.equal(await text(page, "#function-name"), "render");
  }));

test("pstats shows its recorded calls, and marks its stacks as estimates", () =>
  visit(browser, `${convert("html", SHOP)}#view=function&fn=build_catalogue`, async (page) => {
    // shop.py builds one tree of 1 + 4 + 16 + 64 + 256 categories.
    assert.match(await text(page, "#function-numbers"), /Calls\s+341\s+Primitive\s+1\s/);
    const calls = Object.fromEntries((await rows(page, "callers")).map((row) => [row[0], row[3]]));
    assert.deepEqual(calls, { main: "1", "<listcomp>": "340" });
    assert(await page.locator("#estimated").isVisible());

    await page.getByRole("link", { name: "Functions" }).click();
    await page.locator("#metric").selectOption("calls");
    // 150 orders try 4,000 vouchers each.
    const voucher = (await rows(page)).find(([name]) => name === "voucher_value");
    assert.equal(voucher?.[1], "600,000");
  }));

test("every column sorts both ways", () =>
  visit(browser, `${convert("html", SHOP)}#view=table`, async (page) => {
    const headings = await page.locator("#functions [role=columnheader]").all();
    assert.equal(headings.length, 7);
    for (const heading of headings) {
      await heading.click();
      const [first, order] = [await names(page), await heading.getAttribute("aria-sort")];
      await heading.click();
      assert.notDeepEqual(await names(page), first);
      assert.deepEqual([order, await heading.getAttribute("aria-sort")].sort(), ["ascending", "descending"]);
    }
  }));

test("names and paths stay text", () => {
  const hostile = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "<!-- &amp ' #a=b&c %",
  ];
  const input = scratchFile("<i>&.folded", hostile.map((name, i) => `${name} ${9 - i}\n`).join(""));
  return visit(browser, convert("html", input, "--from", "collapsed"), async (page) => {
    assert.deepEqual(await names(page), hostile);
    for (const name of hostile) {
      await page.getByRole("link", { name }).click();
      await page.locator("#function-name", { hasText: name }).waitFor();
      await back(page);
    }
    assert.equal(await text(page, "#title"), "<i>&");
    assert.equal(await page.locator("img, i").count(), 0);
  });
});

test("the inputs are accounted for", () => {
  const cut = scratchFile("cut.prof", readFileSync(join(RECORDINGS, "shop.yep.prof")).subarray(0, 2000));
  return visit(browser, `${convert("html", SHOP, cut)}#view=inputs`, async (page) => {
    const entries = await page.locator(".entry").allInnerTexts();
    assert.match(entries[0], /^partial\s+\S+cut\.prof\s+\S+\s+\w/);
    assert.match(entries[1], /^read\s+\S+shop\.prof\s+pstats/);
    assert(await page.locator("#problems").isVisible());
  });
});

test("a report that leaves frames out says so, and keeps its totals", () => {
  // 9,000 stacks that part at the second frame: 900,001 frames, each stack with 2 samples in `leaf`.
  const tail = Array.from({ length: 98 }, (_, depth) => `d${depth}`).join(";");
  const stacks = Array.from({ length: 9000 }, (_, i) => `main;f${i};${tail};leaf 2\n`).join("");
  return visit(browser, `${convert("html", scratchFile("wide.folded", stacks))}#inverted=1`, async (page) => {
    assert.match(await text(page, "#omitted"), /100,001 smaller frames/);
    assert.deepEqual((await rows(page))[0], ["leaf", "18,000", "18,000"]);
    await page.mouse.click(...(await pointAt(page, 1, 0.99)));
    assert.equal(await selection(page), "leaf 18,000, 100.0%");
  });
});

test("an empty profile gives a page that says so", () => {
  const empty = scratchFile(
    "empty.austin",
    "# austin: 3.7.0\n# interval: 100\n# mode: wall\n\n# duration: 5\n",
  );
  return visit(browser, convert("html", empty), async (page) => {
    assert.equal(await text(page, "#functions .empty"), "The profile is empty");
  });
});

test("a stale link falls back to the overview", () =>
  visit(browser, `${convert("html", SMALL)}#view=function&fn=gone&zoom=9.x&sort=y&metric=z`, async (page) => {
    assert.equal((await names(page))[0], "walk");
  }));

test("a narrow dark window has no sideways scroll", () =>
  visit(
    browser,
    convert("html", RECORDINGS),
    async (page) => {
      // Playwright cannot set the system's theme for Firefox.
      if (process.env.FIREFOX) await page.locator("#theme").click();
      assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
      for (const fragment of ["view=overview", "view=function&fn=voucher_value", "view=inputs"]) {
        await page.goto(`${page.url().split("#")[0]}#${fragment}`);
        const hidden = await page.$$eval("html, main", (all) =>
          all.map((box) => box.scrollWidth - box.clientWidth),
        );
        assert.deepEqual(hidden, [0, 0], fragment);
      }
    },
    { viewport: { width: 380, height: 700 }, colorScheme: "dark" },
  ));

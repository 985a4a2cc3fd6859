// Finding a function in the report, and reading the page in a small window.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { convert, launch, scratchFile, visit } from "./harness.js";
import { names, rows, selection, SHOP, SMALL, text } from "./report.js";

const browser = await launch();
after(() => browser.close());

const REST = "main;a 4000\nmain;b 3000\nmain;c 2000\n";
const BASE = scratchFile("base.folded", `${REST}main;a;tax 1000\n`);
const SLOWER = scratchFile("slower.folded", `${REST}main;a;tax 2500\n`);

test("a function that was searched for opens with its callers and callees", () =>
  visit(browser, `${convert("html", SMALL)}#filter=parse`, async (page) => {
    await page.locator("#functions .body a").click();
    await page.locator("#function-name", { hasText: "parse" }).waitFor();
    assert.deepEqual([(await rows(page, "callers")).length, (await rows(page, "callees")).length], [1, 2]);
  }));

test("a search leads to its match in an inverted, a zoomed and a compared graph", async () => {
  for (const url of [
    `${convert("html", BASE)}#inverted=1`,
    `${convert("html", BASE)}#zoom=3.1`,
    convert("html", "diff", BASE, SLOWER),
  ]) {
    await visit(browser, url, async (page) => {
      await page.locator("#filter").fill("tax");
      assert.match(await selection(page), /^tax /);
    });
  }
  const sliver = scratchFile("sliver.folded", "main;big 1000000\nmain;tiny 1\n");
  await visit(browser, `${convert("html", sliver)}#filter=tiny`, async (page) => {
    await page.locator("#matched").click();
    assert.match(await selection(page), /^tiny /);
  });
});

test("a pattern that is half typed keeps its rows", () =>
  visit(browser, convert("html", SHOP), async (page) => {
    for (const typed of [
      "checkout(",
      "checkout[a",
      "checkout(x",
      "checkout\\",
      "checkout{1,",
      "package:sh",
    ]) {
      await page.locator("#filter").fill(typed);
      assert((await names(page)).includes("checkout"), typed);
    }
  }));

test("one match has its recorded share, and a focused total is an estimate", async () => {
  await visit(browser, `${convert("html", SHOP)}#filter=%5Echeckout%24`, async (page) => {
    assert.match(await text(page, "#matched"), /^Matched: \d/);
  });
  await visit(browser, convert("html", SHOP, "--focus", "checkout"), async (page) => {
    for (const figure of ["#summary", "#selection", "#functions .foot"])
      assert.match(await text(page, figure), /≈/);
  });
});

test("on a phone a comparison shows its total, its finding, its legend and the ends of its names", () => {
  const long = "shop::checkout::pricing::rules::regional::Calculator::tax";
  const sides = [1000, 2500].map((cost) =>
    scratchFile(`long-${cost}.folded`, `${REST}main;${long} ${cost}\n`),
  );
  const report = convert("html", "diff", ...sides, "--fail-above", "200");
  const use = async (/** @type {import("playwright-core").Page} */ page) => {
    for (const selector of ["#summary", "#verdict strong", "#functions .qualifier + span", "body"]) {
      const isWhole = await page.$eval(selector, (box) => box.scrollWidth <= box.clientWidth + 1);
      assert(isWhole, selector);
    }
    assert(((await page.locator("#filter").boundingBox())?.width ?? 0) > 300);
    assert.match(await text(page, "#legend"), /costs more/);
    assert.equal(await selection(page), "all 10,000 → 11,500, +15.0%");
  };
  return visit(browser, report, use, { viewport: { width: 375, height: 700 } });
});

test("an empty table names its cause", () =>
  visit(browser, convert("html", SMALL, "--focus", "nothing"), async (page) => {
    assert.match(await text(page, "#functions .empty"), /^The filters left nothing/);
  }));

test("one noisy run does not make an unchanged function the reddest box", () => {
  const side = (/** @type {string} */ name, /** @type {(run: number) => number[]} */ costs) => {
    const files = [1, 2, 3, 4, 5].map((run) => {
      const [noisy, slower] = costs(run);
      const stacks = `main;noisy ${noisy}\nmain;slower ${slower}\n${REST.replaceAll("000", `00${run}`)}`;
      return scratchFile(`${name}/${run}`, stacks);
    });
    return dirname(files[0]);
  };
  const base = side("steady", () => [6000, 3000]);
  const young = side("noisy", (run) => [run === 3 ? 60_000 : 6000, 4500]);
  return visit(browser, convert("html", "diff", base, young, "--runs"), async (page) => {
    // The boxes are sorted by width: noisy has the first 16,800 of 30,300, and slower the next 4,500.
    const redness = (/** @type {number} */ share) =>
      page.$eval(
        "#canvas",
        (/** @type {HTMLCanvasElement} */ canvas, share) => {
          const [red, green] =
            canvas.getContext("2d")?.getImageData(share * canvas.width, 44, 1, 1).data ?? [];
          return red - green;
        },
        share,
      );
    const [noisy, slower] = [await redness(0.4), await redness(0.68)];
    assert(noisy < 20 && slower > 60, `${noisy} and ${slower}`);
  });
});

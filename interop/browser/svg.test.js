// The flame graph of `--to svg` in Chromium.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { convert, launch, scratchFile, visit } from "./harness.js";

const browser = await launch();
after(() => browser.close());

const STACKS = "main;parse;lex 30\nmain;parse 10\nmain;render 50\nmain;</svg><b>&\"' 10\n";

test("the SVG searches and zooms", () =>
  visit(browser, convert("svg", scratchFile("small.folded", STACKS)), async (page) => {
    const frame = (/** @type {string} */ name) =>
      page.locator("#frames > g", { hasText: name }).locator("rect");
    const width = async (/** @type {string} */ name) => (await frame(name).boundingBox())?.width ?? NaN;
    const whole = await width("main");
    assert(Math.abs((await width("</svg><b>&\"'")) / whole - 0.1) < 0.01);

    page.once("dialog", (dialog) => dialog.accept("^parse"));
    await page.locator("#search").click();
    assert.match((await page.locator("#matched").textContent()) ?? "", /\b40(\.0)?%/);

    await frame("parse").click({ force: true });
    assert(Math.abs((await width("lex")) / whole - 0.75) < 0.01);
    await page.locator("#unzoom").click();
    assert(Math.abs((await width("lex")) / whole - 0.3) < 0.01);
  }));

const NAMES = ["[u8; 8]", "lambda 2", "read_[k]"];
const PROFILE = JSON.stringify({
  shared: { frames: NAMES.map((name) => ({ name })) },
  profiles: [{ type: "sampled", unit: "milliseconds", samples: [[0, 1, 2]], weights: [1500] }],
});

test("names stay as they are, and tooltips have units", () =>
  visit(browser, convert("svg", scratchFile("names.json", PROFILE)), async (page) => {
    for (const name of NAMES) {
      const box = page.locator("#frames > g", { hasText: name });
      assert.equal((await box.locator("text").textContent())?.trim(), name);
      await box.hover();
      assert.equal(await page.locator("#details").textContent(), `Function: ${name} (1.50 s, 100.00%)`);
    }
  }));

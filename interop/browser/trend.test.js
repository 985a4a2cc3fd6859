// The page of a trend. Expected numbers follow from the inputs.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { convert, launch, scratchFile, visit } from "./harness.js";
import { text } from "./report.js";

const browser = await launch();
after(() => browser.close());

const HOSTILE = "</script><img src=x>";
const RUNS = Array.from({ length: 12 }, (_, run) =>
  scratchFile(
    `run-${run + 1}`,
    `main;a 9000\nmain;b 8000\nmain;c 7000\nmain;${HOSTILE} ${run < 7 ? 3000 : 6000}\n`,
  ),
);

test("a change is listed, is marked in its chart, and opens before against after", () =>
  visit(browser, convert("html", "trend", ...RUNS), async (page) => {
    const [name, growth, before, later, when] = await page.locator("#changes td").allTextContents();
    assert.deepEqual([name, growth, before, later], [HOSTILE, "+100.0%", "3,000", "6,000"]);
    assert.match(when, /^step at .*run-8$/);
    assert.equal(await page.locator("#chart-0 circle").count(), 12);

    await page.locator("#chart-0 .mark text").click();
    const report = page.frameLocator("iframe");
    await report.locator("#summary", { hasText: "27,000 → 30,000" }).waitFor();
    await report.locator("#functions .body a").first().click();
    assert.equal(await report.locator("#function-name").innerText(), HOSTILE);
    assert(await report.locator("#canvas").isVisible());
    await page.getByRole("button", { name: "Close" }).click();
    assert(await page.locator("iframe").isHidden());
  }));

test("the verdict on the last run stands first", () =>
  visit(browser, convert("html", "trend", ...RUNS, "--fail-above", "25"), async (page) => {
    assert.match(await text(page, "#gate"), /^The last run, .*run-12, against .*run-8 to .*run-11\. pass/);
  }));

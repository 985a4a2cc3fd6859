// The report under a real pointer and keyboard, with awkward names, sizes and histories.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { convert, launch, scratchFile, visit } from "./harness.js";
import { back, doubleClick, names, pointAt, rows, selection, SHOP, SMALL, text } from "./report.js";

const browser = await launch();
after(() => browser.close());

const CHAIN = Array.from({ length: 80 }, (_, depth) => `d${depth}`).join(";");
/** Half of the width is a chain of 80 frames, and the rest is 200 functions. */
const DEEP = scratchFile(
  "deep.folded",
  `${CHAIN} 400\n${Array.from({ length: 200 }, (_, n) => `f${n} 2\n`).join("")}`,
);
const collapsed = (/** @type {string} */ stacks) =>
  convert("html", scratchFile("some.folded", stacks), "--from", "collapsed");

test("large counts fit their cells with their shares", () =>
  visit(browser, collapsed("main;a 123456789012345\nmain;b 10000000\n"), async (page) => {
    assert.equal((await rows(page))[0][1], "123,456,789,012,345");
    const cut = await page.$$eval(
      "#functions .row > :not(:first-child)",
      (cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length,
    );
    assert.equal(cut, 0);
  }));

test("a double click on the lowest row opens that function, and leaves no zoom behind", () =>
  visit(browser, convert("html", DEEP), async (page) => {
    const lowest = Math.floor(((await page.locator("#canvas").boundingBox())?.height ?? 0) / 21) - 1;
    await doubleClick(page, await pointAt(page, lowest, 0.2));
    assert.equal(await text(page, "#function-name"), `d${lowest - 1}`);
    await back(page);
    assert.equal(await selection(page), "all 800, 100.0%");

    await page.mouse.click(...(await pointAt(page, lowest, 0.2)));
    const top = await page.locator("#flame-scroller").evaluate((scroller) => scroller.scrollTop);
    assert(top >= 4 * 21 && top <= lowest * 21, "the zoomed frame and its children are in view");
  }));

test("the tooltip follows a scroll, and keeps its numbers beside a long name", async () => {
  await visit(browser, convert("html", DEEP), async (page) => {
    await page.mouse.move(...(await pointAt(page, 3, 0.2)));
    await page.locator("#tooltip .name", { hasText: /^d2$/ }).waitFor();
    await page.locator("#flame-scroller").evaluate((scroller) => scroller.scrollBy(0, 210));
    await page.locator("#tooltip .name", { hasText: /^d12$/ }).waitFor();
  });
  await visit(browser, collapsed(`${"long".repeat(5000)} 7\n`), async (page) => {
    await page.mouse.move(...(await pointAt(page, 1, 0.5)));
    const box = await page.locator("#tooltip").boundingBox();
    assert(box && box.y + box.height <= 800);
    assert.match(await text(page, "#tooltip"), /Here: 7/);
  });
});

test("a pasted name or path finds its function, and no regex freezes the page", () => {
  const pasted = ["python3.11+0x18e0fd", "[no stack]", "operator[]"];
  const others = `${"word ".repeat(20)}x 1\nf (/srv/app/shop/a.py:1) 1\ng (/srv/app/shop/b.py:1) 1\n`;
  return visit(browser, collapsed(pasted.map((name) => `${name} 5\n`).join("") + others), async (page) => {
    for (const [pattern, name] of [...pasted.map((name) => [name, name]), ["/srv/app/shop/a.py", "f"]]) {
      await page.locator("#filter").fill(pattern);
      assert.deepEqual(await names(page), [name]);
    }
    await page.locator("#filter").fill("^(\\w+\\s?)+foo");
    await page.locator("#filter-hint", { hasText: "takes too long" }).waitFor();
    await page.locator("#filter").fill("^(op|era)+t.*");
    await page.locator("#functions .body a", { hasText: "operator[]" }).waitFor();
  });
});

test("another metric has its own functions, badge and warning", () =>
  visit(browser, convert("html", SHOP, SMALL), async (page) => {
    assert(await page.locator("#estimated").isVisible());
    await page.locator("#metric").selectOption("samples");
    assert(await page.locator("#estimated").isHidden());
    assert.match(await text(page, "#summary"), /100 samples · 6 functions/);
    assert.match(await text(page, "#notice"), /samples is not recorded in 1 of the 2 inputs/);
    assert.equal((await rows(page)).length, 6);
  }));

test("a narrow window still tells modules apart", () =>
  visit(
    browser,
    collapsed("<module> (a.py:1);<module> (b.py:1) 5\n"),
    async (page) => {
      const box = await page.locator("#functions .body .file").first().boundingBox();
      assert(box && box.width > 60 && box.x + box.width < 380);
    },
    { viewport: { width: 380, height: 700 } },
  ));

test("going back restores the scroll position and the keyboard", () =>
  visit(browser, `${convert("html", DEEP)}#view=table`, async (page) => {
    const grid = page.locator("#functions .grid");
    await grid.focus();
    for (const key of ["PageDown", "PageDown", "PageDown"]) await page.keyboard.press(key);
    const top = await grid.evaluate((grid) => grid.scrollTop);
    await page.keyboard.press("Enter");
    const opened = await text(page, "#function-name");
    await back(page);
    assert(top > 0 && (await grid.evaluate((grid) => grid.scrollTop)) === top);
    await page.keyboard.press("Enter");
    assert.equal(await text(page, "#function-name"), opened);
  }));

test("the theme and the order of callers outlast a reload", () =>
  visit(browser, `${convert("html", SMALL)}#view=function&fn=alloc`, async (page) => {
    await page.locator("#theme").click();
    await page.locator("#callers").getByRole("button", { name: "Callers" }).click();
    await page.reload();
    await page.locator("#callers .body .row").first().waitFor();
    assert.deepEqual(
      (await rows(page, "callers")).map(([name]) => name),
      ["parse", "walk"],
    );
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
  }));

test("a link to a function that has moved says so", async () => {
  const url = collapsed("f (a.py:1);f (b.py:1) 5\n");
  await visit(browser, `${url}#view=function&fn=f (b.py:40)`, async (page) => {
    assert.match(await text(page, "#function-place"), /b\.py/);
    assert.match(await text(page, "#notice"), /no function f \(b\.py:40\); this is the one at b\.py/);
  });
  await visit(browser, `${url}#view=function&fn=gone`, async (page) => {
    assert.match(await text(page, "#notice"), /no function gone/);
  });
});

test("negative costs sort by their size", () => {
  const sides = [
    scratchFile("old.folded", "m;b 100\n"),
    scratchFile("young.folded", "m;a 5\nm;b 10\nm;c 20\n"),
  ];
  const difference = fileURLToPath(convert("pb.gz", "diff", ...sides));
  return visit(browser, convert("html", difference), async (page) => {
    assert.deepEqual(await names(page), ["b", "c", "a", "m"]);
  });
});

test("the page works in a sandboxed frame", async () => {
  const report = await readFile(new URL(convert("html", SMALL)), "utf8");
  const escaped = report.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const frame = `<iframe sandbox="allow-scripts" width="1200" height="700" srcdoc="${escaped}"></iframe>`;
  await visit(
    browser,
    `file://${scratchFile("notebook.html", `<!doctype html><meta charset="utf-8">${frame}`)}`,
    async (page) => {
      const inner = page.frameLocator("iframe");
      await inner.getByRole("button", { name: "Inclusive" }).click();
      await inner.getByRole("link", { name: "alloc" }).click();
      await inner.locator("#function-name", { hasText: "alloc" }).waitFor();
    },
  );
});

test("a deep SVG opens where its cost is", () =>
  visit(
    browser,
    convert("svg", scratchFile("tower.folded", `main;wide 90\nmain;${CHAIN} 10\n`)),
    async (page) => {
      await page.waitForFunction(() => scrollY > 0);
      const top = await page
        .locator("#frames > g", { hasText: "wide" })
        .evaluate((box) => box.getBoundingClientRect().top);
      assert(top > 0 && top < 800);
    },
  ));

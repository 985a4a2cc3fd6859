// The report's roll-ups, label selector, source and comparison. Expected numbers follow from the inputs.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { convert, launch, scratchFile, visit } from "./harness.js";
import { names, pointAt, rows, selection, SMALL, text } from "./report.js";

const browser = await launch();
after(() => browser.close());

const [MAIN, PAY, DUMPS] = [
  "/app/shop/main.py:main:2",
  "/app/shop/cart.py:pay:3",
  "/usr/lib/python3.11/json/encoder.py:dumps:9",
];
const AUSTIN = scratchFile(
  "threads.austin",
  `# austin: 3.7.0\n# mode: wall\n\nP1;T0:7;${MAIN};${PAY} 6000\nP1;T0:7;${MAIN};${PAY};${DUMPS};${PAY} 1000\n` +
    `P1;T0:8;${MAIN};${DUMPS} 3000\n`,
);

test("packages and files add up, count a stack once, and lead to their functions", () =>
  visit(browser, `${convert("html", AUSTIN)}#view=packages`, async (page) => {
    assert.deepEqual(await rows(page), [
      ["shop", "7.00 ms", "10.00 ms"],
      ["json", "3.00 ms", "4.00 ms"],
    ]);
    await page.getByRole("link", { name: "shop", exact: true }).click();
    await page.getByRole("button", { name: "File", exact: true }).waitFor();
    assert.equal((await rows(page)).length, 2);
    assert.deepEqual((await rows(page))[0].slice(1), ["7.00 ms", "7.00 ms"]);
    await page.getByRole("link", { name: "cart.py" }).click();
    await page.getByRole("button", { name: "Function", exact: true }).waitFor();
    assert.deepEqual(await names(page), ["pay"]);
  }));

test("the selector shows one value of a kept label, also after a reload", () =>
  visit(browser, convert("html", AUSTIN, "--by", "thread"), async (page) => {
    const options = await page.locator("#where option").allTextContents();
    assert.equal(options.length, 3);
    await page.locator("#where select").selectOption({ index: 2 });
    for (const again of [false, true]) {
      if (again) await page.reload();
      await page.locator("#summary", { hasText: "3.00 ms · 2 functions" }).waitFor();
      assert.deepEqual(await rows(page), [
        ["dumps", "3.00 ms", "3.00 ms"],
        ["main", "0", "3.00 ms"],
      ]);
    }
    await page.mouse.click(...(await pointAt(page, 2, 0.5)));
    assert.match(await selection(page), /^dumps .* 3\.00 ms, 100\.0%$/);
  }));

test("source is there only with --source-root, and stays text", async () => {
  const root = dirname(scratchFile("cart.py", "\ndef pay():\n    return '<b>secret</b>'\n"));
  await visit(
    browser,
    `${convert("html", AUSTIN, "--source-root", root)}#view=function&fn=pay`,
    async (page) => {
      assert.deepEqual(await page.locator("#listing .hottest td").allTextContents(), [
        "7.00 ms",
        "7.00 ms",
        "3",
        "    return '<b>secret</b>'",
      ]);
    },
  );
  await visit(browser, `${convert("html", AUSTIN)}#view=function&fn=pay`, async (page) => {
    assert(await page.locator("#listing").isHidden());
    assert(await page.locator("#where").isHidden());
  });
});

test("the page opens as --sort and --inverted ask", () =>
  visit(browser, convert("html", SMALL, "--sort", "cumtime,name", "--inverted"), async (page) => {
    assert.deepEqual(await names(page), ["main", "render", "walk", "parse", "alloc", "lex"]);
    assert.equal(await page.locator("#inverted").getAttribute("aria-pressed"), "true");
    await page.locator("#top-down").click();
    assert.equal(await page.locator("#inverted").getAttribute("aria-pressed"), "false");
  }));

test("a comparison has before, after and change in its table, pages and graph", () => {
  const rest = "main;a 4000\nmain;b 3000\nmain;c 2000\n";
  const base = scratchFile("base.folded", `${rest}main;tax 1000\nmain;a;gone 100\n`);
  const young = scratchFile("new.folded", `${rest}main;tax 2500\n`);
  return visit(browser, convert("html", "diff", base, young, "--fail-above", "200"), async (page) => {
    assert.deepEqual((await rows(page))[0], ["tax", "1,000", "2,500", "+1,500", "1,000", "2,500", "+1,500"]);
    assert.match(await text(page, "#functions .body"), /\+150\.0%[^]*gone\s+removed/);
    assert.match(await text(page, "#verdict"), /^pass/);
    // Of a width of 11,600, a and b take the first 7,100, and tax the next 2,500.
    await page.mouse.click(...(await pointAt(page, 2, 0.7)));
    assert.equal(await selection(page), "tax 1,000 → 2,500, +150.0% against the rest");
    await page.locator("#selection a").click();
    await page.locator("#function-name", { hasText: "tax" }).waitFor();
    assert.match(await text(page, "#function-numbers"), /Self before\s+1,000\s+Self after\s+2,500/);
    assert.deepEqual(await rows(page, "callers"), [["main", "1,000", "2,500", "+1,500"]]);
  });
});

test("a call graph's guesses are marked, and what it does not record is blank", () => {
  const call = (/** @type {number} */ cost) => `cfn=work\ncalls=2 1\n2 ${cost}\n`;
  const work = "fn=work\n1 8\ncfn=leaf\ncalls=4 1\n2 22\nfn=leaf\n1 22\n";
  const graph = `events: Ir\nfl=a.c\nfn=main\n1 5\n${call(20)}fn=other\n1 0\n${call(10)}${work}`;
  return visit(
    browser,
    `${convert("html", scratchFile("a.callgrind", graph))}#view=function&fn=work`,
    async (page) => {
      assert.deepEqual(await rows(page, "callers"), [
        ["main", "", "20", "2"],
        ["other", "", "10", "2"],
      ]);
      await page.getByRole("link", { name: "Files" }).click();
      await page.getByRole("button", { name: "File", exact: true }).waitFor();
      assert.deepEqual(await rows(page), [["a.c", "35", "≈ 35"]]);
    },
  );
});

// Reading and driving the HTML report, for its tests.

import assert from "node:assert/strict";
import { join } from "node:path";
import { RECORDINGS, scratchFile } from "./harness.js";

/** @import { Page } from "playwright-core" */

/** 100 samples. `walk` is recursive, and `alloc` has two callers. */
export const SMALL = scratchFile(
  "small.folded",
  "main;parse;lex 25\nmain;parse;alloc 15\nmain;render;walk;walk;alloc 20\nmain;render;walk 38\nmain 2\n",
);
export const SHOP = join(RECORDINGS, "shop.prof");

/**
 * A table's rows, each as its name and its values without their shares.
 * @param {Page} page
 * @param {string} [id]
 */
export function rows(page, id = "functions") {
  return page.$$eval(`#${id} .body .row`, (rows) =>
    rows.map((row) =>
      [...row.children].map((cell) => (cell.querySelector("a") ?? cell.firstChild)?.textContent ?? ""),
    ),
  );
}

export const names = async (/** @type {Page} */ page) => (await rows(page)).map(([name]) => name);
export const text = (/** @type {Page} */ page, /** @type {string} */ selector) =>
  page.locator(selector).innerText();
export const selection = async (/** @type {Page} */ page) =>
  (await text(page, "#selection")).replace(/\s+/g, " ");

/**
 * The point of the flame graph in row `depth`, at `share` of its width.
 * @param {Page} page
 * @param {number} depth
 * @param {number} share
 * @returns {Promise<[number, number]>}
 */
export async function pointAt(page, depth, share) {
  const box = await page.locator("#canvas").boundingBox();
  assert(box);
  return [box.x + share * box.width, box.y + 21 * depth + 10];
}

/**
 * Goes back, and waits until the page has handled it.
 * @param {Page} page
 */
export function back(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("hashchange", () => resolve(null), { once: true });
        history.back();
      }),
  );
}

/**
 * Playwright gives Firefox two single clicks, so there the events of the second are made here.
 * @param {Page} page
 * @param {[number, number]} point
 */
export async function doubleClick(page, [clientX, clientY]) {
  if (!process.env.FIREFOX) return page.mouse.dblclick(clientX, clientY);
  await page.mouse.click(clientX, clientY);
  for (const type of ["click", "dblclick"])
    await page.dispatchEvent("#canvas", type, { clientX, clientY, detail: 2 });
}

// Times the report of 20,000 functions and 200,000 distinct stacks, and compares with its budgets.

import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { convert, launch, scratchFile, visit } from "./harness.js";

/** @import { Page } from "playwright-core" */

const FUNCTIONS = 20_000;
const STACKS = 200_000;
const RUNS = 5;

let seed = 1;
/** @param {number} limit */
function random(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}

/**
 * Collapsed stacks up to 60 deep. Each branches off an earlier one and adds random functions.
 * @param {number} growth The most frames that a stack adds.
 */
function generate(growth) {
  const frame = (/** @type {number} */ fn) => `Handler${fn % 97}.step_${fn} (app/module_${fn % 800}.py)`;
  const stacks = [[0]];
  const seen = new Set();
  const lines = [];
  while (lines.length < STACKS) {
    const base = stacks[random(stacks.length)];
    const stack = base.slice(0, Math.min(60 - growth, Math.max(1, base.length - random(3))));
    for (let added = random(growth); added > 0; added--) stack.push(random(FUNCTIONS));
    stack.push(lines.length % FUNCTIONS);
    if (seen.size === seen.add(stack.join()).size) continue;
    stacks.push(stack);
    lines.push(`${stack.map(frame).join(";")} ${1 + Math.floor(1e9 / (1 + random(100_000)))}\n`);
  }
  return lines.join("");
}

/**
 * Milliseconds from the input event that `act` causes until the frame that shows its result is done.
 * @param {Page} page
 * @param {"click" | "input"} type
 * @param {() => Promise<void>} act
 */
async function time(page, type, act) {
  const watch = await page.evaluateHandle((type) => {
    /** @type {Promise<number>} */
    const elapsed = new Promise((resolve) => {
      const start = () => {
        const started = performance.now();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
      };
      addEventListener(type, start, { capture: true, once: true });
    });
    return { elapsed };
  }, type);
  await act();
  return watch.evaluate(({ elapsed }) => elapsed);
}

/**
 * Each step's time on a fresh page.
 * @param {Page} page
 */
async function measure(page) {
  const painted = () =>
    /** @type {Promise<number>} */ (
      new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))
    );
  const open = await page.evaluate(painted);
  const click = (/** @type {string} */ selector, position = { x: 5, y: 5 }) =>
    time(page, "click", () => page.locator(selector).first().click({ position }));
  const fill = (/** @type {string} */ pattern) =>
    time(page, "input", () => page.locator("#filter").fill(pattern));
  return {
    open,
    "sort by inclusive": await click("#functions button:text-is('Inclusive')"),
    "sort by name": await click("#functions button:text-is('Function')"),
    filter: await fill("step_1.*7$|module_3"),
    "clear the filter": await fill(""),
    zoom: await click("#canvas", { x: 5, y: 52 }),
    "reset the zoom": await click("#reset"),
    invert: await click("#inverted"),
    "function page": await click("#functions .body .swatch"),
  };
}

const browser = await launch();
console.log(`Chromium ${browser.version()}, median of ${RUNS} fresh pages`);
for (const [shape, growth] of Object.entries({
  "stacks that add 1-3 frames": 3,
  "stacks that add 1-20 frames": 20,
})) {
  const url = convert("html", scratchFile("large.folded", generate(growth)), "--input-metric", "time:ns");
  /** @type {Record<string, number>[]} */
  const runs = [];
  while (runs.length < RUNS) await visit(browser, url, async (page) => void runs.push(await measure(page)));
  const median = (/** @type {string} */ step) =>
    runs.map((run) => run[step]).sort((a, b) => a - b)[RUNS >> 1];
  console.log(`\n${shape}`);
  for (const { step, value, unit, budget } of [
    { step: "file size", value: statSync(fileURLToPath(url)).size / 1e6, unit: "MB", budget: 10 },
    ...Object.keys(runs[0]).map((step) => ({
      step,
      value: median(step),
      unit: "ms",
      budget: step === "open" ? 2000 : 100,
    })),
  ]) {
    const verdict = value < budget ? "" : `  over the budget of ${budget} ${unit}`;
    console.log(`  ${step.padEnd(20)}${value.toFixed(1).padStart(8)} ${unit}${verdict}`);
  }
}
await browser.close();

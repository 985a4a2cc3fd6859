// What the tests and the benchmark share: the binary, a scratch directory and a watched browser page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const RECORDINGS = join(ROOT, "examples/recordings");
/** The binary under test. A relative path starts at the repository's root. */
export const PROFCONV = resolve(ROOT, process.env.PROFCONV ?? "target/release/profconv");

const scratch = mkdtempSync(join(tmpdir(), "profconv-browser-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
let outputs = 0;

/**
 * Writes a scratch file and returns its path.
 * @param {string} name
 * @param {string | Buffer} content
 */
export function scratchFile(name, content) {
  mkdirSync(dirname(join(scratch, name)), { recursive: true });
  writeFileSync(join(scratch, name), content);
  return join(scratch, name);
}

/**
 * Runs profconv and returns the URL of its output.
 * @param {"html" | "svg" | "pb.gz" | "firefox.json"} format
 * @param {string[]} args
 */
export function convert(format, ...args) {
  const output = join(scratch, `${outputs++}.${format}`);
  execFileSync(PROFCONV, [...args, "-q", "-o", output], { stdio: "pipe" });
  return pathToFileURL(output).href;
}

/** Starts the Firefox that FIREFOX names; or else the Chromium that CHROMIUM names, or the one on PATH. */
export function launch() {
  if (process.env.FIREFOX)
    return firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX });
  const directories = (process.env.PATH ?? "").split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    directories.map((directory) => join(directory, name)),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "install Chromium, or set CHROMIUM to its path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Opens `url` for `use`, and fails if the page logs an error or asks for anything but itself.
 * @param {Browser} browser
 * @param {string} url
 * @param {(page: Page) => Promise<void>} use
 * @param {BrowserContextOptions} [options]
 */
export async function visit(browser, url, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  /** @type {string[]} */
  const problems = [];
  const document = (/** @type {string} */ address) => address.split(/[#?]/)[0];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(String(error.stack)));
  // The filter's worker is a blob of the page's own.
  const isOwn = (/** @type {string} */ address) =>
    document(address) === document(url) || /^(blob|data):/.test(address);
  page.on("request", (request) => isOwn(request.url()) || problems.push(request.url()));
  page.setDefaultTimeout(20_000);
  try {
    await page.goto(url);
    await page.locator("#loading").waitFor({ state: "hidden" });
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

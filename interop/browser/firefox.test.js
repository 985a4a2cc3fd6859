// The Firefox Profiler's own importer, as its command line runs it, on the output `firefox`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { convert, scratchFile } from "./harness.js";

const CLI = fileURLToPath(new URL("node_modules/.bin/profiler-cli", import.meta.url));

test("the Firefox Profiler finds each thread's costs, and their times", () => {
  const input = scratchFile(
    "two.austin",
    "# mode: wall\nP7;T0:1;x.py:main:1;x.py:b:2 2000\nP7;T0:2;x.py:c:3 4000\n" +
      "P7;T0:1;x.py:main:1;x.py:a:4 5500\nP7;T0:1;x.py:main:1;x.py:b:2 1000\n",
  );
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: dirname(input), PROFILER_CLI_NO_SYMBOLICATE: "1" };
  const ask = (/** @type {string[]} */ ...args) => execFileSync(CLI, args, { env, encoding: "utf8" });
  const costs = (/** @type {string} */ thread) => {
    /** @type {{ functions: { name: string, selfSamples: number, totalSamples: number }[] }} */
    const { functions } = JSON.parse(ask("thread", "functions", "--thread", thread, "--json"));
    return functions
      .map(({ name, selfSamples, totalSamples }) => `${name} ${selfSamples} ${totalSamples}`)
      .sort();
  };
  ask("load", fileURLToPath(convert("firefox.json", input)));
  try {
    assert.deepEqual(costs("t-0"), ["a 5.5 5.5", "b 3 3", "main 0 8.5"]);
    assert.deepEqual(costs("t-1"), ["c 4 4"]);
    ask("zoom", "push", "0.007,0.009");
    assert.deepEqual(costs("t-0"), ["b 1 1", "main 0 1"]);
  } finally {
    ask("stop");
  }
});

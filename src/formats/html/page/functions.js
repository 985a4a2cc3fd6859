// The functions of a report: their names, colours and addresses in the URL, and the filter over them.

import { element, isDark } from "./dom.js";
import { hrefWith } from "./route.js";

/** @import { Report } from "./data.js" */

/** The files with the most cost get these hues in turn. Violet is kept for what the filter matches. */
const HUES = [26, 205, 135, 46, 352, 175, 85, 228, 10, 155];

/** @param {string} text */
function hashOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 8;
}

/** @param {string} pattern Case matters only if it has a capital letter. */
function compilePattern(pattern) {
  try {
    return new RegExp(pattern, /[A-Z]/.test(pattern.replace(/\\./g, "")) ? "" : "i");
  } catch {
    return null;
  }
}

/** @typedef {{ pattern: string, matches: Uint8Array | null, hint: string }} Filter */

export class Functions {
  /** @type {Filter} */
  #filter = { pattern: "", matches: null, hint: "" };
  /** @type {Map<string, number>} */
  #byKey = new Map();

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.names = report.texts.names;
    /** What stands for each function in the URL: as much as tells it from the others. */
    this.keys = this.names;
    for (const lengthen of [
      (/** @type {number} */ fn) => ` (${this.place(fn)})`,
      (/** @type {number} */ fn) => ` #${fn}`,
    ]) {
      const uses = new Map();
      for (const key of this.keys) uses.set(key, (uses.get(key) ?? 0) + 1);
      this.keys = this.keys.map((key, fn) => (uses.get(key) > 1 ? key + lengthen(fn) : key));
    }
    this.keys.forEach((key, fn) => this.#byKey.set(key, fn));

    const costs = report.texts.files.map(() => 0);
    const own = report.metrics[report.defaultMetric].functions.own;
    own.forEach((cost, fn) => (costs[report.functions.file[fn]] += cost));
    this.hues = costs.map(() => 0);
    const ranked = [...costs.keys()].sort((a, b) => costs[b] - costs[a]);
    ranked.forEach((file, rank) => (this.hues[file] = HUES[rank % HUES.length]));
  }

  /** @param {string} key */
  find(key) {
    return this.#byKey.get(key);
  }

  /**
   * @param {number} fn
   * @param {boolean} [full] Whether to give the whole path.
   */
  place(fn, full = false) {
    const file = this.report.texts.files[this.report.functions.file[fn]][full ? 1 : 0];
    const line = this.report.functions.line[fn];
    // pstats puts built-in functions in the file `~`.
    if (file === "~") return "";
    return file && line ? `${file}:${line}` : file;
  }

  /**
   * The changes to the route that open a function's page.
   * @param {number} fn
   */
  route(fn) {
    return { view: "function", fn: this.keys[fn], zoom: "", inverted: "" };
  }

  /** @param {number} fn */
  link(fn) {
    return element("a", { class: "name", href: hrefWith(this.route(fn)) }, this.names[fn]);
  }

  /**
   * One hue per file, and a shade of it per function.
   * @param {number} fn
   */
  color(fn) {
    const hash = hashOf(this.names[fn]);
    const hue = this.hues[this.report.functions.file[fn]] + (hash % 15) - 7;
    const shade = (hash >> 4) % 10;
    const [saturation, lightness] = isDark() ? [hue < 60 ? 66 : 40, 58] : [hue < 60 ? 88 : 56, 70];
    return `hsl(${hue} ${saturation}% ${lightness + shade}%)`;
  }

  /**
   * Which functions match `pattern`, by name or place; `matches` is null for an empty pattern.
   * @param {string} pattern
   */
  filter(pattern) {
    if (pattern !== this.#filter.pattern) this.#filter = { pattern, ...this.#search(pattern) };
    return this.#filter;
  }

  /** @param {string} pattern */
  #search(pattern) {
    /** @param {RegExp | null} regex */
    const run = (regex) => {
      const matches = new Uint8Array(this.names.length);
      this.names.forEach(
        (name, fn) => (matches[fn] = regex?.test(name) || regex?.test(this.place(fn)) ? 1 : 0),
      );
      return matches;
    };
    if (pattern === "") return { matches: null, hint: "" };
    const regex = compilePattern(pattern);
    if (regex) return { matches: run(regex), hint: "" };
    // What is no regex is either plain text, like `operator(`, or a regex that is still being typed.
    const literal = run(compilePattern(pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")));
    if (literal.includes(1)) return { matches: literal, hint: "Not a regex: matching it as plain text" };
    for (let end = pattern.length; end > 0; end--) {
      const closed = ["", ")", "]", "])", "))"].map((closer) => pattern.slice(0, end) + closer);
      const repaired = closed.find((text) => !text.includes("[]") && compilePattern(text));
      if (repaired)
        return { matches: run(compilePattern(repaired)), hint: `Unfinished regex: using ${repaired}` };
    }
    return { matches: null, hint: "Unfinished regex" };
  }
}

// The functions of a report: their names, places, colours and addresses in the URL.

import { isDark, nameLink } from "./dom.js";
import { hrefWith } from "./route.js";

/** @import { Report } from "./data.js" */
/** @import { Item } from "./table.js" */

/** The packages with the most cost get these hues in turn. Violet is kept for what the filter matches. */
const OWN_HUES = [26, 46, 8, 36, 352];
const LIBRARY_HUES = [205, 150, 228, 180, 110];

/** @param {string} text */
function hashOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 8;
}

export class Functions {
  /** @type {Map<string, number>} */
  #byKey = new Map();

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.names = report.texts.names;
    this.statuses = new Map(report.comparison?.statuses);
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

    const { packages } = report.texts;
    const costs = packages.map(() => 0);
    const own = report.metrics[report.defaultMetric].functions.own;
    own.forEach((cost, fn) => (costs[report.functions.package[fn]] += cost));
    const ranked = [...costs.keys()].sort((a, b) => costs[b] - costs[a]);
    // Where no function has a source file, none can be told to be a library's.
    const hasOwnCode = packages.some(([, isOwn]) => isOwn);
    this.hues = costs.map(() => 0);
    for (const [hues, isOwn] of /** @type {const} */ ([
      [OWN_HUES, true],
      [LIBRARY_HUES, false],
    ])) {
      const ofKind = ranked.filter((id) => (packages[id][1] || !hasOwnCode) === isOwn);
      ofKind.forEach((id, rank) => (this.hues[id] = hues[rank % hues.length]));
    }
  }

  /**
   * The function that a link means. A link from another report may have another line or file in its key;
   * it then leads to the only function of that name, or to the nearest in that file.
   * @param {string} key
   */
  find(key) {
    const exact = this.#byKey.get(key);
    if (exact !== undefined) return exact;
    const [, name, file, line] = /^(.*) \((.*?)(?::(\d+))?\)(?: #\d+)?$/s.exec(key) ?? [];
    const namesakes = [...this.names.keys()].filter((fn) => this.names[fn] === name);
    const distance = (/** @type {number} */ fn) =>
      Math.abs(this.report.functions.line[fn] - Number(line ?? 0));
    const inFile = namesakes
      .filter((fn) => this.group("file", fn) === file)
      .sort((a, b) => distance(a) - distance(b));
    return namesakes.length === 1 ? namesakes[0] : inFile[0];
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
   * The name of a function's package or file.
   * @param {"package" | "file"} kind
   * @param {number} fn
   */
  group(kind, fn) {
    const { texts, functions } = this.report;
    return (
      (kind === "package" ? texts.packages[functions.package[fn]] : texts.files[functions.file[fn]])[0] ||
      "(none)"
    );
  }

  /**
   * The changes to the route that open a function's page. The search that led there would hide its callers.
   * @param {number} fn
   */
  route(fn) {
    return { view: "function", fn: this.keys[fn], zoom: "", inverted: "", filter: "" };
  }

  /** @param {number} fn */
  link(fn) {
    return nameLink(this.names[fn], { href: hrefWith(this.route(fn)) });
  }

  /**
   * A function as the first cell of a row.
   * @param {number} fn
   * @returns {Item}
   */
  item(fn) {
    const name = this.names[fn];
    return {
      fn,
      name,
      place: this.place(fn),
      title: `${name}\n${this.place(fn, true)}`,
      status: this.statuses.get(fn),
      color: this.color(fn),
      route: this.route(fn),
    };
  }

  /** What the colours of a profile's frames mean. */
  legend() {
    const { packages } = this.report.texts;
    const hasBoth = packages.some(([, isOwn]) => isOwn) && packages.some(([, isOwn]) => !isOwn);
    if (!hasBoth) return [];
    return [
      ["hsl(26 85% 64%)", "your code"],
      ["hsl(205 40% 68%)", "libraries"],
    ];
  }

  /**
   * One hue per package, and a shade of it per function. The user's own code is warm, and libraries are cool.
   * @param {number} fn
   */
  color(fn) {
    const hash = hashOf(this.names[fn]);
    const base = this.hues[this.report.functions.package[fn]];
    const isWarm = OWN_HUES.includes(base);
    const [saturation, lightness] = isDark() ? [isWarm ? 70 : 26, 58] : [isWarm ? 92 : 40, isWarm ? 66 : 74];
    return `hsl(${base + (hash % 15) - 7} ${saturation}% ${lightness + ((hash >> 4) % 10)}%)`;
  }
}

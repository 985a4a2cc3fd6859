// Which functions the text in the filter box means.

/** @import { Functions } from "./functions.js" */

/** @typedef {{ matches: Uint8Array | null, hint: string }} Found */

/** A regular expression that takes longer than this is given up. */
const PATIENCE_MS = 1000;

/** @param {string} pattern Case matters only if it has a capital letter. */
function compilePattern(pattern) {
  try {
    return new RegExp(pattern, /[A-Z]/.test(pattern.replace(/\\./g, "")) ? "" : "i");
  } catch {
    return null;
  }
}

/**
 * Whether backtracking could take a pattern very long: it repeats a group, or has several repetitions.
 * @param {string} pattern
 */
function mayBeSlow(pattern) {
  const bare = pattern.replace(/\\./g, "x");
  return /\)[*+{]/.test(bare) || (bare.match(/[*+{]|[^(*+]\?/g) ?? []).length > 1;
}

/**
 * For each function, whether one of its texts matches. A worker runs this too, so it uses nothing around it.
 * @param {RegExp} regex
 * @param {string[][]} columns
 */
function matchAll(regex, columns) {
  return Uint8Array.from(columns[0], (_, fn) => Number(columns.some((texts) => regex.test(texts[fn]))));
}

export class Filter {
  #pattern = "";
  /** @type {Found} */
  #found = { matches: null, hint: "" };
  /** Stops the search that is under way. */
  #stop = () => {};
  /** Each function's `file:line`, with the short path and with the full one. @type {string[][]} */
  #places = [];

  /**
   * @param {Functions} functions
   * @param {() => void} onFound Called when a search that took a while has its result.
   */
  constructor(functions, onFound) {
    this.functions = functions;
    this.onFound = onFound;
  }

  /**
   * Which functions match; `matches` is null for an empty pattern.
   * @param {string} pattern
   */
  find(pattern) {
    if (pattern !== this.#pattern) {
      this.#stop();
      this.#pattern = pattern;
      this.#found = pattern === "" ? { matches: null, hint: "" } : this.#search(pattern);
    }
    return this.#found;
  }

  /**
   * @param {string} pattern
   * @returns {Found}
   */
  #search(pattern) {
    const { functions } = this;
    const { names } = functions;
    const [, kind, group] = /^(package|file):(.*)$/s.exec(pattern) ?? [];
    if (kind === "package" || kind === "file") {
      const groups = names.map((_, fn) => functions.group(kind, fn));
      // Until it is typed out, a name means all that hold it.
      const isWhole = groups.includes(group);
      const matches = Uint8Array.from(groups, (name) =>
        Number(isWhole ? name === group : name.includes(group)),
      );
      if (matches.includes(1)) return { matches, hint: "" };
    }

    // Most words are somewhere in a full path, so that counts only for a pattern that looks like a path.
    const paths = /[/\\]/.test(pattern) ? [0, 1] : [0];
    const places = paths.map(
      (full) => (this.#places[full] ??= names.map((_, fn) => functions.place(fn, full > 0))),
    );
    const columns = [names, ...places];
    const escaped = pattern.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const asText = () => matchAll(new RegExp(escaped, /[A-Z]/.test(pattern) ? "" : "i"), columns);
    // A pasted name such as `operator[]` or `[no stack]` is meant as it stands.
    if (/[\\^$*+?()[\]{}|]/.test(pattern) && asText().includes(1)) {
      return { matches: asText(), hint: "Matching it as plain text" };
    }

    // JavaScript takes a count that is still open, as in `a{2,`, for plain text.
    const whole = /\{\d*,?\d*$/.test(pattern) ? null : compilePattern(pattern);
    const regex = whole ?? this.#finished(pattern, columns);
    if (!regex) return { matches: null, hint: "Unfinished regex" };
    const hint = whole ? "" : `Unfinished regex: using ${regex.source}`;
    if (!mayBeSlow(regex.source)) return { matches: matchAll(regex, columns), hint };
    this.#searchAside(regex, columns, hint);
    return { matches: this.#found.matches, hint: "Searching…" };
  }

  /**
   * What a regular expression that is still being typed may become: its longest start that matches something.
   * @param {string} pattern
   * @param {string[][]} columns
   */
  #finished(pattern, columns) {
    for (let end = pattern.length; end > 0; end--) {
      const closed = ["", ")", "]", "])", "))"].map((closer) => pattern.slice(0, end) + closer);
      const repaired = closed.find((text) => !text.includes("[]") && compilePattern(text));
      const regex = repaired === undefined ? null : compilePattern(repaired);
      if (regex && (mayBeSlow(regex.source) || matchAll(regex, columns).includes(1))) return regex;
    }
    return null;
  }

  /**
   * Searches in a worker, which unlike the page can be stopped.
   * @param {RegExp} regex
   * @param {string[][]} columns
   * @param {string} hint
   */
  #searchAside(regex, columns, hint) {
    const code = `onmessage = ({ data }) => postMessage((${matchAll})(...data));`;
    const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
    const worker = new Worker(url);
    const finish = (/** @type {Found} */ found) => {
      this.#stop();
      this.#found = found;
      this.onFound();
    };
    const giveUp = () =>
      finish({ matches: new Uint8Array(columns[0].length), hint: "This regex takes too long" });
    const timer = setTimeout(giveUp, PATIENCE_MS);
    this.#stop = () => {
      clearTimeout(timer);
      worker.terminate();
      URL.revokeObjectURL(url);
    };
    worker.onmessage = ({ data }) => finish({ matches: data, hint });
    worker.postMessage([regex, columns]);
  }
}

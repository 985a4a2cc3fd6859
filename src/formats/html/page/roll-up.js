// Cost by package or by file, as `--by` gives it.

import { costColumns } from "./columns.js";
import { MARKS } from "./data.js";
import { formatCount } from "./format.js";
import { sideIndexes } from "./tree.js";

/** @import { Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Content } from "./table.js" */
/** @import { StackIndex } from "./tree.js" */

/**
 * @param {Float64Array} values By function.
 * @param {ArrayLike<number>} groupOf By function.
 * @param {number} count The number of groups.
 */
export function sumsByGroup(values, groupOf, count) {
  const sums = new Float64Array(count);
  values.forEach((value, fn) => (sums[groupOf[fn]] += value));
  return sums;
}

/**
 * The cost of the stacks that hold each group. A stack counts once.
 * @param {{ end: Int32Array, inclusive: Float64Array }} index
 * @param {Int32Array} groupOf By node.
 * @param {number} count
 */
export function inclusiveByGroup({ end, inclusive }, groupOf, count) {
  const sums = new Float64Array(count);
  /** For each group, the node at which the subtree that was counted last ends. */
  const countedUntil = new Int32Array(count);
  for (let node = 1; node < end.length; node++) {
    const group = groupOf[node];
    if (node < countedUntil[group]) continue;
    sums[group] += inclusive[node];
    countedUntil[group] = end[node];
  }
  return sums;
}

/** @param {"package" | "file"} kind @param {Functions} functions */
export function groupsOf(kind, functions) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  const groupOf = functions.names.map((_, fn) => {
    const name = functions.group(kind, fn);
    return numbers.get(name) ?? numbers.set(name, numbers.size).size - 1;
  });
  return { names: [...numbers.keys()], groupOf };
}

/**
 * The table of packages or files. A package's row leads to its files, and a file's to its functions.
 * @param {"package" | "file"} kind
 * @param {Functions} functions
 * @param {Metric} metric
 * @param {Uint8Array | null} matches Only the groups that hold a matching function are listed.
 * @returns {Omit<Content, "sort" | "usualSort" | "onSort" | "empty">}
 */
export function rollUp(kind, functions, metric, matches) {
  const { names, groupOf } = groupsOf(kind, functions);
  const count = names.length;
  const { comparison } = functions.report;

  /** @type {(own: Float64Array, index: StackIndex, runs: number) => Record<"own" | "inclusive", Float64Array>} */
  const costsOf = (ofFunctions, index, runs) => {
    const own = sumsByGroup(ofFunctions, groupOf, count);
    const sums = inclusiveByGroup(
      index,
      index.fn.map((fn) => groupOf[fn]),
      count,
    );
    return { own, inclusive: sums.map((sum, group) => Math.max(sum / runs, own[group])) };
  };
  const sides = comparison && sideIndexes(metric, comparison);
  const base = comparison && sides && costsOf(comparison.functions.own, sides[0], comparison.runs[0]);
  const costs =
    comparison && sides
      ? costsOf(metric.functions.own, sides[1], comparison.runs[1])
      : { own: sumsByGroup(metric.functions.own, groupOf, count), inclusive: new Float64Array(count) };

  // A comparison's inclusive cost comes from the stacks, so it is exact only if those are recorded and complete.
  const isGuess = sides && (metric.estimated || metric.omittedFrames > 0 || metric.negative !== 0);
  const marks = new Float64Array(count).fill(isGuess ? MARKS.estimated.inclusive : 0);
  const members = names.map(() => -1);
  groupOf.forEach((group, fn) => {
    costs.inclusive[group] ||= metric.rollUps[kind][fn] ?? 0;
    marks[group] |= sides
      ? metric.functions.marks[fn] & MARKS.estimated.own
      : metric.rollUps[`${kind}Marks`][fn];
    if (!matches || matches[fn]) members[group] = fn;
  });

  const hasCost = (/** @type {number} */ group) =>
    costs.own[group] || costs.inclusive[group] || base?.inclusive[group];
  const rows = [...names.keys()].filter((group) => members[group] >= 0 && hasCost(group));
  return {
    title: kind === "package" ? "Package" : "File",
    rows,
    item: (group) => ({
      fn: null,
      name: names[group],
      place: "",
      title: names[group],
      color: functions.color(members[group]),
      route: { view: kind === "package" ? "files" : "table", filter: `${kind}:${names[group]}` },
    }),
    texts: { name: (group) => names[group].toLowerCase() },
    columns: costColumns(
      metric,
      { ...costs, marks },
      comparison,
      base ? changes(base, costs, comparison.speed ?? 1) : undefined,
    ),
    footer: formatCount(rows.length, kind),
  };
}

/**
 * The base's costs with their changes, as a comparison has them for functions.
 * @param {Record<"own" | "inclusive", Float64Array>} before
 * @param {Record<"own" | "inclusive", Float64Array>} after
 * @param {number} speed
 */
function changes(before, after, speed) {
  const gain = (/** @type {"own" | "inclusive"} */ basis) =>
    after[basis].map((cost, row) => Math.round(cost - speed * before[basis][row]));
  const growth = (/** @type {"own" | "inclusive"} */ basis) =>
    before[basis].map((cost, row) => (cost > 0 ? 1e6 * (after[basis][row] / (speed * cost) - 1) : 0));
  return {
    ...before,
    calls: new Float64Array(0),
    ownGain: gain("own"),
    inclusiveGain: gain("inclusive"),
    ownGrowth: growth("own"),
    inclusiveGrowth: growth("inclusive"),
  };
}

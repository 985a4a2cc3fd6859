// The numbers that tables show for a function, and for a call from one function to another.

import { MARKS } from "./data.js";
import { formatGrowth } from "./format.js";

/** @import { BaseKey, Comparison, Metric, Rows } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Column } from "./table.js" */

/** @typedef {Pick<Rows, "own" | "inclusive" | "marks">} Costs */
/** @typedef {Record<BaseKey, Float64Array>} Base */

const BASES = {
  own: { key: "self", title: "Self", short: "Self", help: "Cost in the function itself (tottime)" },
  inclusive: {
    key: "inclusive",
    title: "Inclusive",
    short: "Incl.",
    help: "Cost in the function and all that it calls, recursion counted once (cumtime)",
  },
};

/**
 * @param {Metric} metric
 * @param {Costs} costs
 * @param {"own" | "inclusive"} basis
 * @returns {Column}
 */
function costColumn({ unit, total, isTotalEstimated }, costs, basis) {
  const values = costs[basis];
  const { marks } = costs;
  return {
    ...BASES[basis],
    value: (row) => (marks[row] & MARKS.unknown[basis] ? NaN : values[row]),
    isEstimate: (row) => (marks[row] & MARKS.estimated[basis]) !== 0,
    unit,
    whole: total,
    adds: basis === "own",
    recordedSum: isTotalEstimated ? undefined : total,
  };
}

/**
 * A cost before and after, and its change.
 * @param {Metric} metric
 * @param {Costs} costs
 * @param {"own" | "inclusive"} basis
 * @param {Base} base
 * @param {Comparison} comparison
 * @returns {Column[]}
 */
function comparedColumns(metric, costs, basis, base, { speed }) {
  const { key, short } = BASES[basis];
  const gains = base[`${basis}Gain`];
  const growths = base[`${basis}Growth`];
  const before = costColumn(metric, { ...costs, [basis]: base[basis] }, basis);
  const after = costColumn(metric, costs, basis);
  const isNew = (/** @type {number} */ row) => growths[row] === 0 && base[basis][row] === 0;
  return [
    { ...before, key: `${key}-before`, title: `${short} before`, whole: undefined },
    { ...after, title: `${short} after`, whole: undefined },
    {
      ...after,
      key: `${key}-change`,
      title: `${short} change${speed === null ? "" : " vs rest"}`,
      help: `The change as the gate sees it${speed === null ? "" : ", against the rest of the run"}`,
      value: (row) => (Number.isNaN(after.value(row)) ? NaN : gains[row]),
      growth: (row) => formatGrowth(isNew(row) ? gains[row] / 0 : growths[row] / 1e6),
      adds: false,
    },
  ];
}

/**
 * Self and inclusive cost; in a comparison, each before and after.
 * @param {Metric} metric
 * @param {Costs} costs
 * @param {Comparison | null} comparison
 * @param {Base} [base]
 */
export function costColumns(metric, costs, comparison, base) {
  return /** @type {const} */ (["own", "inclusive"]).flatMap((basis) =>
    comparison && base
      ? comparedColumns(metric, costs, basis, base, comparison)
      : costColumn(metric, costs, basis),
  );
}

/**
 * @param {Rows} rows
 * @param {Base} [base]
 * @returns {Column[]} None if no calls were recorded.
 */
function callColumns({ calls, marks }, base) {
  const column = (
    /** @type {string} */ key,
    /** @type {string} */ title,
    /** @type {Float64Array} */ counts,
  ) => ({
    key,
    title,
    help: "All calls (ncalls)",
    value: (/** @type {number} */ row) => counts[row] || NaN,
    isEstimate: (/** @type {number} */ row) => (marks[row] & MARKS.estimated.calls) !== 0,
    adds: true,
  });
  if (!calls.some(Boolean) && !base?.calls.some(Boolean)) return [];
  if (!base) return [column("calls", "Calls", calls)];
  const sides = [column("calls-before", "Calls before", base.calls), column("calls", "Calls after", calls)];
  return sides.map((side) => ({ ...side, adds: false }));
}

/**
 * Columns whose rows are functions.
 * @param {Metric} metric
 * @param {Comparison | null} comparison
 * @returns {Column[]}
 */
export function functionColumns(metric, comparison) {
  const { own, inclusive, calls, primitive, marks } = metric.functions;
  const costs = costColumns(metric, metric.functions, comparison, comparison?.functions);
  const counts = callColumns(metric.functions, comparison?.functions);
  if (comparison || counts.length === 0) return [...costs, ...counts];
  // A mean is known only if the calls are those of all the cost.
  const hasMean = (/** @type {number} */ fn) => marks[fn] & MARKS.hasCostPerCall;
  return [
    ...costs,
    ...counts,
    {
      ...counts[0],
      key: "primitive",
      title: "Primitive",
      help: "Calls that were not recursive",
      value: (fn) => (calls[fn] ? primitive[fn] : NaN),
    },
    {
      key: "self-per-call",
      title: "Self / call",
      help: "Self cost per call",
      value: (fn) => (hasMean(fn) && calls[fn] > 0 ? own[fn] / calls[fn] : NaN),
      isEstimate: costs[0].isEstimate,
      unit: metric.unit,
    },
    {
      key: "inclusive-per-call",
      title: "Incl. / call",
      help: "Inclusive cost per primitive call",
      value: (fn) => (hasMean(fn) && primitive[fn] > 0 ? inclusive[fn] / primitive[fn] : NaN),
      isEstimate: costs[1].isEstimate,
      unit: metric.unit,
    },
  ];
}

/**
 * Columns whose rows are links: the callee's numbers while it was called by that caller.
 * @param {Metric} metric
 * @param {Comparison | null} comparison
 */
export function linkColumns(metric, comparison) {
  const costs = comparison
    ? comparedColumns(metric, metric.links, "inclusive", comparison.links, comparison)
    : costColumns(metric, metric.links, null);
  for (const column of costs) column.help = `The callee's cost in these calls: ${column.title.toLowerCase()}`;
  return [...costs, ...callColumns(metric.links, comparison?.links)];
}

/**
 * What rows of functions sort by, besides their columns.
 * @param {Functions} functions
 * @param {(row: number) => number} fn
 */
export function functionTexts(functions, fn) {
  return {
    name: (/** @type {number} */ row) => functions.names[fn(row)].toLowerCase(),
    file: (/** @type {number} */ row) => functions.group("file", fn(row)),
    line: (/** @type {number} */ row) => functions.report.functions.line[fn(row)],
  };
}

// The numbers that tables show for a function, and for a call from one function to another.

/** @import { Metric, Report } from "./data.js" */
/** @import { Column } from "./table.js" */

/**
 * @param {Metric} metric
 * @param {Record<"own" | "inclusive", Float64Array>} costs
 * @returns {Column[]}
 */
function costColumns({ unit, total: whole }, { own, inclusive }) {
  return [
    {
      key: "self",
      title: "Self",
      help: "Cost in the function itself (tottime)",
      value: (row) => own[row],
      unit,
      whole,
      adds: true,
    },
    {
      key: "inclusive",
      title: "Inclusive",
      help: "Cost in the function and all that it calls, recursion counted once (cumtime)",
      value: (row) => inclusive[row],
      unit,
      whole,
    },
  ];
}

/** @param {Report} report */
function hasCalls(report) {
  return report.functions.calls.some((count) => count !== 0);
}

/**
 * @param {Record<"calls" | "primitive", Float64Array>} counts
 * @returns {Column[]}
 */
function callColumns({ calls, primitive }) {
  return [
    {
      key: "calls",
      title: "Calls",
      help: "All calls (ncalls)",
      value: (row) => calls[row] || NaN,
      adds: true,
    },
    {
      key: "primitive",
      title: "Primitive",
      help: "Calls that were not recursive",
      value: (row) => (calls[row] ? primitive[row] : NaN),
      adds: true,
    },
  ];
}

/**
 * Columns whose rows are functions.
 * @param {Report} report
 * @param {Metric} metric
 * @returns {Column[]}
 */
export function functionColumns(report, metric) {
  const { own, inclusive, uncountedOwn, uncountedInclusive } = metric.functions;
  const { calls, primitive } = report.functions;
  const costs = costColumns(metric, metric.functions);
  if (!hasCalls(report)) return costs;
  return [
    ...costs,
    ...callColumns(report.functions),
    {
      key: "self-per-call",
      title: "Self / call",
      help: "Self cost per call, of the inputs that recorded calls",
      value: (fn) => (calls[fn] > 0 ? (own[fn] - uncountedOwn[fn]) / calls[fn] : NaN),
      unit: metric.unit,
    },
    {
      key: "inclusive-per-call",
      title: "Incl. / call",
      help: "Inclusive cost per primitive call, of the inputs that recorded calls",
      value: (fn) => (primitive[fn] > 0 ? (inclusive[fn] - uncountedInclusive[fn]) / primitive[fn] : NaN),
      unit: metric.unit,
    },
  ];
}

/**
 * Columns whose rows are links: the callee's numbers while it was called by that caller.
 * @param {Report} report
 * @param {Metric} metric
 */
export function linkColumns(report, metric) {
  const costs = costColumns(metric, metric.links);
  for (const column of costs) column.help = `The callee's ${column.key} cost in these calls`;
  return hasCalls(report) ? [...costs, callColumns(report.links)[0]] : costs;
}

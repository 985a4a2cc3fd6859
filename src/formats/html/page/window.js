// The figures of a stretch of time, worked out from the timeline's steps by the rule of `--time`.

import { groupsOf, inclusiveByGroup, sumsByGroup } from "./roll-up.js";
import { StackIndex } from "./tree.js";

/** @import { Metric, Timeline } from "./data.js" */
/** @import { Functions } from "./functions.js" */

/** @typedef {[from: number, to: number]} Stretch In nanoseconds, up to and without `to`. */

/** @param {Stretch} stretch */
export function formatStretch(stretch) {
  return stretch.map((time) => `${time / 1e6}ms`).join("..");
}

/**
 * @param {string} text
 * @returns {Stretch | null}
 */
export function parseStretch(text) {
  const times = /^([\d.]+)ms\.\.([\d.]+)ms$/.exec(text)?.slice(1) ?? [];
  const [from, to] = times.map((time) => Math.round(Number(time) * 1e6));
  return from < to && Number.isFinite(to) ? [from, to] : null;
}

/**
 * How much of a span's value has accrued when `passed` of its length is over, rounded up as in `Window::share`.
 * @type {(value: number, passed: number, length: number) => number}
 */
function accrued(value, passed, length) {
  if (passed <= 0) return 0;
  if (passed >= length) return value;
  const rounding = value > 0 ? BigInt(length) - 1n : 0n;
  return Number((BigInt(value) * BigInt(passed) + rounding) / BigInt(length));
}

/** @type {(timeline: Timeline, values: Float64Array, stretch: Stretch) => Float64Array} */
function sumsByNode({ nodes, steps: { start, length, node } }, values, [from, to]) {
  const sums = new Float64Array(nodes.fn.length);
  for (let i = 0; i < values.length; i++) {
    if (start[i] >= to || start[i] + length[i] < from) continue;
    sums[node[i]] +=
      accrued(values[i], to - start[i], length[i]) - accrued(values[i], from - start[i], length[i]);
  }
  return sums;
}

/**
 * The report's metrics as they are within a stretch.
 * @param {Functions} functions
 * @param {Timeline} timeline
 * @param {Stretch} stretch
 * @returns {Metric[]}
 */
export function metricsWithin(functions, timeline, stretch) {
  const count = functions.names.length;
  const empty = { rest: new Float64Array(timeline.nodes.fn.length), omittedOwn: new Float64Array(count) };
  const stacksOf = (/** @type {Float64Array} */ own) => ({ ...timeline.nodes, ...empty, own });
  const calls = sumsByNode(timeline, timeline.steps.calls, stretch);
  const { fn, parent, end } = new StackIndex(stacksOf(calls));

  // Each node's row among the functions and the links. The root, and a link that is not listed, have a spare one.
  const { caller, callee } = functions.report.metrics[0].links;
  const linkOf = new Map(Array.from(caller, (from, link) => [from * count + callee[link], link]));
  const fnRows = fn.map((row, node) => (node === 0 ? count : row));
  const linkRows = fn.map(
    (row, node) => (parent[node] > 0 ? linkOf.get(fn[parent[node]] * count + row) : null) ?? caller.length,
  );
  /** @type {(rows: Int32Array, count: number, own: Float64Array, inclusive: Float64Array) => Omit<Metric["functions"], "marks">} */
  const figures = (rows, count, own, inclusive) => ({
    own: sumsByGroup(own, rows, count + 1).subarray(0, count),
    inclusive: inclusiveByGroup({ end, inclusive }, rows, count + 1).subarray(0, count),
    calls: sumsByGroup(calls, rows, count + 1).subarray(0, count),
    primitive: inclusiveByGroup({ end, inclusive: calls }, rows, count + 1).subarray(0, count),
  });
  /** @type {(kind: "package" | "file", inclusive: Float64Array) => Float64Array} */
  const rolledUp = (kind, inclusive) => {
    const { groupOf } = groupsOf(kind, functions);
    const sums = inclusiveByGroup(
      { end, inclusive },
      fn.map((row) => groupOf[row]),
      count,
    );
    return Float64Array.from(groupOf, (group) => sums[group]);
  };

  return functions.report.metrics.map((metric, position) => {
    const own = sumsByNode(timeline, timeline.values[position], stretch);
    const { inclusive } = new StackIndex(stacksOf(own));
    const links = { ...metric.links, ...figures(linkRows, caller.length, own, inclusive) };
    // A pair that does not occur within the stretch is nobody's caller or callee.
    const occurs = (/** @type {number} */ link) => links.inclusive[link] || links.calls[link];
    links.caller = caller.map((row, link) => (occurs(link) ? row : -1));
    links.callee = callee.map((row, link) => (occurs(link) ? row : -1));
    return {
      ...metric,
      total: inclusive[0],
      negative: own.reduce((sum, cost) => sum + Math.min(cost, 0), 0),
      omittedFrames: 0,
      functions: { ...metric.functions, ...figures(fnRows, count, own, inclusive) },
      links,
      rollUps: {
        ...metric.rollUps,
        package: rolledUp("package", inclusive),
        file: rolledUp("file", inclusive),
      },
      stacks: stacksOf(own.map((cost) => Math.max(cost, 0))),
    };
  });
}

// The frames of a flame graph. All four graphs (top down or inverted, of everything or of one function)
// are groupings of the same stacks, made a level at a time when a frame is first drawn.

/** @import { Comparison, Metric, Stacks } from "./data.js" */

/** In place of a function: the root of everything, and the frames that the report left out. */
export const ALL = -1;
export const OMITTED = -2;

const SLIVER_SHARE = 0.002;

/** One box of a flame graph. */
export class Frame {
  value = 0;
  /** The nodes of the stacks that this frame stands for. @type {number[]} */
  nodes = [];
  /** In an inverted graph, the cost that came up through each of `nodes`. @type {number[]} */
  weights = [];
  /** @type {Frame[] | null} */
  children = null;
  /** The cost to the left of this frame. */
  start = 0;

  /**
   * @param {number} fn
   * @param {Frame | null} parent
   */
  constructor(fn, parent) {
    this.fn = fn;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The frames from the root down to this one. */
  path() {
    const frames = [];
    for (let frame = /** @type {Frame | null} */ (this); frame; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }
}

/** The stacks of one metric, with what walking them needs. */
export class StackIndex {
  /** @param {Stacks<Float64Array>} stacks */
  constructor(stacks) {
    const count = stacks.fn.length;
    this.stacks = stacks;
    this.fn = new Int32Array(stacks.fn);
    this.parent = new Int32Array(count);
    /** The node after each node's last descendant. */
    this.end = new Int32Array(count);
    this.inclusive = new Float64Array(count);
    const { parent, end, inclusive } = this;
    for (let node = 1; node < count; node++) {
      parent[node] = node - 1;
      for (let climb = stacks.climb[node]; climb > 0; climb--) parent[node] = parent[parent[node]];
    }
    for (let node = count - 1; node >= 0; node--) {
      inclusive[node] += stacks.own[node] + stacks.rest[node];
      end[node] ||= node + 1;
      if (node === 0) break;
      inclusive[parent[node]] += inclusive[node];
      end[parent[node]] ||= end[node];
    }
  }

  /**
   * The nodes whose function is accepted and that have no such ancestor.
   * @param {(fn: number) => boolean} accepts
   */
  outermost(accepts) {
    const nodes = [];
    for (let node = 1; node < this.fn.length;) {
      if (accepts(this.fn[node])) {
        nodes.push(node);
        node = this.end[node];
      } else node++;
    }
    return nodes;
  }

  /**
   * The cost of the stacks that hold a matching function.
   * @param {Uint8Array} matches
   */
  matchedCost(matches) {
    return this.outermost((fn) => matches[fn] === 1).reduce((sum, node) => sum + this.inclusive[node], 0);
  }
}

/** @type {WeakMap<object, StackIndex>} */
const INDEXES = new WeakMap();

/**
 * The index of a metric's stacks, or of the same nodes with other costs. Each is made once.
 * @param {Metric} metric
 * @param {Comparison["stacks"][number]} [costs]
 */
export function indexOf({ stacks }, costs = stacks) {
  const index = INDEXES.get(costs) ?? new StackIndex({ ...stacks, ...costs });
  INDEXES.set(costs, index);
  return index;
}

/**
 * The indexes of a comparison's two sides.
 * @param {Metric} metric
 * @param {Comparison} comparison
 */
export function sideIndexes(metric, comparison) {
  return comparison.stacks.map((side) => indexOf(metric, side));
}

export class FlameTree {
  /** While one frame is expanded, its child for each function, offset to make room for `OMITTED`. */
  #slots;

  /**
   * @param {StackIndex} index
   * @param {number} fn The function at the root, or `ALL`.
   * @param {boolean} inverted Whether children are callers rather than callees.
   */
  constructor(index, fn, inverted) {
    this.index = index;
    this.inverted = inverted;
    this.#slots = new Int32Array(index.stacks.omittedOwn.length - OMITTED);
    this.root = new Frame(fn, null);
    this.root.nodes = fn === ALL ? [0] : index.outermost((other) => other === fn);
    this.root.weights = this.root.nodes.map((node) => index.inclusive[node]);
    this.root.value = this.root.weights.reduce((sum, weight) => sum + weight, 0);
  }

  /**
   * A frame's children, the most costly first.
   * @param {Frame} frame
   */
  children(frame) {
    if (frame.children) return frame.children;
    /** @type {Frame[]} */
    const children = [];
    const slots = this.#slots;
    /** @type {(fn: number, node: number, cost: number) => void} */
    const add = (fn, node, cost) => {
      slots[fn - OMITTED] ||= children.push(new Frame(fn, frame));
      const child = children[slots[fn - OMITTED] - 1];
      child.value += cost;
      if (fn === OMITTED) return;
      child.nodes.push(node);
      if (this.inverted) child.weights.push(cost);
    };
    if (!this.inverted) this.#addCallees(frame, add);
    else if (frame.fn === ALL) this.#addLeaves(add);
    else this.#addCallers(frame, add);

    for (const child of children) slots[child.fn - OMITTED] = 0;
    children.sort((a, b) => b.value - a.value || a.fn - b.fn);
    let start = frame.start;
    for (const child of children) {
      child.start = start;
      start += child.value;
    }
    frame.nodes = frame.weights = [];
    return (frame.children = children);
  }

  /**
   * The frame at the end of a path of functions, or the last one on the way that exists.
   * @param {number[]} path
   */
  descend(path) {
    let frame = this.root;
    for (const fn of path) {
      const child = this.children(frame).find((child) => child.fn === fn);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * The most costly frame at or below `top` whose function matches, unless it is a mere sliver of `top`.
   * @param {Frame} top
   * @param {Uint8Array} matches
   * @param {number} [sliver] That share of `top`.
   */
  widestMatch(top, matches, sliver = SLIVER_SHARE) {
    /** @type {Frame | null} */
    let widest = null;
    const pending = [top];
    for (let frame; (frame = pending.pop());) {
      if (frame.value <= (widest?.value ?? top.value * sliver)) continue;
      if (matches[frame.fn]) widest = frame;
      else for (const child of this.children(frame)) pending.push(child);
    }
    return widest;
  }

  /** @typedef {(fn: number, node: number, cost: number) => void} Add */

  /**
   * @param {Frame} frame
   * @param {Add} add
   */
  #addCallees(frame, add) {
    const { fn, end, inclusive, stacks } = this.index;
    for (const node of frame.nodes) {
      for (let child = node + 1; child < end[node]; child = end[child])
        add(fn[child], child, inclusive[child]);
      if (stacks.rest[node] > 0) add(OMITTED, node, stacks.rest[node]);
    }
  }

  /**
   * The first level of the inverted graph. Self cost in omitted frames is added as node 0, so that
   * every function has all of its own.
   * @param {Add} add
   */
  #addLeaves(add) {
    const { fn, stacks } = this.index;
    for (let node = 1; node < fn.length; node++)
      if (stacks.own[node] > 0) add(fn[node], node, stacks.own[node]);
    stacks.omittedOwn.forEach((cost, omitted) => cost > 0 && add(omitted, 0, cost));
  }

  /**
   * @param {Frame} frame
   * @param {Add} add
   */
  #addCallers({ nodes, weights }, add) {
    const { fn, parent } = this.index;
    for (let i = 0; i < nodes.length; i++) {
      const caller = parent[nodes[i]];
      if (nodes[i] === 0) add(OMITTED, 0, weights[i]);
      else if (caller !== 0) add(fn[caller], caller, weights[i]);
    }
  }
}

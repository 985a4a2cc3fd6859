// How each frame of a comparison's flame graph has changed.

import { isDark } from "./dom.js";
import { formatGrowth, formatValue } from "./format.js";
import { ALL, FlameTree, sideIndexes } from "./tree.js";

/** @import { Comparison, Metric } from "./data.js" */
/** @import { Frame } from "./tree.js" */

/** As for the SVG: the weight of a twentieth of the run that doubles, below which no frame is fully red. */
const LEAST_HEAVIEST = (0.05 * 0.05) / 0.15;

/** @param {number} weight From -1 for the largest saving to 1 for the largest growth. */
function changeColor(weight) {
  const depth = Math.min(1, Math.abs(weight)) ** 0.6;
  const lightness = isDark() ? 66 - 6 * depth : 84 - 20 * depth;
  return `hsl(${weight > 0 ? 2 : 212} ${100 * depth ** 0.5}% ${lightness}%)`;
}

export class FrameChanges {
  /** Each drawn frame's counterpart on each side. @type {Map<Frame, (Frame | undefined)[]>} */
  #counterparts = new Map();

  /**
   * @param {FlameTree} drawn
   * @param {Metric} metric
   * @param {Comparison} comparison
   */
  constructor(drawn, metric, comparison) {
    this.drawn = drawn;
    this.metric = metric;
    this.comparison = comparison;
    this.speed = comparison.speed ?? 1;
    this.sides = sideIndexes(metric, comparison).map(
      (index) => new FlameTree(index, drawn.root.fn, drawn.inverted),
    );
    this.#counterparts.set(
      drawn.root,
      this.sides.map(({ root }) => root),
    );

    /** The frame whose growth weighs most. No frame weighs more than its width, which bounds the search. */
    this.reddest = drawn.root;
    const whole = drawn.index.inclusive[0];
    const pending = [drawn.root];
    for (let frame; (frame = pending.pop());) {
      if (frame.value / whole < Math.max(this.#weight(this.reddest), LEAST_HEAVIEST / 4)) continue;
      if (this.#weight(frame) > this.#weight(this.reddest)) this.reddest = frame;
      for (const child of drawn.children(frame)) pending.push(child);
    }
    this.heaviest = Math.max(this.#weight(this.reddest), LEAST_HEAVIEST);
    /** Whether the graph should open at the reddest frame. After a pass, that is only noise. */
    this.standsOut = comparison.verdict?.[0] !== "pass" && this.#weight(this.reddest) >= LEAST_HEAVIEST / 4;
  }

  /**
   * A frame's cost per run, before and after.
   * @param {Frame} frame
   */
  costs(frame) {
    if (!this.#counterparts.has(frame)) {
      for (const above of frame.path().slice(0, -1)) this.#pairChildren(above);
    }
    const found = this.#counterparts.get(frame) ?? [];
    return this.comparison.runs.map((runs, side) => (found[side]?.value ?? 0) / runs);
  }

  /** @param {Frame} frame */
  #pairChildren(frame) {
    const children = this.drawn.children(frame);
    if (this.#counterparts.has(children[0])) return;
    const byFunction = this.sides.map((tree, side) => {
      const parent = this.#counterparts.get(frame)?.[side];
      return new Map((parent ? tree.children(parent) : []).map((child) => [child.fn, child]));
    });
    for (const child of children)
      this.#counterparts.set(
        child,
        byFunction.map((side) => side.get(child.fn)),
      );
  }

  /**
   * The share of the run that a frame adds, times its relative change. Negative for a saving.
   * @param {Frame} frame
   */
  #weight(frame) {
    const [before, after] = this.costs(frame);
    const expected = before * this.speed;
    const [base, now] = this.comparison.totals;
    // One noisy run moves the mean, but should not make a frame red.
    const steadiness =
      frame.fn === ALL ? this.comparison.wholeSteadiness : this.comparison.steadiness[frame.fn];
    const gain = ((after - expected) * steadiness) / 100;
    return ((gain / Math.max(now, base * this.speed)) * Math.abs(gain)) / (after + expected) || 0;
  }

  /** @param {Frame} frame */
  color(frame) {
    return changeColor(this.#weight(frame) / this.heaviest);
  }

  /** What the colours mean. */
  legend() {
    return [
      [changeColor(1), "costs more"],
      [changeColor(0), "unchanged"],
      [changeColor(-1), "costs less"],
    ];
  }

  /**
   * The root is the whole run, so there is no rest to hold it against.
   * @param {Frame} frame
   */
  growth(frame) {
    const [before, after] = this.costs(frame);
    const speed = frame.fn === ALL ? 1 : this.speed;
    return after === 0 ? "removed" : formatGrowth(after / (before * speed) - 1);
  }

  /** @param {Frame} frame */
  describe(frame) {
    const [before, after] = this.costs(frame).map((cost) => formatValue(cost, this.metric.unit));
    const growth = this.growth(frame);
    const isRelative = this.comparison.speed !== null && frame.fn !== ALL && growth.endsWith("%");
    return `${before} → ${after}, ${growth}${isRelative ? " against the rest" : ""}`;
  }
}

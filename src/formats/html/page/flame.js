// The flame graph's panel: its buttons, pointer and keyboard, tooltip and status line.

import { FlameCanvas, frameName } from "./canvas.js";
import { FrameChanges } from "./changes.js";
import { MARKS } from "./data.js";
import { byId, element, showText } from "./dom.js";
import { formatCount, formatShare, formatValue, shortened } from "./format.js";
import { navigate } from "./route.js";
import { ALL, FlameTree, indexOf } from "./tree.js";

/** @import { Scene } from "./canvas.js" */
/** @import { Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Route } from "./route.js" */
/** @import { Frame } from "./tree.js" */

/** @typedef {Record<"offsetX" | "offsetY" | "clientX" | "clientY", number>} Pointer */

/** A longer name would push the numbers out of the tooltip. */
const LONGEST_NAME = 240;
/** An inverted graph is built as it is searched, so the search stops at frames of this share. */
const SMALLEST_INVERTED_MATCH = 1e-5;

/**
 * @param {Metric} metric
 * @param {number} fn
 */
function whyUndrawn({ name, total, functions }, fn) {
  const cost = fn === ALL ? total : functions.inclusive[fn];
  if (cost < 0) return "Negative costs are not drawn";
  return cost > 0 ? "Its frames are among the smaller ones that were joined" : `No ${name} to draw`;
}

export class Flame {
  /** The frame of the last single click, and whether that zoomed. The click may have scrolled it away. */
  #clicked = { frame: /** @type {Frame | null} */ (null), hasZoomed: false };
  /** Where the pointer is over the graph. @type {Pointer | null} */
  #pointer = null;
  /** @type {(Scene & { metric: Metric }) | null} */
  #scene = null;
  #paintRequest = 0;

  /** @param {Functions} functions */
  constructor(functions) {
    this.functions = functions;
    this.view = new FlameCanvas(functions);
    const { canvas, scroller } = this.view;
    byId("top-down").onclick = () => navigate({ inverted: functions.report.inverted ? "0" : "", zoom: "" });
    byId("inverted").onclick = () => navigate({ inverted: "1", zoom: "" });
    byId("reset").onclick = () => navigate({ zoom: "" });
    byId("matched").onclick = () => this.#zoomToMatch();
    canvas.onmousemove = ({ offsetX, offsetY, clientX, clientY }) =>
      this.#hover({ offsetX, offsetY, clientX, clientY });
    canvas.onmouseleave = () => this.#hover(null);
    canvas.onclick = (event) => {
      if (event.detail > 1) return;
      const frame = this.view.frameAt(event);
      const before = location.hash;
      this.#zoom(frame);
      this.#clicked = { frame, hasZoomed: location.hash !== before };
    };
    // The function's page takes the place of the first click's zoom in the history.
    canvas.ondblclick = () => this.#open(this.#clicked.frame, this.#clicked.hasZoomed);
    scroller.onkeydown = (event) => this.#onKey(event);
    scroller.onscroll = () => {
      this.#paint();
      if (this.#pointer) this.#hover(this.#pointer);
    };
    new ResizeObserver(() => this.#paint()).observe(scroller);
  }

  /**
   * @param {Route} route
   * @param {Metric} metric
   * @param {number} root The function at the root, or `ALL`.
   * @param {Uint8Array | null} matches
   */
  show(route, metric, root, matches) {
    const { report } = this.functions;
    const index = indexOf(metric);
    const inverted = route.inverted === "" ? report.inverted && root === ALL : route.inverted !== "0";
    let tree = this.#scene?.tree;
    let changes = this.#scene?.changes ?? null;
    if (tree?.index !== index || tree.root.fn !== root || tree.inverted !== inverted) {
      tree = new FlameTree(index, root, inverted);
      changes = report.comparison && new FrameChanges(tree, metric, report.comparison);
      this.#pointer = null;
    }
    const zoomed = tree.descend(route.zoom ? route.zoom.split(".").map(Number) : []);
    const whole = index.inclusive[0];
    const moved = zoomed !== this.#scene?.zoomed;
    const searched = matches !== this.#scene?.matches || tree !== this.#scene?.tree;
    const { estimated } = metric;
    this.#scene = {
      tree,
      zoomed,
      selected: zoomed,
      pointed: null,
      matches,
      whole,
      metric,
      estimated,
      changes,
    };

    byId("top-down").textContent = root === ALL ? "Top down" : "Callees";
    byId("inverted").textContent = root === ALL ? "Inverted" : "Callers";
    byId("top-down").setAttribute("aria-pressed", String(!inverted));
    byId("inverted").setAttribute("aria-pressed", String(inverted));
    byId("reset").toggleAttribute("disabled", zoomed === tree.root);
    byId("estimated").hidden = !estimated;
    const omissions = [];
    if (metric.omittedFrames) omissions.push(`${formatCount(metric.omittedFrames, "smaller frame")} joined`);
    if (metric.negative) omissions.push(`${formatValue(metric.negative, metric.unit)} not drawn`);
    showText("omitted", omissions.join(", "));
    showText("matched", matches ? this.#matched(metric, matches) : "");
    const legend = matches ? [] : (changes?.legend() ?? this.functions.legend());
    const key = (/** @type {string[]} */ [color, meaning]) => {
      const swatch = element("span", { class: "swatch" });
      swatch.style.background = color;
      return element("span", {}, swatch, meaning);
    };
    byId("legend").replaceChildren(...legend.map(key));
    if (moved && zoomed === tree.root) {
      if (root === ALL && !inverted) this.view.skipTrunk(tree);
      else this.view.scroller.scrollTop = 0;
      if (changes?.standsOut && root === ALL) this.view.reveal(changes.reddest, true);
    }
    if (moved && zoomed !== tree.root) this.view.reveal(zoomed, true);
    const found = matches && searched && zoomed === tree.root ? tree.widestMatch(zoomed, matches) : null;
    this.#select(found ?? zoomed, found !== null);
  }

  /**
   * What the stacks with a match cost. That of one function is known even where the stacks are estimates.
   * @param {Metric} metric
   * @param {Uint8Array} matches
   */
  #matched(metric, matches) {
    const first = matches.indexOf(1);
    if (first < 0) return "No match";
    if (this.#scene?.changes) return "Go to the match";
    if (first === matches.lastIndexOf(1)) {
      const { inclusive, marks } = metric.functions;
      const about = marks[first] & MARKS.estimated.inclusive ? "≈ " : "";
      const share = formatShare(inclusive[first], metric.total) || "0%";
      return `Matched: ${about}${formatValue(inclusive[first], metric.unit)}, ${share} of all`;
    }
    const cost = indexOf(metric).matchedCost(matches);
    return `Matched: ${metric.omittedFrames ? "at least " : ""}${this.#amount(cost)} of all`;
  }

  #zoomToMatch() {
    if (!this.#scene?.matches) return;
    const { tree, matches } = this.#scene;
    this.#zoom(tree.widestMatch(tree.root, matches, tree.inverted ? SMALLEST_INVERTED_MATCH : 0));
  }

  /**
   * Outlines every frame of one function.
   * @param {number | null} fn
   */
  point(fn) {
    if (!this.#scene || this.#scene.pointed === fn) return;
    this.#scene.pointed = fn;
    this.#paintRequest ||= requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    cancelAnimationFrame(this.#paintRequest);
    this.#paintRequest = 0;
    if (this.#scene && !byId("flame").hidden) this.view.paint(this.#scene);
  }

  /** @param {number} cost */
  #amount(cost) {
    if (!this.#scene) return "";
    const { estimated, whole, metric } = this.#scene;
    const about = (cost === whole ? metric.isTotalEstimated : estimated) ? "≈ " : "";
    return `${about}${formatValue(cost, metric.unit)}, ${formatShare(cost, whole) || "0%"}`;
  }

  /** @param {Frame} frame */
  #figures(frame) {
    const changes = this.#scene?.changes;
    if (!changes) return this.#amount(frame.value);
    return `${this.#scene?.estimated && frame.fn !== ALL ? "≈ " : ""}${changes.describe(frame)}`;
  }

  /**
   * @param {Frame} frame
   * @param {boolean} [reveal]
   */
  #select(frame, reveal = true) {
    if (!this.#scene) return;
    this.#scene.selected = frame;
    const { fn } = frame;
    byId("selection").replaceChildren(
      fn >= 0 ? this.functions.link(fn) : element("span", { class: "name" }, frameName(this.functions, fn)),
      element("span", { class: "file" }, element("bdi", {}, fn >= 0 ? this.functions.place(fn) : "")),
      element("span", {}, frame.value > 0 ? this.#figures(frame) : whyUndrawn(this.#scene.metric, fn)),
    );
    if (reveal) this.view.reveal(frame);
    this.#paint();
  }

  /** @param {Frame | null} frame */
  #zoom(frame) {
    const path = frame?.path().slice(1);
    if (path) navigate({ zoom: path.map(({ fn }) => fn).join(".") });
  }

  /**
   * @param {Frame | null} frame
   * @param {boolean} [replace]
   */
  #open(frame, replace = false) {
    if (frame && frame.fn >= 0) navigate(this.functions.route(frame.fn), replace);
  }

  /** @param {Pointer | null} pointer */
  #hover(pointer) {
    this.#pointer = pointer;
    const frame = pointer && this.view.frameAt(pointer);
    const tooltip = byId("tooltip");
    tooltip.hidden = !frame;
    this.view.canvas.style.cursor = frame ? "pointer" : "";
    this.point(frame && frame.fn >= 0 ? frame.fn : null);
    if (!pointer || !frame || !this.#scene) return;
    const { clientX, clientY } = pointer;
    const { tree, metric, changes } = this.#scene;
    const { fn } = frame;
    const lines = [
      element("p", { class: "name" }, shortened(frameName(this.functions, fn), LONGEST_NAME)),
      element("p", { class: "file" }, fn >= 0 ? shortened(this.functions.place(fn), LONGEST_NAME) : ""),
      element("p", {}, `Here: ${this.#figures(frame)}`),
    ];
    if (fn >= 0 && !tree.inverted && !changes) {
      const own = tree.children(frame).reduce((rest, child) => rest - child.value, frame.value);
      lines.push(element("p", {}, `Self here: ${this.#amount(own)}`));
    }
    if (fn >= 0 && !changes) {
      const [own, all] = /** @type {const} */ (["own", "inclusive"]).map((basis) => {
        const about = metric.functions.marks[fn] & MARKS.estimated[basis] ? "≈ " : "";
        return about + formatValue(metric.functions[basis][fn], metric.unit);
      });
      lines.push(element("p", { class: "file" }, `Everywhere: ${all}, self ${own}`));
    }
    tooltip.replaceChildren(...lines);
    const below = clientY + 18 + tooltip.offsetHeight < innerHeight;
    tooltip.style.left = `${Math.max(8, Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8))}px`;
    tooltip.style.top = `${below ? clientY + 18 : Math.max(0, clientY - tooltip.offsetHeight - 10)}px`;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (!this.#scene || event.altKey || event.ctrlKey || event.metaKey) return;
    const { tree, zoomed, selected } = this.#scene;
    // Above the zoomed frame only its own ancestors are drawn.
    const siblings = selected.parent && selected.depth > zoomed.depth ? tree.children(selected.parent) : [];
    const below =
      selected.depth < zoomed.depth ? zoomed.path()[selected.depth + 1] : tree.children(selected)[0];
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowUp: () => this.#select(selected.parent ?? selected),
      ArrowDown: () => this.#select(below ?? selected),
      ArrowLeft: () => this.#select(siblings[siblings.indexOf(selected) - 1] ?? selected),
      ArrowRight: () => this.#select(siblings[siblings.indexOf(selected) + 1] ?? selected),
      Enter: () => this.#zoom(selected),
      Backspace: () => this.#zoom(zoomed.parent),
      Escape: () => this.#zoom(tree.root),
      o: () => this.#open(selected),
    };
    if (actions[event.key]) event.preventDefault();
    actions[event.key]?.();
  }
}

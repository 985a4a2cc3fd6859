// The flame graph's panel: its buttons, pointer and keyboard, tooltip and status line.

import { FlameCanvas, frameName } from "./canvas.js";
import { byId, element, showText } from "./dom.js";
import { formatCount, formatShare, formatValue } from "./format.js";
import { navigate } from "./route.js";
import { ALL, FlameTree, StackIndex } from "./tree.js";

/** @import { Scene } from "./canvas.js" */
/** @import { Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Route } from "./route.js" */
/** @import { Frame } from "./tree.js" */

export class Flame {
  /** @type {Map<Metric, StackIndex>} */
  #indexes = new Map();
  /** @type {(Scene & { metric: Metric }) | null} */
  #scene = null;
  #paintRequest = 0;

  /** @param {Functions} functions */
  constructor(functions) {
    this.functions = functions;
    this.view = new FlameCanvas(functions);
    const { canvas, scroller } = this.view;
    byId("estimated").hidden = !functions.report.estimated;
    byId("top-down").onclick = () => navigate({ inverted: "", zoom: "" });
    byId("inverted").onclick = () => navigate({ inverted: "1", zoom: "" });
    byId("reset").onclick = () => navigate({ zoom: "" });
    canvas.onmousemove = (event) => this.#hover(this.view.frameAt(event), event);
    canvas.onmouseleave = (event) => this.#hover(null, event);
    canvas.onclick = (event) => this.#zoom(this.view.frameAt(event));
    canvas.ondblclick = (event) => this.#open(this.view.frameAt(event));
    scroller.onkeydown = (event) => this.#onKey(event);
    scroller.onscroll = () => this.#paint();
    new ResizeObserver(() => this.#paint()).observe(scroller);
  }

  /**
   * @param {Route} route
   * @param {Metric} metric
   * @param {number} root The function at the root, or `ALL`.
   */
  show(route, metric, root) {
    const index = this.#indexes.get(metric) ?? new StackIndex(metric.stacks);
    this.#indexes.set(metric, index);
    const inverted = route.inverted !== "";
    let tree = this.#scene?.tree;
    if (tree?.index !== index || tree.root.fn !== root || tree.inverted !== inverted) {
      tree = new FlameTree(index, root, inverted);
    }
    const zoomed = tree.descend(route.zoom ? route.zoom.split(".").map(Number) : []);
    const { matches } = this.functions.filter(route.filter);
    const whole = index.inclusive[0];
    const moved = zoomed !== this.#scene?.zoomed;
    const searched = matches !== this.#scene?.matches;
    this.#scene = { tree, zoomed, selected: zoomed, pointed: null, matches, whole, metric };

    byId("top-down").textContent = root === ALL ? "Top down" : "Callees";
    byId("inverted").textContent = root === ALL ? "Inverted" : "Callers";
    byId("top-down").setAttribute("aria-pressed", String(!inverted));
    byId("inverted").setAttribute("aria-pressed", String(inverted));
    byId("reset").toggleAttribute("disabled", zoomed === tree.root);
    const omissions = [];
    if (metric.omittedFrames) omissions.push(`${formatCount(metric.omittedFrames, "smaller frame")} joined`);
    if (metric.negative) omissions.push(`${formatValue(metric.negative, metric.unit)} not drawn`);
    showText("omitted", omissions.join(", "));
    const matched = matches ? `${this.#amount(index.matchedCost(matches))} of all` : "";
    showText("matched", matched && `Matched: ${metric.omittedFrames ? "at least " : ""}${matched}`);
    if (moved && zoomed === tree.root) {
      if (root === ALL && !inverted) this.view.skipTrunk(tree);
      else this.view.scroller.scrollTop = 0;
    }
    const found = searched && matches && !inverted ? tree.widestMatch(zoomed, matches) : null;
    if (found) this.view.reveal(found);
    this.#select(zoomed, moved && zoomed !== tree.root);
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
    const about = this.functions.report.estimated && cost !== this.#scene.whole ? "≈ " : "";
    return `${about}${formatValue(cost, this.#scene.metric.unit)}, ${formatShare(cost, this.#scene.whole) || "0%"}`;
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
      element("span", { class: "file" }, fn >= 0 ? this.functions.place(fn) : ""),
      element("span", {}, frame.value > 0 ? this.#amount(frame.value) : "No stacks to draw in this metric"),
    );
    if (reveal) this.view.reveal(frame);
    this.#paint();
  }

  /** @param {Frame | null} frame */
  #zoom(frame) {
    const path = frame?.path().slice(1);
    if (path) navigate({ zoom: path.map(({ fn }) => fn).join(".") });
  }

  /** @param {Frame | null} frame */
  #open(frame) {
    if (frame && frame.fn >= 0) navigate(this.functions.route(frame.fn));
  }

  /**
   * @param {Frame | null} frame
   * @param {MouseEvent} event
   */
  #hover(frame, { clientX, clientY }) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !frame;
    this.view.canvas.style.cursor = frame ? "pointer" : "";
    this.point(frame && frame.fn >= 0 ? frame.fn : null);
    if (!frame || !this.#scene) return;
    const { tree, metric } = this.#scene;
    const { fn } = frame;
    const lines = [
      element("p", { class: "name" }, frameName(this.functions, fn)),
      element("p", { class: "file" }, fn >= 0 ? this.functions.place(fn) : ""),
      element("p", {}, `Here: ${this.#amount(frame.value)}`),
    ];
    if (fn >= 0 && !tree.inverted) {
      const own = tree.children(frame).reduce((rest, child) => rest - child.value, frame.value);
      lines.push(element("p", {}, `Self here: ${this.#amount(own)}`));
    }
    if (fn >= 0) {
      const [own, all] = [metric.functions.own, metric.functions.inclusive].map((c) =>
        formatValue(c[fn], metric.unit),
      );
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

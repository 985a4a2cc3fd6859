// The strip of activity over time, on which a window is chosen, and the flame chart of each thread.

import { FRAME_FONT, FRAME_HEIGHT, PALETTES } from "./canvas.js";
import { byId, isDark, showText } from "./dom.js";
import { fittedName, formatValue } from "./format.js";
import { navigate } from "./route.js";
import { StackIndex } from "./tree.js";
import { formatStretch } from "./window.js";

/** @import { Timeline } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Stretch } from "./window.js" */

/** @typedef {{ name: string, first: number, last: number, top: number, rows: number, reach: number }} Lane */

const STRIP_BARS = 400;
/** A shorter drag is a click. */
const LEAST_DRAG = 3;

export class TimelineView {
  #strip = /** @type {HTMLCanvasElement} */ (byId("strip"));
  #chart = /** @type {HTMLCanvasElement} */ (byId("chart"));
  #scroller = byId("chart-scroller");
  /** @type {Lane[]} */
  #lanes = [];
  /** @type {Stretch} */
  #whole = [Infinity, 0];
  /** @type {Stretch | null} */
  #stretch = null;
  /** @type {Uint8Array | null} */
  #matches = null;
  /** What the strip was painted for. */
  #stripKey = "";
  /** @type {{ fn: number, x: number, y: number, width: number }[]} */
  #boxes = [];

  /** @param {Functions} functions @param {Timeline} timeline */
  constructor(functions, timeline) {
    this.functions = functions;
    this.timeline = timeline;
    const none = new Float64Array(timeline.nodes.fn.length);
    this.index = new StackIndex({ ...timeline.nodes, own: none, rest: none, omittedOwn: none });
    this.depth = new Int32Array(none.length);
    for (let node = 1; node < none.length; node++) this.depth[node] = this.depth[this.index.parent[node]] + 1;
    for (const [name, count] of timeline.lanes) this.#addLane(name, count);

    this.#listenToStrip();
    byId("whole-time").onclick = () => navigate({ time: "", zoom: "" });
    this.#chart.onmousemove = (event) => {
      const fn = this.#functionAt(event);
      this.#chart.title = fn === undefined ? "" : `${functions.names[fn]}\n${functions.place(fn)}`;
    };
    this.#chart.ondblclick = (event) => {
      const fn = this.#functionAt(event);
      if (fn !== undefined) navigate(functions.route(fn));
    };
    this.#scroller.onscroll = () => this.#paintChart();
    new ResizeObserver(() => this.#paintChart()).observe(this.#scroller);
  }

  /** @param {string} name @param {number} count Its number of steps. */
  #addLane(name, count) {
    const { start, length, node } = this.timeline.steps;
    const above = this.#lanes.at(-1);
    const first = above ? above.last + 1 : 0;
    const last = first + count - 1;
    let rows = 0;
    for (let i = first; i <= last; i++) {
      rows = Math.max(rows, this.depth[node[i]]);
      this.#whole[1] = Math.max(this.#whole[1], start[i] + (length[i] || 1));
    }
    this.#whole[0] = Math.min(this.#whole[0], start[first]);
    // A sample has no length. It is drawn up to the next, but no further than twice the usual distance.
    const distances = start
      .slice(first + 1, Math.min(last, first + 1000) + 1)
      .map((time, i) => time - start[first + i]);
    const reach = 2 * (distances.sort()[distances.length >> 1] ?? 0);
    const top = above ? above.top + (above.rows + 1) * FRAME_HEIGHT : 0;
    this.#lanes.push({ name, first, last, top, rows, reach });
    byId("chart-extent").style.height = `${top + (rows + 1) * FRAME_HEIGHT}px`;
  }

  /** @param {number} metric Its place in the report. @param {Stretch | null} stretch @param {Uint8Array | null} matches */
  show(metric, stretch, matches) {
    this.#stretch = stretch;
    this.#matches = matches;
    this.#mark(stretch);
    const key = `${metric} ${isDark()}`;
    if (key !== this.#stripKey) this.#paintStrip(this.timeline.values[metric]);
    this.#stripKey = key;
    this.#paintChart();
  }

  /** A drag moves only the marker. The figures follow when it ends. */
  #listenToStrip() {
    const strip = this.#strip;
    const [from, to] = this.#whole;
    // Edges are round numbers, about a pixel apart or closer.
    const grain = Math.max(1, 10 ** Math.floor(Math.log10((to - from) / 1000)));
    const timeAt = (/** @type {number} */ x) => {
      const time = Math.round((from + (x / strip.clientWidth) * (to - from)) / grain) * grain;
      return x <= 0 ? from : x >= strip.clientWidth ? to : Math.min(to, Math.max(from, time));
    };
    strip.onpointerdown = (down) => {
      if (down.button !== 0) return;
      strip.setPointerCapture(down.pointerId);
      const { left } = strip.getBoundingClientRect();
      /** @type {(event: PointerEvent) => Stretch | null} */
      const dragged = ({ clientX }) => {
        const [early, late] = [down.clientX, clientX].map((x) => timeAt(x - left)).sort((a, b) => a - b);
        return early < late && Math.abs(clientX - down.clientX) >= LEAST_DRAG ? [early, late] : null;
      };
      strip.onpointermove = (event) => this.#mark(dragged(event));
      strip.onpointerup = strip.onpointercancel = (event) => {
        strip.onpointermove = strip.onpointerup = strip.onpointercancel = null;
        const stretch = event.type === "pointerup" ? dragged(event) : this.#stretch;
        this.#mark(stretch);
        navigate({ time: stretch ? formatStretch(stretch) : "", zoom: "" });
      };
    };
  }

  /** @param {Stretch | null} stretch */
  #mark(stretch) {
    const [from, to] = this.#whole;
    const percent = (/** @type {number} */ time) => `${Math.max(0, (100 * time) / (to - from))}%`;
    showText("time-option", stretch ? `--time ${formatStretch(stretch)}` : "");
    showText(
      "time-range",
      (stretch ?? this.#whole).map((time) => formatValue(time, "nanoseconds")).join(" to "),
    );
    byId("whole-time").toggleAttribute("disabled", !stretch);
    byId("marker").hidden = !stretch;
    if (stretch) byId("marker").style.inset = `0 ${percent(to - stretch[1])} 0 ${percent(stretch[0] - from)}`;
  }

  /** @param {Float64Array} values By step. */
  #paintStrip(values) {
    const { start, length } = this.timeline.steps;
    const [from, to] = this.#whole;
    const scale = STRIP_BARS / (to - from);
    const bars = new Float64Array(STRIP_BARS);
    for (let i = 0; i < values.length; i++) {
      const left = (start[i] - from) * scale;
      const right = left + length[i] * scale;
      if (right === left) bars[Math.floor(left)] += Math.abs(values[i]);
      else
        for (let bar = Math.floor(left); bar < right; bar++)
          bars[bar] +=
            (Math.abs(values[i]) * (Math.min(right, bar + 1) - Math.max(left, bar))) / (right - left);
    }
    this.#strip.width = STRIP_BARS;
    const { height } = this.#strip;
    const context = /** @type {CanvasRenderingContext2D} */ (this.#strip.getContext("2d"));
    const highest = Math.max(...bars);
    context.fillStyle = getComputedStyle(this.#strip).color;
    bars.forEach((bar, x) => context.fillRect(x, height, 1, (-height * bar) / highest));
  }

  /** The node that runs at a time, or the root. @param {Lane} lane @param {number} time */
  #nodeAt({ first, last, reach }, time) {
    const { start, length, node } = this.timeline.steps;
    while (first < last) {
      const middle = (first + last + 1) >> 1;
      if (start[middle] <= time) first = middle;
      else last = middle - 1;
    }
    return time >= start[first] && time < start[first] + (length[first] || reach) ? node[first] : 0;
  }

  /** Each column of pixels shows the stack at its middle, so the work does not grow with the samples. */
  #paintChart() {
    if (byId("chart-panel").hidden) return;
    const { scrollTop, clientHeight: height } = this.#scroller;
    const width = this.#chart.clientWidth;
    const context = /** @type {CanvasRenderingContext2D} */ (this.#chart.getContext("2d"));
    this.#chart.style.height = `${height}px`;
    this.#chart.width = Math.round(width * devicePixelRatio);
    this.#chart.height = Math.round(height * devicePixelRatio);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -scrollTop * devicePixelRatio);
    context.font = FRAME_FONT;
    context.textBaseline = "middle";
    this.#boxes = [];
    const [from, to] = this.#stretch ?? this.#whole;
    const { parent, fn } = this.index;
    for (const lane of this.#lanes) {
      const deepest = Math.min(lane.rows, Math.floor((scrollTop + height - lane.top) / FRAME_HEIGHT));
      const highest = Math.max(1, Math.floor((scrollTop - lane.top) / FRAME_HEIGHT));
      if (deepest < 0 || highest > lane.rows) continue;
      context.fillStyle = PALETTES[isDark() ? "dark" : "light"].faint;
      context.fillText(lane.name, 0, lane.top + FRAME_HEIGHT / 2);
      const nodes = Int32Array.from({ length: width }, (_, x) =>
        this.#nodeAt(lane, from + ((x + 0.5) * (to - from)) / width),
      );
      for (let row = deepest; row >= highest; row--) {
        for (let x = 0; x < width; x++) while (this.depth[nodes[x]] > row) nodes[x] = parent[nodes[x]];
        for (let x = 0, next = 0; x < width; x = next) {
          while (nodes[next] === nodes[x]) next++;
          const box = { fn: fn[nodes[x]], x, y: lane.top + row * FRAME_HEIGHT, width: next - x };
          if (this.depth[nodes[x]] === row) this.#paintBox(context, box);
        }
      }
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {{ fn: number, x: number, y: number, width: number }} box */
  #paintBox(context, box) {
    const { fn, x, y, width } = box;
    const palette = PALETTES[isDark() ? "dark" : "light"];
    const isPlain = this.#matches?.[fn] === 0;
    this.#boxes.push(box);
    context.fillStyle = isPlain ? palette.plain : this.#matches ? palette.match : this.functions.color(fn);
    context.fillRect(x, y, width > 3 ? width - 1 : width, FRAME_HEIGHT - 1);
    if (width < 32) return;
    const room = Math.floor((width - 9) / context.measureText("m").width);
    context.fillStyle = isPlain ? palette.faint : palette.text;
    context.fillText(fittedName(this.functions.names[fn], room), x + 5, y + FRAME_HEIGHT / 2, width - 8);
  }

  /** @param {MouseEvent} event */
  #functionAt({ offsetX: x, offsetY }) {
    const y = offsetY + this.#scroller.scrollTop;
    return this.#boxes.find(
      (box) => box.x <= x && x < box.x + box.width && box.y <= y && y < box.y + FRAME_HEIGHT,
    )?.fn;
  }
}

// Paints the visible part of a flame graph, and says which frame lies under a point.

import { byId, isDark } from "./dom.js";
import { fittedName, formatShare } from "./format.js";
import { ALL, OMITTED } from "./tree.js";

/** @import { FrameChanges } from "./changes.js" */
/** @import { Functions } from "./functions.js" */
/** @import { FlameTree, Frame } from "./tree.js" */

export const FRAME_HEIGHT = 21;
export const FRAME_FONT = '12px ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace';
/** Narrower frames are painted as one plain strip. */
const MIN_FRAME_WIDTH = 1;
/** Frames with more of the whole than this say little about where the cost is. */
const TRUNK_SHARE = 0.85;
/** A zoom shows so many rows below its frame, where there is room. */
const ROWS_BELOW_ZOOM = 6;
export const PALETTES = {
  light: { text: "#1f2023", plain: "#e6e5e1", faint: "#5d5f65", match: "#cba6fa", outline: "#1f2023" },
  dark: { text: "#111214", plain: "#303237", faint: "#a6a9b0", match: "#b48cf0", outline: "#ffffff" },
};

/**
 * @typedef {object} Scene
 * @property {FlameTree} tree
 * @property {Frame} zoomed The frame that fills the width.
 * @property {Frame} selected
 * @property {number | null} pointed The function to outline wherever it occurs.
 * @property {Uint8Array | null} matches
 * @property {number} whole The cost that shares refer to.
 * @property {boolean} estimated
 * @property {FrameChanges | null} changes In a comparison.
 */

/**
 * @param {Functions} functions
 * @param {number} fn
 */
export function frameName(functions, fn) {
  if (fn === ALL) return "all";
  return fn === OMITTED ? "[smaller frames]" : functions.names[fn];
}

export class FlameCanvas {
  scroller = byId("flame-scroller");
  canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  #context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  /** The frames that were painted. @type {{ frame: Frame, x: number, width: number }[]} */
  #boxes = [];
  #letterWidth = 1;
  /** Everything that the picture depends on, as of the last paint. @type {unknown[]} */
  #painted = [];

  /** @param {Functions} functions */
  constructor(functions) {
    this.functions = functions;
  }

  /** @param {{ offsetX: number, offsetY: number }} point */
  frameAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / FRAME_HEIGHT);
    const box = this.#boxes.find((b) => b.frame.depth === depth && b.x <= offsetX && offsetX < b.x + b.width);
    return box?.frame ?? null;
  }

  /**
   * Scrolls, also to where nothing has been painted yet.
   * @param {number} top
   */
  scrollTo(top) {
    const extent = byId("flame-extent");
    const bottom = top + this.scroller.clientHeight;
    if (extent.offsetHeight < bottom) extent.style.height = `${bottom}px`;
    this.scroller.scrollTop = top;
  }

  /**
   * Scrolls only if a frame is out of view, or for a zoom the rows below it.
   * @param {Frame} frame
   * @param {boolean} [isZoom]
   */
  reveal({ depth }, isZoom = false) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = depth * FRAME_HEIGHT;
    const room = Math.min((1 + (isZoom ? ROWS_BELOW_ZOOM : 0)) * FRAME_HEIGHT, clientHeight / 2);
    if (top < scrollTop) this.scrollTo(top);
    else if (top + room > scrollTop + clientHeight) this.scrollTo(top - clientHeight / (isZoom ? 4 : 2));
  }

  /**
   * Scrolls to where the graph first branches, if a framework's wrappers would otherwise fill the view.
   * @param {FlameTree} tree
   */
  skipTrunk(tree) {
    let trunk = tree.root;
    for (let next; (next = tree.children(trunk)[0]) && next.value > TRUNK_SHARE * tree.root.value;)
      trunk = next;
    const { clientHeight } = this.scroller;
    const top = trunk.depth * FRAME_HEIGHT > clientHeight * 0.6 ? (trunk.depth - 2) * FRAME_HEIGHT : 0;
    byId("flame-extent").style.height = `${top + clientHeight}px`;
    this.scroller.scrollTop = top;
  }

  /** @param {Scene} scene */
  paint(scene) {
    const { tree, zoomed } = scene;
    const { scrollTop, clientHeight: height } = this.scroller;
    const width = this.canvas.clientWidth;
    const state = [...Object.values(scene), scrollTop, width, height, devicePixelRatio, isDark()];
    if (state.every((value, i) => value === this.#painted[i])) return;
    this.#painted = state;
    const context = this.#context;
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, -scrollTop * devicePixelRatio);
    context.font = FRAME_FONT;
    context.textBaseline = "middle";
    this.#letterWidth = context.measureText("m").width;
    this.#boxes = [];

    const firstDepth = Math.floor(scrollTop / FRAME_HEIGHT);
    const lastDepth = Math.floor((scrollTop + height) / FRAME_HEIGHT);
    for (const frame of zoomed.path().slice(firstDepth, -1)) this.#paintFrame(scene, frame, 0, width);
    const scale = width / zoomed.value;
    let deepest = zoomed.depth;
    const pending = zoomed.value > 0 ? [zoomed] : [];
    for (let frame; (frame = pending.pop());) {
      deepest = Math.max(deepest, frame.depth);
      const visible = frame.depth >= firstDepth && frame.depth <= lastDepth;
      if (visible) this.#paintFrame(scene, frame, (frame.start - zoomed.start) * scale, frame.value * scale);
      // The scroll bar needs the whole depth, but inverting is too costly to do far ahead of the view.
      if (tree.inverted && frame.depth > lastDepth + 4) continue;
      const children = tree.children(frame);
      for (const child of children) {
        if (child.value * scale < MIN_FRAME_WIDTH) {
          const last = children[children.length - 1];
          const span = (last.start + last.value - child.start) * scale;
          context.fillStyle = PALETTES[isDark() ? "dark" : "light"].plain;
          context.fillRect(
            (child.start - zoomed.start) * scale,
            child.depth * FRAME_HEIGHT,
            span,
            FRAME_HEIGHT - 1,
          );
          break;
        }
        pending.push(child);
      }
    }
    // Never so short that the browser would scroll by itself and move frames from under the pointer.
    byId("flame-extent").style.height = `${Math.max((deepest + 2) * FRAME_HEIGHT, scrollTop + height)}px`;
  }

  /**
   * @param {Scene} scene
   * @param {Frame} frame
   * @param {number} x
   * @param {number} width
   */
  #paintFrame({ zoomed, selected, pointed, matches, whole, estimated, changes }, frame, x, width) {
    const context = this.#context;
    const palette = PALETTES[isDark() ? "dark" : "light"];
    const { fn } = frame;
    const y = frame.depth * FRAME_HEIGHT;
    const plain = fn < 0 || (matches !== null && !matches[fn]);
    const inner = width > 3 ? width - 1 : width;
    this.#boxes.push({ frame, x, width });

    context.globalAlpha = frame.depth < zoomed.depth ? 0.6 : 1;
    context.fillStyle = plain
      ? palette.plain
      : matches
        ? palette.match
        : (changes?.color(frame) ?? this.functions.color(fn));
    if (width > 8) {
      context.beginPath();
      context.roundRect(x, y, inner, FRAME_HEIGHT - 1, 2.5);
      context.fill();
    } else context.fillRect(x, y, inner, FRAME_HEIGHT - 1);
    context.globalAlpha = 1;
    if (fn === pointed || (frame === selected && frame.depth > 0)) {
      context.strokeStyle = palette.outline;
      context.strokeRect(x + 0.5, y + 0.5, inner - 1, FRAME_HEIGHT - 2);
    }

    const room = Math.floor((width - 9) / this.#letterWidth);
    if (room < 3) return;
    const name = frameName(this.functions, fn);
    const middle = y + FRAME_HEIGHT / 2;
    context.fillStyle = plain ? palette.faint : palette.text;
    context.fillText(fittedName(name, room), x + 5, middle, width - 8);
    const about = estimated && fn !== ALL ? "≈" : "";
    const share = about + (changes?.growth(frame) ?? formatShare(frame.value, whole));
    if (name.length + share.length + 2 > room) return;
    context.globalAlpha = 0.7;
    context.fillText(share, x + width - 6 - share.length * this.#letterWidth, middle);
    // The file's name, with its package if that is `__init__.py` or the like.
    const parts = fn < 0 ? [""] : this.functions.place(fn).split("/");
    const place = parts.slice(parts[parts.length - 1].startsWith("__") ? -2 : -1).join("/");
    if (name.length + place.length + share.length + 4 <= room) {
      context.fillText(place, x + 5 + context.measureText(`${name}  `).width, middle);
    }
    context.globalAlpha = 1;
  }
}

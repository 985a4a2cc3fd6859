// A sortable table that keeps only its visible rows in the document.

import { element, nameLink } from "./dom.js";
import { formatShare, formatValue } from "./format.js";
import { sortRows } from "./order.js";
import { hrefWith, navigate } from "./route.js";

/** @import { Unit } from "./data.js" */
/** @import { Route } from "./route.js" */

/** As in `table.css`. */
const ROW_HEIGHT = 26;
const HEAD_AND_FOOT_HEIGHT = 60;
const SPARE_ROWS = 8;
/** No digit of the page's font is wider, in bold either. */
const DIGIT_WIDTH = 9;
const CELL_PADDING = 22;

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} help
 * @property {(row: number) => number} value NaN where nothing was recorded.
 * @property {Unit} [unit]
 * @property {number} [whole] If given, values show as shares of it too.
 * @property {(row: number) => boolean} [isEstimate]
 * @property {(row: number) => string} [growth] For a column of changes, each one in percent.
 * @property {boolean} [adds] Whether a sum of the column means something.
 * @property {number} [recordedSum] The sum of all rows, if that is no estimate.
 */

/**
 * What a row stands for.
 * @typedef {object} Item
 * @property {number | null} fn
 * @property {string} name
 * @property {string} place
 * @property {string} title
 * @property {string} [status]
 * @property {string} color
 * @property {Partial<Route>} route Where it leads.
 */

/**
 * @typedef {object} Content
 * @property {string} title The heading of the column of names.
 * @property {number[]} rows
 * @property {(row: number) => Item} item
 * @property {Record<string, (row: number) => string | number>} texts What else rows sort by, such as `name`.
 * @property {Column[]} columns
 * @property {string[]} sort Keys of columns or texts; a leading `-` reverses the order.
 * @property {string} usualSort The key to use if the table has none of those.
 * @property {(sort: string) => void} onSort
 * @property {string} empty What to say if there are no rows.
 * @property {string} [footer] If given, a last row starts with it and has the sums.
 */

/**
 * A value as a cell shows it, with its share or its growth.
 * @param {Column} column
 * @param {number} value
 * @param {number} [row] Absent for a sum.
 * @param {boolean} [isEstimatedSum]
 */
export function valueWithShare({ unit, whole, isEstimate, growth }, value, row, isEstimatedSum = false) {
  if (Number.isNaN(value)) return [];
  const about = (row === undefined ? isEstimatedSum : isEstimate?.(row)) ? "≈ " : "";
  const text = `${about}${growth && value > 0 ? "+" : ""}${formatValue(value, unit)}`;
  if (growth) return [text, element("span", { class: "growth" }, row === undefined ? "" : growth(row))];
  return whole === undefined
    ? [text]
    : [text, element("span", { class: "share" }, formatShare(value, whole))];
}

/**
 * A column's width, which fits its longest value.
 * @param {Column} column
 * @param {number[]} rows
 */
function columnWidth({ value, unit, whole, growth, adds, isEstimate }, rows) {
  let largest = 0;
  for (const row of rows) {
    const size = Math.abs(value(row)) || 0;
    largest = adds ? largest + size : Math.max(largest, size);
  }
  // A time or a size is never longer than `999.99 ms`. A sign or a `≈` may stand before any value.
  const isScaled = unit === "nanoseconds" || unit === "bytes";
  const length = isScaled
    ? 8
    : formatValue(Math.ceil(largest)).length + (rows.some((row) => value(row) % 1) ? 3 : 0);
  const marks = growth || (isEstimate && rows.some(isEstimate)) ? 1.5 : 0.5;
  const beside = growth ? "var(--growth-width)" : whole === undefined ? "0px" : "var(--share-width)";
  return `max(var(--least-width), ${Math.ceil((length + marks) * DIGIT_WIDTH + CELL_PADDING)}px + ${beside})`;
}

export class Table {
  /** @type {Content | null} */
  #content = null;
  /** The position of the row that the keyboard is on. */
  #active = 0;
  #drawnRange = "";
  #head = element("div", { class: "row head", role: "row", "aria-rowindex": "1" });
  #body = element("div", { class: "body", role: "rowgroup" });
  #foot = element("div", { class: "row foot", role: "row" });
  #grid = element("div", { class: "grid", role: "grid", tabindex: "0" }, this.#head, this.#body, this.#foot);

  /**
   * @param {HTMLElement} panel
   * @param {(fn: number | null) => void} onPoint Told which function the pointer or keyboard is on.
   */
  constructor(panel, onPoint) {
    this.id = panel.id;
    this.onPoint = onPoint;
    panel.append(this.#grid);
    this.#grid.addEventListener("scroll", () => this.#draw());
    this.#grid.addEventListener("keydown", (event) => this.#onKey(event));
    this.#grid.addEventListener("blur", () => onPoint(null));
    this.#body.addEventListener("mouseleave", () => onPoint(null));
    new ResizeObserver(() => this.#draw()).observe(this.#grid);
  }

  /** @param {Content} content */
  show(content) {
    const hadFocus = this.#head.contains(document.activeElement);
    const { columns, rows, title } = content;
    const sort = sortRows(content);
    this.#content = content;
    const widths = columns.map((column) => columnWidth(column, rows));
    this.#grid.style.setProperty("--columns", `minmax(0, 1fr) ${widths.join(" ")}`);
    this.#grid.style.setProperty("--width", `calc(var(--name-width) + ${widths.join(" + ")})`);
    this.#grid.setAttribute("aria-label", title);
    this.#grid.setAttribute("aria-rowcount", String(rows.length + (content.footer ? 2 : 1)));

    const headings = [{ key: "name", title, help: "Sort by name" }, ...columns].map(
      ({ key, title, help }) => {
        const button = element("button", { type: "button", title: help }, title);
        button.onclick = () => content.onSort(key === sort.key && !sort.reversed ? `-${key}` : key);
        const heading = element("div", { role: "columnheader" }, button);
        const ascending = (key === "name") !== sort.reversed;
        if (key === sort.key) heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
        return heading;
      },
    );
    this.#head.replaceChildren(...headings);
    if (hadFocus) this.#head.querySelector(/** @type {"button"} */ ("[aria-sort] button"))?.focus();

    const sums = columns.map((column) => {
      if (!column.adds) return element("div", { role: "gridcell" });
      const sum = rows.reduce((total, row) => total + (column.value(row) || 0), 0);
      // Estimates of how a recorded total is divided add up to that total.
      const isEstimate = sum !== column.recordedSum && rows.some((row) => column.isEstimate?.(row));
      return element("div", { role: "gridcell" }, ...valueWithShare(column, sum, undefined, isEstimate));
    });
    this.#foot.replaceChildren(element("div", { role: "gridcell" }, content.footer ?? ""), ...sums);
    this.#foot.hidden = !content.footer;

    this.#body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.#body.style.paddingTop = "0";
    this.#active = 0;
    this.#grid.scrollTop = 0;
    this.#drawnRange = "";
    this.#draw();
  }

  /** Rebuilds the visible rows, whose links and colours depend on the route and the theme. */
  refresh() {
    this.#drawnRange = "";
    this.#draw();
  }

  /** Puts the keyboard on the table. */
  focus() {
    this.#grid.focus();
  }

  /** Where the table is scrolled to, and where its keyboard is. */
  save() {
    return {
      top: this.#grid.scrollTop,
      active: this.#active,
      hasFocus: this.#grid.contains(document.activeElement),
    };
  }

  /** @param {ReturnType<Table["save"]>} saved */
  restore({ top, active, hasFocus }) {
    this.#active = active;
    this.#grid.scrollTop = top;
    this.refresh();
    if (hasFocus) this.focus();
  }

  #draw() {
    const content = this.#content;
    if (!content) return;
    const { scrollTop, clientHeight } = this.#grid;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const end = Math.min(
      content.rows.length,
      Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS,
    );
    if (this.#drawnRange === `${first}-${end}`) return;
    this.#drawnRange = `${first}-${end}`;
    const rows = content.rows.slice(first, end).map((row, i) => this.#row(content, row, first + i));
    this.#body.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.#body.replaceChildren(...rows);
    if (content.rows.length === 0) this.#body.append(element("p", { class: "empty" }, content.empty));
    this.#grid.setAttribute("aria-activedescendant", `${this.id}-${this.#active}`);
  }

  /**
   * @param {Content} content
   * @param {number} row
   * @param {number} position
   */
  #row(content, row, position) {
    const item = content.item(row);
    const swatch = element("span", { class: "swatch" });
    swatch.style.background = item.color;
    const link = nameLink(item.name, { href: hrefWith(item.route), tabindex: "-1" });
    const status = item.status
      ? [element("span", { class: "badge", title: item.status }, item.status.split(" ")[0])]
      : [];
    const place = element("span", { class: "file" }, element("bdi", {}, item.place));
    const cells = content.columns.map((column) => {
      const value = column.value(row);
      const cell = element("div", { role: "gridcell" }, ...valueWithShare(column, value, row));
      if (column.whole) {
        cell.className = column.growth ? `bar ${value > 0 ? "grown" : "shrunk"}` : `bar ${column.key}`;
        cell.style.setProperty("--share", String(Math.min(1, Math.abs(value / column.whole)) || 0));
      }
      return cell;
    });
    const made = element(
      "div",
      { id: `${this.id}-${position}`, class: "row", role: "row", "aria-rowindex": String(position + 2) },
      element("div", { role: "gridcell", title: item.title }, swatch, link, ...status, place),
      ...cells,
    );
    made.classList.toggle("odd", position % 2 === 1);
    made.classList.toggle("active", position === this.#active);
    made.onmouseenter = () => this.onPoint(item.fn);
    made.onclick = (event) => {
      this.#active = position;
      if (!event.composedPath().includes(link) && getSelection()?.isCollapsed) navigate(item.route);
    };
    return made;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const content = this.#content;
    if (event.target !== this.#grid || !content?.rows.length) return;
    if (event.key === "Enter") return navigate(content.item(content.rows[this.#active]).route);
    const room = this.#grid.clientHeight - HEAD_AND_FOOT_HEIGHT;
    const page = Math.floor(room / ROW_HEIGHT);
    /** @type {Record<string, number | undefined>} */
    const steps = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.#active = Math.max(0, Math.min(content.rows.length - 1, this.#active + step));
    const top = this.#active * ROW_HEIGHT;
    this.#grid.scrollTop = Math.min(top, Math.max(this.#grid.scrollTop, top + ROW_HEIGHT - room));
    this.refresh();
    this.onPoint(content.item(content.rows[this.#active]).fn);
  }
}

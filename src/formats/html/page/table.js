// A sortable table of functions that keeps only its visible rows in the document.

import { element } from "./dom.js";
import { formatShare, formatValue } from "./format.js";
import { navigate } from "./route.js";

/** @import { Unit } from "./data.js" */
/** @import { Functions } from "./functions.js" */

/** As in `table.css`. */
const ROW_HEIGHT = 26;
const HEAD_AND_FOOT_HEIGHT = 60;
const SPARE_ROWS = 8;

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} help
 * @property {(row: number) => number} value NaN where nothing was recorded.
 * @property {Unit} [unit]
 * @property {number} [whole] If given, values show as shares of it too.
 * @property {boolean} [adds] Whether a sum of the column means something.
 */

/**
 * @typedef {object} Content
 * @property {string} title The heading of the column of names.
 * @property {number[]} rows
 * @property {(row: number) => number} fn
 * @property {Column[]} columns
 * @property {string} sort A column's key or `name`; a leading `-` reverses the order.
 * @property {(sort: string) => void} onSort
 * @property {string} empty What to say if there are no rows.
 * @property {string} [footer] If given, a last row starts with it and has the sums.
 */

/**
 * @param {Column} column
 * @param {number} value
 */
export function valueWithShare({ unit, whole }, value) {
  const share = whole === undefined ? [] : [element("span", { class: "share" }, formatShare(value, whole))];
  return [formatValue(value, unit), ...share];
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
   * @param {Functions} functions
   * @param {(fn: number | null) => void} onPoint Told which function the pointer or keyboard is on.
   */
  constructor(panel, functions, onPoint) {
    this.id = panel.id;
    this.functions = functions;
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
    const sort = this.#sort(content);
    this.#content = content;
    const widths = columns.map(({ whole }) =>
      whole === undefined ? "var(--count-width, 108px)" : "var(--cost-width, 148px)",
    );
    this.#grid.style.setProperty("--columns", `minmax(0, 1fr) ${widths.join(" ")}`);
    this.#grid.style.setProperty("--width", `calc(var(--name-width, 220px) + ${widths.join(" + ")})`);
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
      const sum = () => rows.reduce((total, row) => total + (column.value(row) || 0), 0);
      return element("div", { role: "gridcell" }, ...(column.adds ? valueWithShare(column, sum()) : []));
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

  /**
   * Sorts the rows: numbers from the largest, names from A, and unrecorded numbers last either way.
   * @param {Content} content
   */
  #sort({ rows, columns, sort, fn }) {
    const reversed = sort.startsWith("-");
    const sign = reversed ? -1 : 1;
    const key = sort.slice(reversed ? 1 : 0);
    if (key === "name") {
      const names = this.functions.names.map((name) => name.toLowerCase());
      rows.sort((a, b) => sign * (Number(names[fn(a)] > names[fn(b)]) - Number(names[fn(a)] < names[fn(b)])));
      return { key, reversed };
    }
    const column = columns.find((column) => column.key === key) ?? columns[0];
    const keyed = rows.map((row) => ({ row, value: sign * column.value(row) }));
    for (const item of keyed) if (Number.isNaN(item.value)) item.value = -Number.MAX_VALUE;
    keyed.sort((a, b) => b.value - a.value).forEach(({ row }, position) => (rows[position] = row));
    return { key: column.key, reversed };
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
    const fn = content.fn(row);
    const swatch = element("span", { class: "swatch" });
    swatch.style.background = this.functions.color(fn);
    const link = this.functions.link(fn);
    link.tabIndex = -1;
    const place = element("span", { class: "file" }, element("bdi", {}, this.functions.place(fn)));
    const title = `${this.functions.names[fn]}\n${this.functions.place(fn, true)}`;
    const cells = content.columns.map((column) => {
      const value = column.value(row);
      const cell = element("div", { role: "gridcell" }, ...valueWithShare(column, value));
      if (column.whole) {
        cell.className = `bar ${column.key}`;
        cell.style.setProperty("--share", String(Math.min(1, Math.abs(value / column.whole))));
      }
      return cell;
    });
    const made = element(
      "div",
      { id: `${this.id}-${position}`, class: "row", role: "row", "aria-rowindex": String(position + 2) },
      element("div", { role: "gridcell", title }, swatch, link, place),
      ...cells,
    );
    made.classList.toggle("odd", position % 2 === 1);
    made.classList.toggle("active", position === this.#active);
    made.onmouseenter = () => this.onPoint(fn);
    made.onclick = (event) => {
      this.#active = position;
      if (event.target !== link && getSelection()?.isCollapsed) navigate(this.functions.route(fn));
    };
    return made;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const content = this.#content;
    if (event.target !== this.#grid || !content?.rows.length) return;
    if (event.key === "Enter") return navigate(this.functions.route(content.fn(content.rows[this.#active])));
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
    this.onPoint(content.fn(content.rows[this.#active]));
  }
}

// Starts the page, and shows what the route asks for whenever it changes.

import { functionColumns } from "./columns.js";
import { loadReport } from "./data.js";
import { byId, showText } from "./dom.js";
import { Flame } from "./flame.js";
import { formatCount, formatValue } from "./format.js";
import { FunctionPage } from "./function-page.js";
import { Functions } from "./functions.js";
import { showInputs } from "./inputs.js";
import { currentRoute, hrefWith, navigate } from "./route.js";
import { Table } from "./table.js";
import { ALL } from "./tree.js";

/** @import { Metric, Report } from "./data.js" */
/** @import { Route } from "./route.js" */

/** The sections of `page.html` that each view shows. */
const VIEWS = new Map([
  ["overview", ["flame", "functions"]],
  ["flame", ["flame"]],
  ["table", ["functions"]],
  ["function", ["function", "flame"]],
  ["inputs", ["inputs"]],
]);

class Page {
  filter = /** @type {HTMLInputElement} */ (byId("filter"));
  metricSwitch = /** @type {HTMLSelectElement} */ (byId("metric"));
  /** What the table's rows were made for. While that holds, it keeps its place. */
  #tableKey = "";
  /** @type {number | undefined} */
  #shownFunction;
  /** Whether the history's current entry was made by typing, so that further typing replaces it. */
  #typing = false;

  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.functions = new Functions(report);
    this.flame = new Flame(this.functions);
    this.table = new Table(byId("functions"), this.functions, (fn) => this.flame.point(fn));
    this.functionPage = new FunctionPage(this.functions, (fn) => this.flame.point(fn));
    showInputs(report);
    showText("title", report.texts.title);
    this.metricSwitch.append(...report.metrics.map(({ name }) => new Option(name, name)));
    this.metricSwitch.onchange = () => navigate({ metric: this.metricSwitch.value });
    this.#listenToFilter();
    this.#followTheme();
    addEventListener("hashchange", () => this.show());
  }

  show() {
    const route = currentRoute();
    const { metrics, defaultMetric, texts } = this.report;
    const metric = metrics.find(({ name }) => name === route.metric) ?? metrics[defaultMetric];
    const fn = route.view === "function" ? this.functions.find(route.fn) : undefined;
    const known = route.view === "function" ? fn !== undefined : VIEWS.has(route.view);
    const view = known ? route.view : "overview";
    const sections = VIEWS.get(view) ?? [];
    for (const section of byId("loading").parentElement?.children ?? []) {
      section.toggleAttribute("hidden", !sections.includes(section.id));
    }
    byId("tooltip").hidden = true;
    this.#typing = false;
    this.#showHeader(route, view, metric);
    document.title = `${fn === undefined ? "" : `${route.fn} · `}${texts.title} · profconv`;

    if (fn !== undefined) this.functionPage.show(fn, metric);
    if (sections.includes("functions")) this.#showTable(route, metric);
    if (sections.includes("flame")) this.flame.show(route, metric, fn ?? ALL);
    // The link that had the focus is gone, so the keyboard needs a new place.
    if (fn !== this.#shownFunction && document.activeElement !== this.filter) {
      if (fn !== undefined) byId("function-name").focus();
      else if (sections.includes("functions")) this.table.focus();
    }
    this.#shownFunction = fn;
  }

  /**
   * @param {Route} route
   * @param {string} view
   * @param {Metric} metric
   */
  #showHeader(route, view, metric) {
    const total = formatValue(metric.total, metric.unit) + (metric.unit === "count" ? ` ${metric.name}` : "");
    showText("summary", `${total} · ${formatCount(this.functions.names.length, "function")}`);
    const leaving = view === "function" ? { fn: "", zoom: "", inverted: "" } : {};
    for (const tab of document.querySelectorAll(/** @type {"a"} */ ("nav a"))) {
      tab.href = hrefWith({ ...leaving, view: tab.dataset.view });
      tab.setAttribute("aria-current", tab.dataset.view === view ? "page" : "false");
    }
    this.metricSwitch.value = metric.name;
    if (this.filter.value !== route.filter) this.filter.value = route.filter;
    byId("filter-hint").textContent = this.functions.filter(route.filter).hint;
  }

  /**
   * @param {Route} route
   * @param {Metric} metric
   */
  #showTable({ filter, sort }, metric) {
    const key = JSON.stringify([metric.name, filter, sort]);
    if (key === this.#tableKey) return this.table.refresh();
    this.#tableKey = key;
    const { names } = this.functions;
    const { matches } = this.functions.filter(filter);
    const rows = [...names.keys()].filter((fn) => !matches || matches[fn]);
    this.table.show({
      title: "Function",
      rows,
      fn: (row) => row,
      columns: functionColumns(this.report, metric),
      sort,
      onSort: (sort) => navigate({ sort }),
      empty: matches ? "No function matches the filter" : "The profile is empty",
      footer: `${matches ? `${formatValue(rows.length)} of ` : ""}${formatCount(names.length, "function")}`,
    });
  }

  #listenToFilter() {
    this.filter.oninput = () => {
      const away = currentRoute().view === "inputs" ? { view: "overview" } : {};
      navigate({ ...away, filter: this.filter.value }, this.#typing);
      this.#typing = true;
    };
    this.filter.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      (byId("functions").hidden ? byId("flame-scroller") : this.table).focus();
    };
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.filter) return;
      event.preventDefault();
      this.filter.focus();
      this.filter.select();
    });
  }

  #followTheme() {
    const { classList } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const setDark = (/** @type {boolean} */ dark) => {
      classList.toggle("dark", dark);
      this.show();
    };
    classList.toggle("dark", system.matches);
    system.onchange = () => setDark(system.matches);
    byId("theme").onclick = () => setDark(!classList.contains("dark"));
  }
}

try {
  new Page(await loadReport(byId("data").textContent)).show();
} catch (error) {
  showText("loading", `This report cannot be shown: ${error}`);
  throw error;
}

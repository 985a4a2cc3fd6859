// Starts the page, and shows what the route asks for whenever it changes.

import { functionColumns, functionTexts } from "./columns.js";
import { loadReport, loadSelection } from "./data.js";
import { byId, showText } from "./dom.js";
import { Filter } from "./filter.js";
import { Flame } from "./flame.js";
import { formatCount, formatValue } from "./format.js";
import { FunctionPage } from "./function-page.js";
import { Functions } from "./functions.js";
import { followTheme, Header } from "./header.js";
import { showInputs, showProblems } from "./inputs.js";
import { rollUp } from "./roll-up.js";
import { currentRoute, entryId, navigate } from "./route.js";
import { Selectors } from "./selectors.js";
import { Table } from "./table.js";
import { TimelineView } from "./timeline.js";
import { ALL } from "./tree.js";
import { metricsWithin, parseStretch } from "./window.js";

/** @import { Metric, Report, Selection, Shown } from "./data.js" */
/** @import { Route } from "./route.js" */

/** The sections of `page.html` that each view shows. */
const VIEWS = new Map([
  ["overview", ["flame", "functions"]],
  ["flame", ["flame"]],
  ["chart", ["chart-panel"]],
  ["table", ["functions"]],
  ["packages", ["functions"]],
  ["files", ["functions"]],
  ["function", ["function", "flame"]],
  ["inputs", ["inputs"]],
]);

class Page {
  filterBox = /** @type {HTMLInputElement} */ (byId("filter"));
  /** What the table's rows were made for. While that holds, it keeps its place. @type {unknown[]} */
  #tableKey = [];
  /** @type {number | undefined} */
  #shownFunction;
  /** Whether the history's current entry was made by typing, so that further typing replaces it. */
  #typing = false;
  /** The history's entry that is shown, and for each that was left, what puts the user back in place. */
  #entry = 0;
  /** @type {Map<number, () => void>} */
  #waysBack = new Map();
  /** The selection that was loaded last. @type {{ selection: Selection, shown: Shown } | undefined} */
  #loaded;
  /** The window that was worked out last. @type {{ time: string, shown: Shown } | undefined} */
  #window;

  /** @param {Report} report */
  constructor(report) {
    const point = (/** @type {number | null} */ fn) => this.flame.point(fn);
    this.report = report;
    this.functions = new Functions(report);
    this.filter = new Filter(this.functions, () => this.show());
    this.header = new Header(this.functions);
    this.selectors = new Selectors(report);
    /** @type {Shown} */
    this.whole = { metrics: report.metrics, entries: null, lines: null };
    this.flame = new Flame(this.functions);
    this.table = new Table(byId("functions"), point);
    this.functionPage = new FunctionPage(this.functions, point);
    this.timeline = report.timeline?.lanes.length ? new TimelineView(this.functions, report.timeline) : null;
    showProblems(report);
    this.#listenToFilter();
    followTheme(() => this.show());
    addEventListener("hashchange", () => {
      this.#typing = false;
      this.show();
    });
    // In a frame, the browser would take a bare fragment to be one of the page around it.
    addEventListener("click", (event) => {
      const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
      if (!href || location.protocol !== "about:") return;
      event.preventDefault();
      location.hash = href;
    });
  }

  async show() {
    const route = currentRoute();
    this.selectors.show(route.where);
    const selection = this.selectors.find(route.where);
    if (selection && this.#loaded?.selection !== selection) {
      this.#loaded = { selection, shown: await loadSelection(this.report, selection) };
      // The route may have changed meanwhile.
      return void this.show();
    }
    const shown = (selection && this.#loaded?.shown) ?? this.#within(route.time);
    const { metrics } = shown;
    const metric = metrics.find(({ name }) => name === route.metric) ?? metrics[this.report.defaultMetric];
    const notices =
      route.where && !selection ? [`This report has no ${route.where}, so it shows everything`] : [];
    if (this.report.timeline && !this.timeline) notices.push("Too large for a timeline; --time keeps a part");
    if (route.time && (selection || shown === this.whole))
      notices.push(`The window ${route.time} does not apply`);

    const entry = entryId();
    const wayBack = entry === this.#entry ? undefined : this.#waysBack.get(entry);
    if (entry !== this.#entry) this.#waysBack.set(this.#entry, this.#wayBack());
    this.#entry = entry;
    this.#showView(route, shown, metric, notices);
    wayBack?.();
  }

  /** @param {string} time A window, if any. */
  #within(time) {
    const stretch = parseStretch(time);
    if (!stretch || !this.timeline) return this.whole;
    if (this.#window?.time !== time) {
      const metrics = metricsWithin(this.functions, this.timeline.timeline, stretch);
      this.#window = { time, shown: { ...this.whole, metrics } };
    }
    return this.#window.shown;
  }

  /**
   * @param {Route} route
   * @param {Shown} shown
   * @param {Metric} metric
   * @param {string[]} notices
   */
  #showView(route, shown, metric, notices) {
    const fn = route.view === "function" ? this.functions.find(route.fn) : undefined;
    if (route.view === "function" && (fn === undefined || this.functions.keys[fn] !== route.fn)) {
      const instead =
        fn === undefined ? "" : `; this is the one at ${this.functions.place(fn) || "another place"}`;
      notices.push(`This report has no function ${route.fn}${instead}`);
    }
    const known = route.view === "function" ? fn !== undefined : VIEWS.has(route.view);
    // A selection has no timeline.
    const timeline = shown.entries ? null : this.timeline;
    const view = known && (timeline || route.view !== "chart") ? route.view : "overview";
    const sections = [...(VIEWS.get(view) ?? []), ...(timeline && view !== "inputs" ? ["activity"] : [])];
    byId("chart-tab").hidden = !timeline;
    for (const section of byId("loading").parentElement?.children ?? []) {
      section.toggleAttribute("hidden", !sections.includes(section.id));
    }
    byId("tooltip").hidden = true;
    const listed = this.#listedFunctions(metric);
    this.header.show(route, view, metric, listed.length, notices);
    document.title = `${fn === undefined ? "" : `${route.fn} · `}${this.report.texts.title} · profconv`;
    if (this.filterBox.value !== route.filter) this.filterBox.value = route.filter;
    const { matches, hint } = this.filter.find(route.filter);
    byId("filter-hint").textContent = hint;

    if (fn !== undefined) this.functionPage.show(route, fn, shown, metric, matches);
    // The costs of lines are those of the whole recording.
    if (shown === this.#window?.shown) byId("listing").hidden = true;
    timeline?.show(shown.metrics.indexOf(metric), parseStretch(route.time), matches);
    if (sections.includes("inputs")) showInputs(this.report, shown);
    if (sections.includes("functions")) this.#showTable(route, metric, listed, matches);
    if (sections.includes("flame")) this.flame.show(route, metric, fn ?? ALL, matches);
    // The link that had the focus is gone, so the keyboard needs a new place.
    if (fn !== this.#shownFunction && document.activeElement !== this.filterBox) {
      if (fn !== undefined) byId("function-name").focus();
      else if (sections.includes("functions")) this.table.focus();
    }
    this.#shownFunction = fn;
  }

  /** What restores the scroll positions and the focus as they are now. */
  #wayBack() {
    const tables = [this.table, ...this.functionPage.tables].map((table) => ({ table, saved: table.save() }));
    const scrolled = byId("loading").parentElement;
    const top = scrolled?.scrollTop ?? 0;
    const flameTop = this.flame.view.scroller.scrollTop;
    const focused = document.activeElement;
    return () => {
      if (focused instanceof HTMLElement && focused.isConnected) focused.focus();
      for (const { table, saved } of tables) table.restore(saved);
      this.flame.view.scrollTo(flameTop);
      scrolled?.scrollTo(0, top);
    };
  }

  /**
   * The functions that have figures in a metric. Calls count only if every input records the metric.
   * @param {Metric} metric
   */
  #listedFunctions({ functions: { own, inclusive, calls }, lacking }) {
    const base = this.report.comparison?.functions;
    const hasFigures = (/** @type {number} */ fn) =>
      own[fn] || inclusive[fn] || base?.own[fn] || base?.inclusive[fn] || (calls[fn] && lacking[0] === 0);
    return [...own.keys()].filter(hasFigures);
  }

  /**
   * @param {Route} route
   * @param {Metric} metric
   * @param {number[]} listed
   * @param {Uint8Array | null} matches
   */
  #showTable({ view, sort, where }, metric, listed, matches) {
    const kind = view === "packages" ? "package" : view === "files" ? "file" : null;
    const key = [kind, metric, matches, sort];
    if (key.every((part, i) => part === this.#tableKey[i])) return this.table.refresh();
    this.#tableKey = key;
    const { functions, report } = this;
    const order = {
      sort: sort ? [sort] : report.sort,
      usualSort: report.comparison ? "self-change" : "self",
      onSort: (/** @type {string} */ sort) => navigate({ sort }),
      empty: listed.length > 0 ? "No function matches the filter" : this.#whyEmpty(metric, where),
    };
    if (kind) return this.table.show({ ...order, ...rollUp(kind, functions, metric, matches) });
    const rows = listed.filter((fn) => !matches || matches[fn]);
    this.table.show({
      ...order,
      title: "Function",
      rows,
      item: (fn) => functions.item(fn),
      texts: functionTexts(functions, (fn) => fn),
      columns: functionColumns(metric, report.comparison),
      footer: `${matches ? `${formatValue(rows.length)} of ` : ""}${formatCount(listed.length, "function")}`,
    });
  }

  /**
   * Why no function has a figure.
   * @param {Metric} metric
   * @param {string} where
   */
  #whyEmpty({ name, lacking: [lacking, inputs] }, where) {
    const { metrics, texts } = this.report;
    if (lacking > 0 && lacking === inputs) return `These inputs do not record ${name}; choose another metric`;
    if (this.selectors.find(where)) return `${where} has no ${name}`;
    if (this.timeline && currentRoute().time) return `This window has no ${name}`;
    if (metrics.some(({ total }) => total !== 0)) return `Nothing has any ${name}; choose another metric`;
    const isFiltered = [...texts.warnings, ...texts.notes].some((text) =>
      /filters removed|matches no/.test(text),
    );
    return isFiltered ? "The filters left nothing; see Inputs" : "The profile is empty";
  }

  #listenToFilter() {
    this.filterBox.oninput = () => {
      const away = currentRoute().view === "inputs" ? { view: "overview" } : {};
      // A match may lie outside the zoomed frame.
      navigate({ ...away, zoom: "", filter: this.filterBox.value }, this.#typing);
      this.#typing = true;
    };
    this.filterBox.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      (byId("functions").hidden ? byId("flame-scroller") : this.table).focus();
    };
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.filterBox) return;
      event.preventDefault();
      this.filterBox.focus();
      this.filterBox.select();
    });
  }
}

try {
  await new Page(await loadReport(byId("data").textContent)).show();
} catch (error) {
  showText("loading", `This report cannot be shown: ${error}`);
  throw error;
}

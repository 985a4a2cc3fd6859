// Everything above the views: the tabs, the selectors, the notices and the gate's verdict.

import { byId, element, showText } from "./dom.js";
import { formatCount, formatValue } from "./format.js";
import { hrefWith, navigate } from "./route.js";

/** @import { LabelValue, Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Route } from "./route.js" */

const THEME_KEY = "profconv-theme";
const MOST_FINDINGS = 5;

/**
 * What stands for a value of a label in the URL.
 * @param {LabelValue} selection
 */
export function selectionKey({ label, value }) {
  return `${label}=${value}`;
}

/** The browser's storage, which a sandboxed frame does not have. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/**
 * Follows the system's theme until the user chooses one.
 * @param {() => void} onChange
 */
export function followTheme(onChange) {
  const { classList } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const choose = (/** @type {boolean} */ dark) => {
    classList.toggle("dark", dark);
    if (dark === system.matches) storage()?.removeItem(THEME_KEY);
    else storage()?.setItem(THEME_KEY, dark ? "dark" : "light");
    onChange();
  };
  const chosen = storage()?.getItem(THEME_KEY);
  classList.toggle("dark", chosen ? chosen === "dark" : system.matches);
  system.onchange = () => choose(system.matches);
  byId("theme").onclick = () => choose(!classList.contains("dark"));
}

export class Header {
  metricSwitch = /** @type {HTMLSelectElement} */ (byId("metric"));
  selector = /** @type {HTMLSelectElement} */ (byId("where"));

  /** @param {Functions} functions */
  constructor(functions) {
    const { texts, metrics, selections } = functions.report;
    this.functions = functions;
    showText("title", texts.title);
    this.metricSwitch.append(...metrics.map(({ name }) => new Option(name, name)));
    this.metricSwitch.onchange = () => navigate({ metric: this.metricSwitch.value });

    const labels = [...new Set(selections.map(({ label }) => label))].sort();
    this.selector.hidden = labels.length === 0;
    this.selector.append(new Option(`Every ${labels.join(", ")}`, ""));
    for (const label of labels) {
      const values = selections.filter((selection) => selection.label === label);
      const options = values.map((selection) => new Option(selection.value, selectionKey(selection)));
      this.selector.append(element("optgroup", { label }, ...options));
    }
    this.selector.onchange = () => navigate({ where: this.selector.value, zoom: "" });
  }

  /**
   * @param {Route} route
   * @param {string} view
   * @param {Metric} metric
   * @param {number} count The number of functions that have figures in it.
   * @param {string[]} notices What there is to say of the route.
   */
  show(route, view, metric, count, notices) {
    const { texts, comparison } = this.functions.report;
    const hasUnit = metric.unit === "nanoseconds" || metric.unit === "bytes";
    const total = formatValue(metric.total, metric.unit) + (hasUnit ? "" : ` ${metric.name}`);
    showText("summary", comparison?.summary ?? `${total} · ${formatCount(count, "function")}`);
    const leaving = route.view === "function" ? { fn: "", zoom: "", inverted: "" } : {};
    for (const tab of document.querySelectorAll(/** @type {"a"} */ ("nav a"))) {
      tab.href = hrefWith({ ...leaving, view: tab.dataset.view });
      tab.setAttribute("aria-current", tab.dataset.view === view ? "page" : "false");
    }
    this.metricSwitch.value = metric.name;
    this.selector.value = route.where;
    if (this.selector.selectedIndex < 0) this.selector.value = "";

    const [lacking, inputs] = metric.lacking;
    const which = lacking === inputs ? "these inputs" : `${lacking} of the ${inputs} inputs`;
    const ofMetric = lacking > 0 ? [`${metric.name} is not recorded in ${which}`] : [];
    const notes = [...notices, ...ofMetric, ...(comparison?.notes ?? texts.notes)];
    showText("notice", notes.join(" · "));
    byId("notice").title = notes.join("\n");
    this.#showVerdict(view);
  }

  /** @param {string} view */
  #showVerdict(view) {
    const { comparison } = this.functions.report;
    const box = byId("verdict");
    box.hidden = !comparison?.verdict || view !== "overview";
    if (!comparison?.verdict) return;
    const [word, sentence] = comparison.verdict;
    const findings = comparison.findings.slice(0, MOST_FINDINGS);
    const links = findings.map(([fn, text]) =>
      element("a", { href: hrefWith(this.functions.route(fn)) }, text),
    );
    box.className = word;
    box.replaceChildren(element("strong", {}, sentence), ...links);
  }
}

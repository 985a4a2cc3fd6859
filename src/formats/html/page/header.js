// Everything above the views: the tabs, the metric, the notices and the gate's verdict.

import { byId, element, showText } from "./dom.js";
import { formatCount, formatValue } from "./format.js";
import { hrefWith, navigate } from "./route.js";

/** @import { Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Route } from "./route.js" */

const THEME_KEY = "profconv-theme";
const MOST_FINDINGS = 5;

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

  /** @param {Functions} functions */
  constructor(functions) {
    const { texts, metrics } = functions.report;
    this.functions = functions;
    showText("title", texts.title);
    this.metricSwitch.append(...metrics.map(({ name }) => new Option(name, name)));
    this.metricSwitch.onchange = () => navigate({ metric: this.metricSwitch.value });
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
    const about = metric.isTotalEstimated ? "≈ " : "";
    const total = about + formatValue(metric.total, metric.unit) + (hasUnit ? "" : ` ${metric.name}`);
    showText("summary", comparison?.summary ?? `${total} · ${formatCount(count, "function")}`);
    const leaving = route.view === "function" ? { fn: "", zoom: "", inverted: "" } : {};
    for (const tab of document.querySelectorAll(/** @type {"a"} */ ("nav a"))) {
      tab.href = hrefWith({ ...leaving, view: tab.dataset.view });
      tab.setAttribute("aria-current", tab.dataset.view === view ? "page" : "false");
    }
    this.metricSwitch.value = metric.name;

    const [lacking, inputs] = metric.lacking;
    const which = lacking === inputs ? "these inputs" : `${lacking} of the ${inputs} inputs`;
    const ofMetric = lacking > 0 ? [`${metric.name} is not recorded in ${which}`] : [];
    const notes = [...notices, ...ofMetric, ...(comparison?.notes ?? texts.notes)];
    showText("notice", notes.join(" · "));
    byId("notice").title = notes.join("\n");
    this.#showVerdict(view, this.functions.find(route.fn));
  }

  /**
   * The overview has the verdict, and a function's page the findings that lead to it.
   * @param {string} view
   * @param {number | undefined} fn
   */
  #showVerdict(view, fn) {
    const { comparison } = this.functions.report;
    const box = byId("verdict");
    box.hidden = !comparison?.verdict;
    if (!comparison?.verdict) return;
    const [word, sentence] = comparison.verdict;
    box.className = word;
    if (view === "function") {
      const own = comparison.findings.filter(([blamed]) => blamed === fn).slice(0, MOST_FINDINGS);
      const scope = element("p", { class: "footnote" }, "The figures below are those of the whole function.");
      box.hidden = own.length === 0;
      box.replaceChildren(...own.map(([, text]) => element("p", {}, text)), scope);
      return;
    }
    const links = comparison.findings
      .slice(0, MOST_FINDINGS)
      .map(([blamed, text]) => element("a", { href: hrefWith(this.functions.route(blamed)) }, text));
    box.hidden = view !== "overview";
    box.replaceChildren(element("strong", {}, sentence), ...links);
  }
}

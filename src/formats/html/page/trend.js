// The page of a trend: its changes, a chart for each function, and the comparison behind each change.

import { inflate } from "./data.js";
import { byId, element, showText } from "./dom.js";
import { formatValue, shortened } from "./format.js";

/** @import { Unit } from "./data.js" */

/**
 * @typedef {object} Change
 * @property {number} chart
 * @property {[number, number]} runs The first and the last that changed.
 * @property {[number, number]} costs Before and after.
 * @property {string} growth
 * @property {string} when
 * @property {string} tests
 * @property {string | null} report Packed.
 */

/** @typedef {{ label: string, test: string | null, costs: (number | null)[] }} Chart */

/**
 * As `src/diff/trend/output/html.rs` embeds it.
 * @typedef {object} Trend
 * @property {string} title
 * @property {string} heading
 * @property {string[]} warnings
 * @property {Unit} unit
 * @property {string[]} runs
 * @property {Change[]} changes
 * @property {Chart[]} charts
 * @property {{ heading: string, verdict: string | null, report: string } | null} gate
 */

/** Where the plot is within a chart. */
const PLOT = { left: 66, right: 590, top: 18, bottom: 130 };
/** With more runs than this, the line has no dots. */
const MOST_DOTS = 200;

/** @type {Trend} */
const trend = JSON.parse(byId("data").textContent);

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {string} packed A whole report, which a sandboxed frame keeps apart from this page. */
async function openReport(packed) {
  const page = new TextDecoder().decode(await inflate(packed));
  const dialog = /** @type {HTMLDialogElement} */ (byId("comparison"));
  dialog.querySelector("iframe")?.remove();
  dialog.showModal();
  // Without a base of its own, the report's links would lead to this page's address.
  const srcdoc = page.replace("<head>", '<head><base href="about:srcdoc">');
  dialog.append(element("iframe", { title: "Before against after", sandbox: "allow-scripts", srcdoc }));
}

/** @param {string | null} report */
function reportButton(report) {
  if (!report) return "";
  const button = element("button", { type: "button" }, "Flame graph");
  button.onclick = () => openReport(report);
  return button;
}

/** @param {Change} change */
function direction({ costs: [before, after] }) {
  return after > before ? "up" : "down";
}

/** @param {Change} change */
function changeRow(change) {
  const link = element("a", { href: `#chart-${change.chart}` }, trend.charts[change.chart].label);
  return element(
    "tr",
    {},
    element("td", {}, link, change.tests),
    element("td", { class: direction(change) }, change.growth),
    ...change.costs.map((cost) => element("td", {}, formatValue(cost, trend.unit))),
    element("td", {}, change.when),
    element("td", {}, reportButton(change.report)),
  );
}

/**
 * @param {Chart} chart
 * @param {number} index
 */
function chartFigure({ label, test, costs }, index) {
  const highest = costs.reduce((/** @type {number} */ most, cost) => Math.max(most, cost ?? 0), 0) || 1;
  const step = (PLOT.right - PLOT.left) / costs.length;
  const x = (/** @type {number} */ run) => PLOT.left + (run + 0.5) * step;
  const y = (/** @type {number} */ cost) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * cost) / highest;

  const marks = trend.changes
    .filter((change) => change.chart === index)
    .map((change) => {
      const [first, last] = change.runs;
      const width = Math.max(6, (last - first + 1) * step);
      const mark = shape(
        "g",
        { class: `mark ${direction(change)}` },
        shape("title", {}, `${change.growth}, ${change.when}`),
        shape("rect", { x: x(first) - step / 2, y: PLOT.top, width, height: PLOT.bottom - PLOT.top }),
        shape(
          "text",
          { x: Math.min(x(first), PLOT.right - 24), y: 12, "text-anchor": "middle" },
          change.growth,
        ),
      );
      mark.onclick = () => change.report && openReport(change.report);
      return mark;
    });
  // A run without the test breaks the line.
  const move = (/** @type {number} */ run) => (typeof costs[run - 1] === "number" ? "L" : "M");
  const line = costs.map((cost, run) => (cost === null ? "" : `${move(run)}${x(run)},${y(cost)}`)).join("");
  const dots = costs.flatMap((cost, run) => {
    if (cost === null || costs.length > MOST_DOTS) return [];
    const tip = shape("title", {}, `${trend.runs[run]}: ${formatValue(cost, trend.unit)}`);
    return shape("circle", { cx: x(run), cy: y(cost), r: 2.5 }, tip);
  });
  const picture = shape(
    "svg",
    { viewBox: "0 0 600 150", role: "img", "aria-label": `The cost of ${label} in each run` },
    shape("line", { class: "axis", x1: PLOT.left, x2: PLOT.right, y1: PLOT.bottom, y2: PLOT.bottom }),
    shape(
      "text",
      { x: PLOT.left - 4, y: PLOT.top + 4, "text-anchor": "end" },
      formatValue(highest, trend.unit),
    ),
    shape("text", { x: PLOT.left - 4, y: PLOT.bottom, "text-anchor": "end" }, "0"),
    shape("text", { x: PLOT.left, y: 145 }, shortened(trend.runs[0] ?? "", 40)),
    shape("text", { x: PLOT.right, y: 145, "text-anchor": "end" }, shortened(trend.runs.at(-1) ?? "", 40)),
    shape("path", { class: "costs", d: line }),
    ...marks,
    ...dots,
  );
  const caption = element("figcaption", {}, test === null ? label : `${label} in ${test}`);
  return element("figure", { id: `chart-${index}` }, caption, picture);
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.title = `${trend.title} · profconv`;
showText("title", trend.title);
showText("summary", trend.heading);
showText("notice", trend.warnings.join(" · "));
if (trend.gate) {
  const { heading, verdict, report } = trend.gate;
  byId("gate").append(`${heading}. `, element("strong", {}, verdict ?? ""), " ", reportButton(report));
  byId("gate").hidden = false;
}
byId("change-rows").append(...trend.changes.map(changeRow));
byId("changes").hidden = trend.changes.length === 0;
byId("charts").append(...trend.charts.map(chartFigure));
byId("loading").hidden = true;

// The account of the inputs: what became of each file, and what to know about the numbers.

import { byId, element, showText } from "./dom.js";
import { formatCount, formatValue } from "./format.js";

/** @import { Entry, Metric, Report, Shown } from "./data.js" */

const STATUS_ORDER = ["failed", "partial", "left_out", "read", "sidecar", "skipped"];
/** So many files are listed at a time. */
const ENTRY_BATCH = 500;

/** @param {Entry} entry */
function entryItem({ path, status, format, messages }) {
  return element(
    "li",
    { class: "entry" },
    element("span", { class: `status ${status}` }, status.replace("_", " ")),
    element("span", { class: "name" }, path),
    element("span", { class: "file" }, format ?? ""),
    ...messages.map((message) => element("p", {}, message)),
  );
}

/**
 * @param {string} title
 * @param {string[]} lines
 */
function listSection(title, lines) {
  const list = element("ul");
  for (const line of lines) list.append(element("li", {}, line));
  return lines.length > 0 ? [element("h2", {}, title), list] : [];
}

/**
 * What the page leaves out or estimates.
 * @param {Metric[]} metrics
 * @param {number} omittedSelections
 */
function caveats(metrics, omittedSelections) {
  const { omittedLinks } = metrics[0];
  const lines = [];
  if (omittedSelections)
    lines.push(`The selectors lack the ${formatCount(omittedSelections, "least costly choice")}.`);
  if (metrics.some(({ estimated }) => estimated))
    lines.push("Stacks are estimated where an input recorded only callers and callees.");
  for (const { name, unit, omittedFrames, negative } of metrics) {
    const frames = formatCount(omittedFrames, "frame");
    if (omittedFrames)
      lines.push(`${name}: the ${frames} with the least cost show as [smaller frames]. Totals include them.`);
    if (negative)
      lines.push(`${name}: the flame graph leaves out negative costs of ${formatValue(negative, unit)}.`);
  }
  if (omittedLinks)
    lines.push(`The ${formatCount(omittedLinks, "caller-callee pair")} with the least cost are not listed.`);
  return lines;
}

/**
 * Puts the number of problems on the tab.
 * @param {Report} report
 */
export function showProblems({ texts: { entries, warnings } }) {
  const damaged = entries.filter(({ status }) => status === "failed" || status === "partial").length;
  showText("problems", damaged + warnings.length > 0 ? String(damaged + warnings.length) : "");
}

/**
 * @param {Report} report
 * @param {Shown} shown
 */
export function showInputs({ texts, omittedSelections }, { metrics, entries: selected }) {
  const { warnings, notes, details } = texts;
  const entries = selected ?? texts.entries;
  const summary = selected ? `${formatCount(selected.length, "file")} in this selection` : texts.summary;
  const rank = (/** @type {Entry} */ entry) =>
    STATUS_ORDER.indexOf(entry.status) - (entry.messages.length ? 0.5 : 0);
  const unlisted = [...entries].sort((a, b) => rank(a) - rank(b));
  const list = element("ul");
  const more = element("button", { type: "button" });
  const listMore = () => {
    list.append(...unlisted.splice(0, ENTRY_BATCH).map(entryItem));
    more.textContent = `Show more (${formatValue(unlisted.length)} left)`;
    more.hidden = unlisted.length === 0;
  };
  more.onclick = listMore;
  listMore();
  byId("inputs").replaceChildren(
    ...listSection("Warnings", warnings),
    element("h2", {}, summary),
    list,
    more,
    ...listSection("About the numbers", [...notes, ...caveats(metrics, omittedSelections)]),
    ...listSection(
      "Totals",
      metrics.map(
        ({ name, total, unit, isTotalEstimated }) =>
          `${name}: ${isTotalEstimated ? "≈ " : ""}${formatValue(total, unit)}`,
      ),
    ),
    ...listSection("Details", details),
  );
}

// A function's source, with the cost of each line.

import { byId, element } from "./dom.js";
import { formatValue } from "./format.js";

/** @import { Listing, Metric } from "./data.js" */

/**
 * @param {Listing | undefined} listing Absent for a function that the report has no room for.
 * @param {Metric} metric
 * @param {string[]} remarks What else to say of it.
 */
export function showListing(listing, { unit }, remarks) {
  const lines = listing?.lines ?? [];
  const largest = lines.reduce((most, [, , inclusive]) => Math.max(most, Math.abs(inclusive)), 0);
  const rows = lines.map(([number, own, inclusive, isEstimate, text]) => {
    const cost = (/** @type {number} */ value) =>
      value ? `${isEstimate ? "≈ " : ""}${formatValue(value, unit)}` : "";
    const cells = [cost(own), cost(inclusive), number ? String(number) : "?", text];
    const row = element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
    row.style.setProperty("--heat", String(largest && Math.abs(inclusive) / largest));
    row.classList.toggle("hottest", Math.abs(inclusive) === largest);
    return row;
  });
  const head = element(
    "tr",
    {},
    ...["Self", "Inclusive", "Line", "Source"].map((title) => element("th", {}, title)),
  );
  const said = listing
    ? [...listing.remarks, ...remarks]
    : ["the report holds only the source of more costly functions"];
  const panel = byId("listing");
  panel.replaceChildren(
    ...said.map((remark) => element("p", { class: "footnote" }, `Source: ${remark}.`)),
    ...(rows.length > 0
      ? [element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows))]
      : []),
  );
  const hottest = rows.find((row) => row.classList.contains("hottest"));
  panel.scrollTop = hottest ? hottest.offsetTop - panel.clientHeight / 2 : 0;
}

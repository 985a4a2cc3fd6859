// A function's source, with the cost of each line.

import { byId, element } from "./dom.js";
import { formatValue } from "./format.js";

/** @import { Line, Listing, Metric } from "./data.js" */

/**
 * @param {Listing | undefined} listing Absent for a function that the report has no room for.
 * @param {Line[] | null} selected The costs of a selection, which take the place of the listing's own.
 * @param {Metric} metric
 */
export function showListing(listing, selected, { unit }) {
  const costs = new Map(selected?.map((line) => [line[0], line]));
  /** @type {(line: Line) => Line} */
  const inSelection = ([number, , , , text]) => {
    const [, own = 0, inclusive = 0, isEstimate = false] = costs.get(number) ?? [];
    return [number, own, inclusive, isEstimate, text];
  };
  const lines = (listing?.lines ?? []).map((line) => (selected ? inSelection(line) : line));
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
  const said = listing?.remarks ?? ["the report holds only the source of more costly functions"];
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

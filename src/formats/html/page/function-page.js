// The page of one function: its numbers, callers and callees, and its source.

import { functionColumns, functionTexts, linkColumns } from "./columns.js";
import { byId, element, showText } from "./dom.js";
import { formatCount } from "./format.js";
import { showListing } from "./listing.js";
import { navigate } from "./route.js";
import { Table, valueWithShare } from "./table.js";

/** @import { Metric, Shown } from "./data.js" */
/** @import { Functions } from "./functions.js" */
/** @import { Route } from "./route.js" */

/** More callers or callees than this scroll, to leave room for the flame graph. */
const MAX_RELATIVE_ROWS = 8;

/** Each list, the end of a link that is the page's function, and the end that is listed. */
const RELATIVES = /** @type {const} */ ([
  { id: "callers", title: "Callers", near: "callee", far: "caller" },
  { id: "callees", title: "Callees", near: "caller", far: "callee" },
]);

export class FunctionPage {
  /**
   * @param {Functions} functions
   * @param {(fn: number | null) => void} onPoint
   */
  constructor(functions, onPoint) {
    this.functions = functions;
    this.tables = RELATIVES.map(({ id }) => new Table(byId(id), onPoint));
  }

  /**
   * @param {Route} route
   * @param {number} fn
   * @param {Shown} shown
   * @param {Metric} metric
   * @param {Uint8Array | null} matches
   */
  show(route, fn, shown, metric, matches) {
    const { functions } = this;
    const { texts, comparison, listings, metrics } = functions.report;
    showText("function-name", texts.wholeNames[fn] || functions.names[fn]);
    const about = [functions.place(fn, true), texts.systemNames[fn], functions.statuses.get(fn)];
    showText("function-place", about.filter(Boolean).join("\n"));
    const numbers = functionColumns(metric, comparison).map((column) =>
      element(
        "div",
        { title: column.help },
        element("dt", {}, column.title),
        element("dd", {}, ...valueWithShare(column, column.value(fn), fn)),
      ),
    );
    byId("function-numbers").replaceChildren(...numbers);
    this.#showRelatives(route, fn, metric, matches);

    byId("listing").hidden = !listings || metric.functions.inclusive[fn] === 0;
    if (listings) {
      const position = metrics.findIndex(({ name }) => name === metric.name);
      const selected = shown.lines && (shown.lines[position][fn] ?? []);
      showListing(listings[position][fn], selected, metric);
    }
  }

  /**
   * @param {"callers" | "callees"} relatives
   * @param {number} fn
   * @param {Metric} metric
   */
  #whyNone(relatives, fn, { name, functions, omittedLinks }) {
    const hasCost = functions.inclusive[fn] || this.functions.report.comparison;
    if (!hasCost) return `This function has no ${name} here`;
    return omittedLinks > 0
      ? `Any ${relatives} are among the pairs that are not listed`
      : `No recorded ${relatives}`;
  }

  /**
   * @param {Route} route
   * @param {number} fn
   * @param {Metric} metric
   * @param {Uint8Array | null} matches
   */
  #showRelatives(route, fn, metric, matches) {
    const { functions } = this;
    const { comparison } = functions.report;
    const columns = linkColumns(metric, comparison);
    const lists = RELATIVES.map(({ near }) => {
      const links = [];
      for (let link = -1; (link = metric.links[near].indexOf(fn, link + 1)) >= 0;) links.push(link);
      return links;
    });
    const longest = Math.max(2, ...lists.map((links) => Math.min(links.length, MAX_RELATIVE_ROWS)));
    byId("function").style.setProperty("--rows", String(longest));

    RELATIVES.forEach(({ id, title, far }, side) => {
      const all = lists[side];
      const listed = (/** @type {number} */ link) => metric.links[far][link];
      const rows = all.filter((link) => !matches || matches[listed(link)]);
      this.tables[side].show({
        title: `${title} (${rows.length < all.length ? `${rows.length} of ` : ""}${all.length})`,
        rows,
        item: (link) => functions.item(listed(link)),
        texts: functionTexts(functions, listed),
        columns,
        sort: [route[id]],
        usualSort: comparison ? "inclusive-change" : "inclusive",
        onSort: (sort) => navigate({ [id]: sort }, true),
        empty: all.length > 0 ? "None matches the filter" : this.#whyNone(id, fn, metric),
      });
    });
    const omitted = formatCount(metric.omittedLinks, "least costly caller-callee pair");
    showText("links-note", metric.omittedLinks ? `The ${omitted} of this report are not listed.` : "");
  }
}

// The page of one function: its numbers, callers and callees.

import { functionColumns, linkColumns } from "./columns.js";
import { byId, element, showText } from "./dom.js";
import { formatCount } from "./format.js";
import { Table, valueWithShare } from "./table.js";

/** @import { Metric } from "./data.js" */
/** @import { Functions } from "./functions.js" */

/** More callers or callees than this scroll, to leave room for the flame graph. */
const MAX_RELATIVE_ROWS = 8;

export class FunctionPage {
  /**
   * @param {Functions} functions
   * @param {(fn: number | null) => void} onPoint
   */
  constructor(functions, onPoint) {
    const { links, omittedLinks } = functions.report;
    this.functions = functions;
    this.sides = [
      {
        id: "callers",
        title: "Callers",
        near: links.callee,
        far: links.caller,
        empty: "No recorded callers",
      },
      {
        id: "callees",
        title: "Callees",
        near: links.caller,
        far: links.callee,
        empty: "No recorded callees",
      },
    ].map((side) => ({ ...side, table: new Table(byId(side.id), functions, onPoint), sort: "inclusive" }));
    const note = `The ${formatCount(omittedLinks, "least costly caller-callee pair")} of this report are not listed.`;
    showText("links-note", omittedLinks ? note : "");
  }

  /**
   * @param {number} fn
   * @param {Metric} metric
   */
  show(fn, metric) {
    const { report } = this.functions;
    showText("function-name", this.functions.names[fn]);
    showText("function-place", `${this.functions.place(fn, true)}\n${report.texts.systemNames[fn]}`.trim());
    const numbers = functionColumns(report, metric).map((column) =>
      element(
        "div",
        { title: column.help },
        element("dt", {}, column.title),
        element("dd", {}, ...valueWithShare(column, column.value(fn))),
      ),
    );
    byId("function-numbers").replaceChildren(...numbers);

    const columns = linkColumns(report, metric);
    let longest = 2;
    for (const side of this.sides) {
      /** @type {number[]} */
      const rows = [];
      for (let link = -1; (link = side.near.indexOf(fn, link + 1)) >= 0;) rows.push(link);
      longest = Math.max(longest, Math.min(rows.length, MAX_RELATIVE_ROWS));
      const sortBy = (/** @type {string} */ sort) => {
        side.sort = sort;
        const title = `${side.title} (${rows.length})`;
        side.table.show({
          title,
          rows,
          fn: (link) => side.far[link],
          columns,
          sort,
          onSort: sortBy,
          empty: side.empty,
        });
      };
      sortBy(side.sort);
    }
    byId("function").style.setProperty("--rows", String(longest));
  }
}

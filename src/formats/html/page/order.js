// The order of a table's rows.

/** @import { Content } from "./table.js" */

/**
 * Sorts the rows: numbers from the largest, whatever their sign, and texts from A. Unknown numbers come last
 * either way. Returns the first key.
 * @param {Content} content
 */
export function sortRows(content) {
  const known = content.sort.filter((sort) => comparator(content, sort));
  const sorts = known.length > 0 ? known : [content.usualSort];
  // Sorting is stable, so the first key goes last.
  for (const sort of [...sorts].reverse()) comparator(content, sort)?.(content.rows);
  return { key: sorts[0].replace(/^-/, ""), reversed: sorts[0].startsWith("-") };
}

/**
 * What sorts rows by a key, if the table has that key.
 * @param {Content} content
 * @param {string} sort
 * @returns {((rows: number[]) => void) | undefined}
 */
function comparator({ columns, texts }, sort) {
  const sign = sort.startsWith("-") ? -1 : 1;
  const key = sort.replace(/^-/, "");
  const text = Object.hasOwn(texts, key) ? texts[key] : undefined;
  if (text) return (rows) => sortBy(rows, text, sign);
  const column = columns.find((column) => column.key === key);
  if (!column) return undefined;
  const magnitude = (/** @type {number} */ row) => {
    const value = Math.abs(column.value(row));
    return Number.isNaN(value) ? -sign * Infinity : value;
  };
  return (rows) => sortBy(rows, magnitude, -sign);
}

/**
 * @param {number[]} rows
 * @param {(row: number) => string | number} keyOf
 * @param {number} sign 1 for ascending order.
 */
function sortBy(rows, keyOf, sign) {
  const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
  keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
  keyed.forEach(({ row }, position) => (rows[position] = row));
}

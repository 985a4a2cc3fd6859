// Numbers as people read them, in the same units as on the command line.

/** @import { Unit } from "./data.js" */

const SCALES = {
  nanoseconds: { step: 1000, names: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB"] },
};
const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/**
 * @param {number} value NaN stands for a number that was not recorded.
 * @param {Unit} [unit]
 */
export function formatValue(value, unit = "count") {
  if (Number.isNaN(value)) return "";
  if (unit === "count" || unit === "other" || value === 0) return COUNT_FORMAT.format(value);
  const { step, names } = SCALES[unit];
  let level = 0;
  for (; Math.abs(value) >= step - 0.005 && level + 1 < names.length; level++) value /= step;
  return `${level === 0 ? Math.round(value) : value.toFixed(2)} ${names[level]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return whole === 0 ? "" : `${((100 * part) / whole).toFixed(1)}%`;
}

/**
 * A change by this fraction, such as `+12.5%`.
 * @param {number} growth Infinite for a cost that is new, and NaN for none at all.
 */
export function formatGrowth(growth) {
  if (Number.isNaN(growth)) return "";
  if (!Number.isFinite(growth)) return "new";
  const percent = Math.round(1000 * growth) / 10;
  return `${percent < 0 ? "" : "+"}${(percent + 0).toFixed(1)}%`;
}

/**
 * `text`, without its middle if it is longer than `most`.
 * @param {string} text
 * @param {number} most
 */
export function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most * 0.7)}…${text.slice(-most * 0.3)}` : text;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${formatValue(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A name's qualifier and its useful end: `shop::Cart::` and `total(std::string)`, or `src/shop/` and `cart.py`.
 * Where there is no room for both, the qualifier is cut.
 * @param {string} name
 */
export function splitName(name) {
  const isPath =
    /^[^(<]*\/[^/(<]+\.[a-z+]{1,4}$/.test(name) || /^[\w-]+\.(py|[cm]?[jt]s|rs|go|cc?|cpp|h)$/.test(name);
  const separators = isPath ? "/" : "./:";
  let end = /^<built-in (method|function) /.exec(name)?.[0].length ?? 0;
  let depth = 0;
  for (let i = 0; i < name.length - 1; i++) {
    if ("(<[{".includes(name[i])) depth++;
    else if (")>]}".includes(name[i])) depth--;
    else if (depth === 0 && separators.includes(name[i])) end = i + 1;
  }
  return [name.slice(0, end), name.slice(end)];
}

/**
 * A name in at most `room` letters.
 * @param {string} name
 * @param {number} room
 */
export function fittedName(name, room) {
  if (name.length <= room) return name;
  const [, end] = splitName(name);
  return end.length < room ? `…${end}` : end.length === room ? end : `${end.slice(0, room - 1)}…`;
}

// Building the page. Text from a profile only ever enters it as text nodes and attribute values.

import { splitName } from "./format.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} id An element of `page.html`. */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Shows `text` in an element, or hides the element if there is none.
 * @param {string} id
 * @param {string} text
 */
export function showText(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = text === "";
}

/** Whether the dark theme is on. */
export function isDark() {
  return document.documentElement.classList.contains("dark");
}

/**
 * A link that shows a name in two parts, of which the first is cut where there is no room. A screen reader would
 * put a space between them, so it is given the name whole.
 * @param {string} name
 * @param {Record<string, string>} attributes
 */
export function nameLink(name, attributes) {
  const [qualifier, end] = splitName(name);
  const parts = qualifier
    ? [element("span", { class: "qualifier" }, qualifier), element("span", {}, end)]
    : [name];
  return element("a", { class: "name", "aria-label": name, ...attributes }, ...parts);
}

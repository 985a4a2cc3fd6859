// What the page shows, kept in the URL's fragment so that links and the back button work.

const DEFAULT_ROUTE = {
  /** `overview`, `flame`, `table`, `function` or `inputs`. */
  view: "overview",
  metric: "",
  /** The key of the function whose page is shown. */
  fn: "",
  filter: "",
  /** A column's key; a leading `-` reverses its usual order. */
  sort: "self",
  inverted: "",
  /** The functions from the root down to the zoomed frame, joined by dots. */
  zoom: "",
};

/** @typedef {typeof DEFAULT_ROUTE} Route */

const ROUTE_KEYS = /** @type {(keyof Route)[]} */ (Object.keys(DEFAULT_ROUTE));

/** @returns {Route} */
export function currentRoute() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const route = { ...DEFAULT_ROUTE };
  for (const key of ROUTE_KEYS) route[key] = parameters.get(key) ?? route[key];
  return route;
}

/** @param {Partial<Route>} changes */
export function hrefWith(changes) {
  const route = { ...currentRoute(), ...changes };
  const changed = ROUTE_KEYS.filter((key) => route[key] !== DEFAULT_ROUTE[key]);
  return `#${new URLSearchParams(changed.map((key) => [key, route[key]]))}`;
}

/**
 * @param {Partial<Route>} changes
 * @param {boolean} [replace] Whether to replace the history's current entry rather than add one.
 */
export function navigate(changes, replace = false) {
  const href = hrefWith(changes);
  if (href === hrefWith({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", href);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

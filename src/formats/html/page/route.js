// What the page shows, kept in the URL's fragment so that links and the back button work.

const DEFAULT_ROUTE = {
  /** `overview`, `flame`, `chart`, `table`, `packages`, `files`, `function` or `inputs`. */
  view: "overview",
  metric: "",
  /** `LABEL=VALUE & LABEL=VALUE`, to show only the samples that have all of those. */
  where: "",
  /** `FROMms..TOms`, to show only that window of the timeline. */
  time: "",
  /** The key of the function whose page is shown. */
  fn: "",
  filter: "",
  /** A column's key; a leading `-` reverses its usual order. Empty for the report's own order. */
  sort: "",
  /** The same for the lists on a function's page. */
  callers: "",
  callees: "",
  /** `1` or `0`; empty for the report's own direction. */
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
  // In a frame, a bare fragment would refer to the page around it.
  if (replace) history.replaceState(history.state, "", location.href.split("#")[0] + href);
  else history.pushState(null, "", location.href.split("#")[0] + href);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** A number for the history's current entry, which is the same when the user comes back to it. */
export function entryId() {
  if (!history.state?.id) history.replaceState({ id: Math.random() }, "");
  return /** @type {number} */ (history.state.id);
}

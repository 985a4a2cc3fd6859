// One selector for each label that was kept. Together they choose a selection.

import { byId, element } from "./dom.js";
import { navigate } from "./route.js";

/** @import { Choice, Report, Selection } from "./data.js" */

const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * What stands for a choice in the URL.
 * @param {Choice} choice
 */
function choiceKey(choice) {
  return choice.map(([label, value]) => `${label}=${value}`).join(" & ");
}

export class Selectors {
  /** By the key of each choice. @type {Map<string, { choice: Choice, selection: Selection }>} */
  #offered = new Map();
  /** By label, in the order that choices have them. @type {Map<string, string[]>} */
  #values = new Map();
  /** @type {string | undefined} */
  #shownKey;

  /** @param {Report} report */
  constructor({ selections }) {
    for (const selection of selections) {
      for (const choice of selection.choices) {
        this.#offered.set(choiceKey(choice), { choice, selection });
        if (choice.length > 1) continue;
        const [[label, value]] = choice;
        if (!this.#values.has(label)) this.#values.set(label, []);
        this.#values.get(label)?.push(value);
      }
    }
    for (const values of this.#values.values()) values.sort(COLLATOR.compare);
    this.labels = [...this.#values.keys()].sort();
    this.boxes = this.labels.map((label) => element("select", { "aria-label": label }));
    for (const box of this.boxes) box.onchange = () => navigate({ where: box.value, zoom: "" });
    byId("where").replaceChildren(...this.boxes);
    byId("where").hidden = this.boxes.length === 0;
  }

  /** @param {string} key */
  find(key) {
    return this.#offered.get(key)?.selection;
  }

  /**
   * Shows a choice. Each selector offers the values that occur together with those of the others.
   * @param {string} key
   */
  show(key) {
    if (key === this.#shownKey) return;
    this.#shownKey = key;
    const chosen = new Map(this.#offered.get(key)?.choice);
    this.labels.forEach((label, position) => {
      const keyWith = (/** @type {string | undefined} */ value) => {
        const values = this.labels.map((other) => [other, other === label ? value : chosen.get(other)]);
        return choiceKey(/** @type {Choice} */ (values.filter(([, value]) => value !== undefined)));
      };
      const values = (this.#values.get(label) ?? []).filter((value) => this.#offered.has(keyWith(value)));
      const options = values.map((value) => new Option(value, keyWith(value)));
      this.boxes[position].replaceChildren(new Option(`Every ${label}`, keyWith(undefined)));
      for (const option of options) this.boxes[position].append(option);
      this.boxes[position].value = keyWith(chosen.get(label));
    });
  }
}

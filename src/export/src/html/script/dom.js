// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {...Child} children
 */
export function section(id, title, ...children) {
  return make("section", { id, "aria-label": title }, make("h2", {}, title), ...children);
}

/** @param {...Child} children */
export function note(...children) {
  return make("p", { class: "note" }, ...children);
}

/** Says that what is shown is not all there is. @param {...Child} children */
export function summarised(...children) {
  return make("p", { class: "note summarised" }, make("b", {}, "Summarised. "), ...children);
}

/** @param {...Child} children */
export function toolbar(...children) {
  return make("div", { class: "toolbar" }, ...children);
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {string} label
 */
export function button(text, act, label = text) {
  const element = make("button", { type: "button", "aria-label": label, title: label }, text);
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {string} text
 * @param {boolean} isOn
 * @param {(isOn: boolean) => void} change
 */
export function checkbox(text, isOn, change) {
  const box = make("input", { type: "checkbox" });
  box.checked = isOn;
  box.addEventListener("change", () => change(box.checked));
  return make("label", {}, box, text);
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {(index: number) => void} change
 */
export function choice(label, options, change, chosen = 0) {
  const select = make("select", { "aria-label": label }, ...options.map((option) => make("option", {}, option)));
  select.selectedIndex = chosen;
  select.addEventListener("change", () => change(select.selectedIndex));
  return select;
}

/**
 * `change` gets a test of a text, or null when the box is empty.
 * @param {string} label
 * @param {(matches: ((text: string) => boolean) | null) => void} change
 */
export function searchBox(label, change) {
  const box = make("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
  box.addEventListener("input", () => {
    const wanted = box.value.toLowerCase();
    change(wanted ? (text) => text.toLowerCase().includes(wanted) : null);
  });
  return box;
}

/** @param {string} colour The name of a variable of the style sheet. */
export function swatch(colour) {
  const element = make("i", { class: "swatch" });
  element.style.background = `var(--${colour})`;
  return element;
}

/** @param {[string, string][]} entries Colours and texts. */
export function legend(entries) {
  const item = (/** @type {[string, string]} */ [colour, text]) =>
    make("li", { title: text }, swatch(colour), make("span", {}, text));
  return make("ul", { class: "legend" }, ...entries.map(item));
}

/**
 * A text on a bar of this length.
 * @param {number} fraction
 * @param {string} text
 */
export function bar(fraction, text) {
  const element = make("span", { class: "bar" }, text);
  element.style.setProperty("--part", `${100 * Math.min(1, fraction || 0)}%`);
  return element;
}

/** @param {([string, string] | false)[]} entries Titles and figures. */
export function tiles(entries) {
  const tile = (/** @type {[string, string]} */ [title, figure]) =>
    make("div", {}, make("dt", {}, title), make("dd", {}, figure));
  return make("dl", { class: "tiles" }, ...entries.map((entry) => entry && tile(entry)));
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions By key.
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

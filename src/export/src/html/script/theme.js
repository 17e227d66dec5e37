// Light and dark. Canvases take their colours from the style sheet.

import { button } from "./dom.js";

/** @type {Map<string, string>} */
const knownColours = new Map();

/** @param {string} name A variable of the style sheet. */
export function colourOf(name) {
  const colour = knownColours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  knownColours.set(name, colour);
  return colour;
}

/** Red, green and blue. @param {string} name */
export function channelsOf(name) {
  return [1, 3, 5].map((at) => Number.parseInt(colourOf(name).slice(at, at + 2), 16));
}

/** The colour of a text that is legible on this one. @param {string} name */
export function inkOn(name) {
  const [red, green, blue] = channelsOf(name);
  return 0.299 * red + 0.587 * green + 0.114 * blue > 115 ? "#000000" : "#ffffff";
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  knownColours.clear();
  for (const canvas of document.querySelectorAll("canvas")) canvas.dispatchEvent(new Event("stale"));
}

/** Follows the system's choice, and gives the button that overrides it. */
export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setTheme(system.matches));
  setTheme(system.matches);
  return button("◐", () => setTheme(document.documentElement.dataset.theme !== "dark"), "Light or dark");
}

// Unpacks the page's data and shows it.

import { comparisonSections } from "./comparison.js";
import { choice, fill, make, note } from "./dom.js";
import { reportSections } from "./report.js";
import { themeButton } from "./theme.js";

/** @import { Child } from "./dom.js" */
/** @import { Compared, Contents, Run } from "./types.js" */

const blocks = document.querySelectorAll('script[type="text/plain"]');
const main = document.querySelector("main") ?? document.body;
const links = make("span");

/**
 * @param {number} index
 * @returns {Promise<unknown>}
 */
function unpackBlock(index) {
  const text = atob(blocks[index].textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const packed = new Response(bytes).body;
  return new Response(packed?.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @param {Child[]} sections */
function showSections(sections) {
  fill(main, sections);
  const link = (/** @type {Element} */ target) =>
    make("a", { href: `#${target.id}` }, target.getAttribute("aria-label"));
  fill(links, [...main.querySelectorAll("section")].map(link));
  document.title = `${main.querySelector("h1")?.textContent} · kymo`;
  // This comes after the canvases' first painting.
  requestAnimationFrame(() => main.setAttribute("aria-busy", "false"));
}

/**
 * @param {Contents} contents
 * @param {number} index
 */
async function showRun(contents, index) {
  main.setAttribute("aria-busy", "true");
  const run = /** @type {Run} */ (await unpackBlock(1 + index));
  const select = choice("Run", contents.runs, (other) => showRun(contents, other), index);
  const hadFocus = main.querySelector("header")?.contains(document.activeElement);
  const chooser = contents.runs.length > 1 && note(`The details are of one of ${contents.runs.length} runs: `, select);
  showSections(reportSections(run, contents.efficiency, chooser));
  if (hadFocus) select.focus();
}

const contents = /** @type {Contents | Compared} */ (await unpackBlock(0));
main.before(make("nav", {}, make("div", {}, make("b", {}, "kymo"), links, themeButton())));
main.after(make("footer", {}, `Made by kymo ${contents.version}.`));
if ("comparison" in contents) showSections(comparisonSections(contents));
else await showRun(contents, contents.runs.length - 1);

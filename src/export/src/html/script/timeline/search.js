// Finds regions and instants by name, and goes from one to the next.

import { make, searchBox } from "../dom.js";
import { count, figure } from "../numbers.js";
import { describeCursor } from "./controls.js";

/** @import { Surface } from "../surface.js" */
/** @import { Scene } from "./scene.js" */

/** In the order of time. @param {Scene} scene */
function matchesIn({ bands, found, isNested }) {
  const matches = [];
  for (const [band, { row, kind, stretches, isFirst }] of bands.entries()) {
    const own = isNested ? (kind === "level" || kind === "lane" ? [stretches] : []) : [...row.levels, ...row.lanes];
    for (const { starts, ends, words } of isFirst ? [...own, row.instants] : own) {
      for (let at = 0; at < words.length; at++)
        if (found?.[words[at]]) matches.push({ band, start: starts[at], end: ends[at] });
    }
  }
  return matches.sort((one, other) => one.start - other.start);
}

/**
 * @param {Scene} scene
 * @param {Surface} surface
 * @param {() => void} changed
 */
export function timelineSearch(scene, surface, changed) {
  const status = make("span", { class: "note", role: "status" });
  let [matches, current] = [matchesIn(scene), -1];
  const refresh = () => {
    [matches, current] = [matchesIn(scene), -1];
    const isInSteps = scene.rows.some(({ steps }) => steps?.words.some((word) => scene.found?.[word]));
    status.textContent = scene.found
      ? count(matches.length, "match") + (isInSteps ? ", and time in the summary" : "")
      : "";
    changed();
  };
  const box = searchBox("Find in the timeline", (test) => {
    scene.search(test);
    refresh();
  });
  box.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key !== "Enter" || matches.length === 0) return;
    current = (shiftKey ? Math.max(0, current) + matches.length - 1 : current + 1) % matches.length;
    const { band, start, end } = matches[current];
    if (start < end) scene.frame(start, end);
    scene.goTo(band, start, end);
    status.textContent = `match ${figure(current + 1)} of ${figure(matches.length)}`;
    changed();
    describeCursor(scene, surface);
  });
  box.addEventListener("blur", () => surface.showTip(0, 0, []));
  return { box, status, refresh };
}

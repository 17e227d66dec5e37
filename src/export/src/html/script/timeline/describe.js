// Says what is at a place in the timeline.

import { make, swatch } from "../dom.js";
import { duration, figure, percent, size } from "../numbers.js";
import { OUTSIDE } from "../palette.js";
import { arrowOf } from "./paint.js";

/** @import { Child } from "../dom.js" */
/** @import { Band, Stretches } from "./model.js" */
/** @import { Scene } from "./scene.js" */

/** How many pixels away something thin is still found. */
const REACH = 3;
const MOST_LINES = 6;

/**
 * To the nanosecond, on the whole trace's clock.
 * @param {Scene} scene
 * @param {number} time
 */
function moment(scene, time) {
  return duration(scene.run.facts.origin_ns + time, 1);
}

/**
 * @param {Scene} scene
 * @param {number} word
 */
function heading(scene, word, after = "") {
  return make("b", {}, swatch(scene.palette.colours[word]), scene.run.names[word].text, after);
}

/**
 * @param {Stretches} stretches
 * @param {number} from
 * @param {number} to
 */
function longestWithin(stretches, from, to) {
  const [first, last] = stretches.within(from, to);
  const overlap = (/** @type {number} */ at) => Math.min(to, stretches.ends[at]) - Math.max(from, stretches.starts[at]);
  let best = first;
  for (let index = first; index < last; index++) if (overlap(index) > overlap(best)) best = index;
  return first < last ? best : -1;
}

/**
 * The region of a band in a range of time, with those around it before it.
 * @param {Band} band
 * @param {number} from
 * @param {number} to
 */
export function regionsAt({ row, kind, stretches }, from, to) {
  const index = longestWithin(stretches, from, to);
  if (index < 0) return [];
  if (kind === "lane") return [{ spans: stretches, index }];
  const isOwn = kind === "level";
  const time = (Math.max(from, stretches.starts[index]) + Math.min(to, stretches.ends[index])) / 2;
  const around = isOwn ? row.levels.slice(0, row.levels.indexOf(stretches)) : row.levels;
  const found = around.map((spans) => ({ spans, index: longestWithin(spans, time, time) }));
  return [...found.filter((region) => region.index >= 0), ...(isOwn ? [{ spans: stretches, index }] : [])];
}

/**
 * @param {Scene} scene
 * @param {Band} band
 * @param {number} time
 * @returns {Child[]}
 */
function describeStep(scene, { row, stretches }, time) {
  const step = scene.timeline.step_ns;
  const start = Math.floor(time / step) * step;
  const [first, last] = stretches.within(start + step / 2, start + step / 2);
  const shares = stretches.words.slice(first, last).map((word, at) => {
    return heading(scene, word, ` ${percent(stretches.shares[first + at], 0)}`);
  });
  return first < last ? [...shares, `${row.name}, summed over ${duration(step)} from ${moment(scene, start)}`] : [];
}

/**
 * @param {Scene} scene
 * @param {Band} band
 * @param {number} from
 * @param {number} to
 * @returns {Child[]}
 */
export function describeBand(scene, band, from, to) {
  if (band.kind === "steps") return describeStep(scene, band, (from + to) / 2);
  const regions = regionsAt(band, from, to);
  const innermost = regions.pop() ?? { spans: band.stretches, index: longestWithin(band.stretches, from, to) };
  const { spans, index } = innermost;
  if (index < 0) return [];
  const [start, end, word] = [spans.starts[index], spans.ends[index], spans.words[index]];
  const callers = regions.slice(-MOST_LINES).map(({ spans, index }) => scene.run.names[spans.words[index]].text);
  const [first, last] = band.stretches.within(from, to);
  return [
    heading(scene, word),
    `${duration(end - start)} on ${band.row.name}`,
    `from ${moment(scene, start)} to ${moment(scene, end)}`,
    word !== OUTSIDE && spans.cut.includes(index) && "Its end was not recorded.",
    callers.length > 0 && `in ${regions.length > MOST_LINES ? "… › " : ""}${callers.join(" › ")}`,
    last - first > 2 && "There are more here: zoom in.",
  ];
}

/**
 * @param {Scene} scene
 * @param {Band} band
 * @param {number} from
 * @param {number} to
 * @returns {Child[]}
 */
export function describeInstants(scene, { row, isFirst }, from, to) {
  const [first, last] = isFirst ? row.instants.within(from, to) : [0, 0];
  const words = row.instants.words.slice(first, Math.min(last, first + MOST_LINES / 2));
  const line = (/** @type {number} */ word, /** @type {number} */ at) =>
    `▾ ${scene.run.names[word].text} at ${moment(scene, row.instants.starts[first + at])}`;
  return [...words.map(line), last - first > words.length && `and ${figure(last - first - words.length)} more`];
}

/**
 * @param {Scene} scene
 * @param {number} index
 */
export function describeMessage(scene, index) {
  const { flights, senders, receivers, bytes, tags } = scene.timeline.messages;
  const [sender, receiver] = [senders, receivers].map((rows) => scene.rows[rows[index]].name);
  return `${size(bytes[index])} from ${sender} to ${receiver}, tag ${tags[index]}, in ${duration(flights[index])}`;
}

/**
 * @param {Scene} scene
 * @param {number} x
 * @param {number} y
 * @returns {Child[]}
 */
export function describePlace(scene, x, y) {
  const [depth, time] = [scene.bandAt(y), scene.timeAt(x)];
  const band = scene.bands[Math.floor(depth)];
  if (!band || depth < scene.depths.from || time < scene.times.from || time > scene.times.to) return [];
  const isNear = (/** @type {number} */ index) => {
    const [fromX, fromY, toX, toY] = arrowOf(scene, index);
    const [alongX, alongY] = [toX - fromX, toY - fromY];
    const part = ((x - fromX) * alongX + (y - fromY) * alongY) / (alongX ** 2 + alongY ** 2 || 1);
    const nearest = Math.max(0, Math.min(1, part));
    return Math.hypot(fromX + nearest * alongX - x, fromY + nearest * alongY - y) <= REACH;
  };
  const messages = scene.drawnMessages.filter(isNear).slice(0, 2);
  return [
    ...describeBand(scene, band, scene.timeAt(x - 0.5), scene.timeAt(x + 0.5)),
    ...describeInstants(scene, band, scene.timeAt(x - REACH), scene.timeAt(x + REACH)),
    ...messages.map((index) => `→ ${describeMessage(scene, index)}`),
  ];
}

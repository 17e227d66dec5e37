// The timeline's answers to the pointer and the keyboard.

import { onKeys } from "../dom.js";
import { clamp, firstPassing } from "../numbers.js";
import { describeBand, describeInstants, describeMessage, describePlace, regionsAt } from "./describe.js";
import { AXIS_HEIGHT } from "./scene.js";

/** @import { Surface } from "../surface.js" */
/** @import { Scene } from "./scene.js" */

export const ZOOM = 0.5;
const PAN = 0.2;
/** A shorter drag is a click. */
const LEAST_DRAG = 4;
const PIXELS_PER_DOUBLING = 250;
const PIXELS_PER_WHEEL_LINE = 33;

/** @param {Scene} scene */
export function showAll({ times, depths }) {
  for (const extent of [times, depths]) extent.show(0, extent.whole);
}

/**
 * Shows the tip for where the cursor is.
 * @param {Scene} scene
 * @param {Surface} surface
 */
export function describeCursor(scene, surface) {
  if (!scene.cursor) return;
  const { start, end } = scene.cursor;
  const [band, middle] = [scene.bands[scene.cursor.band], (start + end) / 2];
  const { senders, receivers, flights } = scene.timeline.messages;
  const isAt = (/** @type {number} */ row, /** @type {number} */ time) =>
    scene.rows[row] === band.row && start <= time && time <= end;
  const isOwn = (/** @type {number} */ index) =>
    isAt(senders[index], scene.sendTimes[index]) || isAt(receivers[index], scene.sendTimes[index] + flights[index]);
  const messages = scene.drawnMessages.filter(isOwn).map((index) => `→ ${describeMessage(scene, index)}`);
  const lines = describeBand(scene, band, middle, middle);
  const x = clamp(scene.xOf(middle), scene.left, scene.left + scene.width);
  surface.showTip(x, scene.yOf(scene.cursor.band + 1) - 8, [
    ...(lines.length > 0 ? lines : [band.row.name]),
    ...describeInstants(scene, band, start, end),
    ...messages.slice(0, 2),
  ]);
}

/**
 * @param {Scene} scene
 * @param {number} down By how many bands.
 * @param {number} forward By how many stretches.
 */
function moveCursor(scene, down, forward) {
  const { cursor, times } = scene;
  const band = clamp(cursor ? cursor.band + down : scene.visibleBands[0], 0, scene.bands.length - 1);
  const held = cursor && cursor.end >= times.from && cursor.start <= times.to ? cursor : null;
  const time = held ? clamp((held.start + held.end) / 2, times.from, times.to) : (times.from + times.to) / 2;
  const { starts, ends } = scene.bands[band].stretches;
  // The stretches of one step share their times, so the next one is found by time and not by index.
  const isLater = (/** @type {number} */ at) => held !== null && (starts[at] > held.start || ends[at] > held.end);
  const isEarlier = (/** @type {number} */ at) => held !== null && (starts[at] < held.start || ends[at] < held.end);
  let index = firstPassing(ends.length, (at) => ends[at] > time);
  if (held && forward > 0) index = firstPassing(ends.length, isLater);
  if (held && forward < 0) index = firstPassing(ends.length, (at) => !isEarlier(at)) - 1;
  index = clamp(index, 0, ends.length - 1);
  const isThere = forward !== 0 || (starts[index] <= time && time <= ends[index]);
  if (isThere && ends.length > 0) scene.goTo(band, starts[index], ends[index]);
  else scene.goTo(band, time, time);
}

/**
 * @param {Scene} scene
 * @param {Surface} surface
 * @param {() => void} changed
 */
function takeKeys(scene, surface, changed) {
  const fixedTime = () =>
    scene.cursor ? clamp((scene.cursor.start + scene.cursor.end) / 2, scene.times.from, scene.times.to) : undefined;
  const fixedBand = () => (scene.cursor ? scene.cursor.band + 0.5 : undefined);
  /** @type {[string, () => void][]} */
  const actions = [
    ["+ = w", () => scene.times.zoom(ZOOM, fixedTime())],
    ["- s", () => scene.times.zoom(1 / ZOOM, fixedTime())],
    ["ArrowLeft a", () => scene.times.pan(-PAN)],
    ["ArrowRight d", () => scene.times.pan(PAN)],
    ["ArrowUp", () => moveCursor(scene, -1, 0)],
    ["ArrowDown", () => moveCursor(scene, 1, 0)],
    ["PageUp", () => moveCursor(scene, -Math.ceil(scene.depths.length / 4), 0)],
    ["PageDown", () => moveCursor(scene, Math.ceil(scene.depths.length / 4), 0)],
    ["p ,", () => moveCursor(scene, 0, -1)],
    ["n .", () => moveCursor(scene, 0, 1)],
    ["]", () => scene.depths.zoom(ZOOM, fixedBand())],
    ["[", () => scene.depths.zoom(1 / ZOOM, fixedBand())],
    ["Enter", () => scene.cursor && scene.frame(scene.cursor.start, scene.cursor.end)],
    ["0 Home", () => showAll(scene)],
    ["Escape", () => Object.assign(scene, { cursor: null })],
  ];
  for (const [keys, act] of actions) {
    const answer = () => {
      act();
      changed();
      surface.showTip(0, 0, []);
      describeCursor(scene, surface);
    };
    onKeys(surface.canvas, Object.fromEntries(keys.split(" ").map((key) => [key, answer])));
  }
}

/**
 * @param {Scene} scene
 * @param {HTMLCanvasElement} canvas
 * @param {() => void} changed
 */
function takeDrags(scene, canvas, changed) {
  /** @type {{ x: number, y: number } | null} */
  let last = null;
  canvas.addEventListener("pointerdown", ({ offsetX: x, offsetY: y, shiftKey, pointerId, button }) => {
    if (button !== 0) return;
    canvas.setPointerCapture(pointerId);
    last = { x, y };
    scene.selection = shiftKey || y < AXIS_HEIGHT ? [scene.timeAt(x), scene.timeAt(x)] : null;
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!last) return;
    if (scene.selection) scene.selection[1] = scene.timeAt(x);
    else {
      scene.times.pan((last.x - x) / scene.width);
      scene.depths.pan((last.y - y) / scene.height);
    }
    last = { x, y };
    changed();
  });
  canvas.addEventListener("lostpointercapture", () => {
    const [from, to] = (scene.selection ?? [0, 0]).sort((one, other) => one - other);
    if (scene.xOf(to) - scene.xOf(from) >= LEAST_DRAG) scene.times.show(from, to);
    [last, scene.selection] = [null, null];
    changed();
  });
}

/**
 * @param {Scene} scene
 * @param {Surface} surface
 * @param {() => void} changed
 */
export function takeInput(scene, surface, changed) {
  const { canvas } = surface;
  surface.onHover((x, y) => describePlace(scene, x, y));
  takeKeys(scene, surface, changed);
  takeDrags(scene, canvas, changed);
  canvas.addEventListener("dblclick", ({ offsetX: x, offsetY: y }) => {
    const band = scene.bands[Math.floor(scene.bandAt(y))];
    const region =
      band?.kind !== "steps" && band && regionsAt(band, scene.timeAt(x - 0.5), scene.timeAt(x + 0.5)).pop();
    if (region) scene.frame(region.spans.starts[region.index], region.spans.ends[region.index]);
    else scene.times.zoom(ZOOM ** 2, scene.timeAt(x));
    changed();
  });
  const onWheel = (/** @type {WheelEvent} */ event) => {
    const { offsetX: x, offsetY: y, shiftKey } = event;
    const [sideways, down] = [event.deltaX, event.deltaY].map(
      (by) => by * (event.deltaMode ? PIXELS_PER_WHEEL_LINE : 1),
    );
    const [extent, fixed] =
      shiftKey || x < scene.left ? [scene.depths, scene.bandAt(y)] : [scene.times, scene.timeAt(x)];
    const before = [extent.from, extent.to].join();
    if (!shiftKey && Math.abs(sideways) > Math.abs(down)) extent.pan(sideways / scene.width);
    else extent.zoom(2 ** ((down || sideways) / PIXELS_PER_DOUBLING), fixed);
    // When there is nothing left to zoom out of, the wheel scrolls the page.
    if (before !== [extent.from, extent.to].join() || extent.length < extent.whole) event.preventDefault();
    surface.showTip(0, 0, []);
    changed();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

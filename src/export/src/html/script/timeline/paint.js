// Paints the timeline: its axes, and all that lies on top of the bands.

import { clamp, duration, firstPassing, ticks } from "../numbers.js";
import { OUTSIDE } from "../palette.js";
import { paintWithin, writeWithin } from "../surface.js";
import { colourOf, inkOn } from "../theme.js";
import { gapBelow, paintBands } from "./raster.js";
import { AXIS_HEIGHT, RIGHT_MARGIN } from "./scene.js";

/** @import { Scene } from "./scene.js" */

const LINE_HEIGHT = 15;
/** More would hide the bands. */
export const MOST_ARROWS = 600;

/**
 * Round times in a range, and their labels on the whole trace's clock.
 * @param {{ from: number, to: number }} range
 * @param {number} origin
 * @param {number} width
 * @returns {[number, string][]}
 */
export function timeTicks({ from, to }, origin, width) {
  const { step, values } = ticks(origin + from, origin + to, width / 100, 1);
  return values.map((time) => [time - origin, duration(time, step, origin + to)]);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
function paintAxes(context, scene) {
  context.fillStyle = colourOf("muted");
  context.textAlign = "center";
  for (const [time, label] of timeTicks(scene.times, scene.run.facts.origin_ns, scene.width)) {
    const [x, half] = [Math.round(scene.xOf(time)), context.measureText(label).width / 2];
    context.fillRect(x, AXIS_HEIGHT - 6, 1, 5);
    context.fillText(label, Math.min(x, scene.left + scene.width + RIGHT_MARGIN - half), 11);
  }
  context.fillStyle = colourOf("ink");
  context.textAlign = "right";
  const [first, last] = scene.visibleBands;
  const every = 2 ** Math.max(0, Math.ceil(Math.log2((LINE_HEIGHT + 1) / scene.bandHeight)));
  for (let band = first, free = 0; band <= last; band++) {
    const y = clamp(scene.yOf(band + 0.5) - gapBelow(scene, band) / 2, AXIS_HEIGHT + 6, AXIS_HEIGHT + scene.height - 6);
    const isDue = scene.isNested ? scene.bands[band].isFirst || band === first : band % every === 0;
    if (!isDue || y < free) continue;
    writeWithin(context, scene.bands[band].row.name, scene.left - 8, y, scene.left - 10);
    free = y + LINE_HEIGHT - 2;
  }
  context.textAlign = "left";
}

/**
 * Names the wide regions, parts those that touch, and marks instants.
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
function paintMarks(context, scene) {
  const { times, colours, bandHeight, left, width } = scene;
  const [firstBand, lastBand] = scene.visibleBands;
  for (let band = firstBand; band <= lastBand; band++) {
    const { row, kind, stretches, isFirst } = scene.bands[band];
    const [top, height] = [scene.yOf(band), bandHeight - gapBelow(scene, band)];
    const [first, last] = kind === "steps" || height < 8 ? [0, 0] : stretches.within(times.from, times.to);
    for (let index = first; index < last; index++) {
      const [start, word] = [scene.xOf(stretches.starts[index]), stretches.words[index]];
      const [from, to] = [Math.max(left, start), Math.min(left + width, scene.xOf(stretches.ends[index]))];
      if (to - from < 5 || word === OUTSIDE) continue;
      context.fillStyle = colourOf("surface");
      if (stretches.ends[index - 1] === stretches.starts[index]) context.fillRect(Math.round(start), top, 1, height);
      context.fillStyle = inkOn(colours[word]);
      if (height >= LINE_HEIGHT - 2 && to - from > 30) {
        writeWithin(context, scene.run.names[word].text, from + 5, top + height / 2 + 1, to - from - 8);
      }
    }
    const [firstInstant, lastInstant] = isFirst ? row.instants.within(times.from, times.to) : [0, 0];
    const reach = Math.min(6, height / 3);
    context.beginPath();
    for (let index = firstInstant, free = 0; index < lastInstant; index++) {
      const x = scene.xOf(row.instants.starts[index]);
      if (x < free || scene.found?.[row.instants.words[index]] === false) continue;
      context.moveTo(x - 3, top);
      context.lineTo(x + 3, top);
      context.lineTo(x, top + reach);
      free = x + 2;
    }
    context.fillStyle = colourOf("ink");
    context.fill();
  }
}

/**
 * Where a message starts and ends on the canvas.
 * @param {Scene} scene
 * @param {number} index
 */
export function arrowOf(scene, index) {
  const { flights, senders, receivers } = scene.timeline.messages;
  const [sent, y] = [scene.sendTimes[index], (/** @type {number} */ row) => scene.yOf(scene.middles[row])];
  return [scene.xOf(sent), y(senders[index]), scene.xOf(sent + flights[index]), y(receivers[index])];
}

/** The indices of those that cross the view. @param {Scene} scene */
export function messagesInView({ timeline, sendTimes, times, depths, middles }) {
  const { flights, senders, receivers } = timeline.messages;
  const isSeen = (/** @type {number} */ row) => depths.from <= middles[row] && middles[row] <= depths.to;
  const indices = [];
  const last = firstPassing(sendTimes.length, (index) => sendTimes[index] > times.to);
  for (let index = 0; index < last; index++) {
    const isOver = sendTimes[index] + Math.max(0, flights[index]) < times.from;
    if (!isOver && (isSeen(senders[index]) || isSeen(receivers[index]))) indices.push(index);
  }
  return indices;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
function paintMessages(context, scene) {
  const inView = scene.showsMessages ? messagesInView(scene) : [];
  scene.drawnMessages = inView.length <= MOST_ARROWS ? inView : [];
  context.globalAlpha = inView.length > MOST_ARROWS / 4 ? 0.45 : 0.8;
  context.strokeStyle = colourOf("ink");
  context.beginPath();
  for (const index of scene.drawnMessages) {
    const [fromX, fromY, toX, toY] = arrowOf(scene, index);
    const angle = Math.atan2(toY - fromY, toX - fromX);
    context.moveTo(fromX, fromY);
    context.lineTo(toX, toY);
    for (const barb of [angle - 0.45, angle + 0.45]) {
      context.moveTo(toX - 6 * Math.cos(barb), toY - 6 * Math.sin(barb));
      context.lineTo(toX, toY);
    }
  }
  context.stroke();
  context.globalAlpha = 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
function paintCursors(context, scene) {
  const { cursor, selection } = scene;
  const xOf = (/** @type {number} */ time) => clamp(scene.xOf(time), 0, scene.left + scene.width + 9);
  if (cursor) {
    const [from, to] = [xOf(cursor.start), xOf(cursor.end)];
    context.lineWidth = 2;
    context.strokeStyle = colourOf("ink");
    context.strokeRect(from, scene.yOf(cursor.band), Math.max(1, to - from), Math.max(1, scene.bandHeight - 1));
  }
  if (selection) {
    context.globalAlpha = 0.25;
    context.fillStyle = colourOf("ink");
    context.fillRect(xOf(selection[0]), AXIS_HEIGHT, xOf(selection[1]) - xOf(selection[0]), scene.height);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {number} width Of the canvas.
 */
export function paintTimeline(context, scene, width) {
  const longest = scene.rows.reduce((longest, { name }) => (name.length >= longest.length ? name : longest), "");
  scene.left = Math.ceil(clamp(context.measureText(longest).width + 16, 64, width / 5));
  scene.width = Math.max(1, width - scene.left - RIGHT_MARGIN);
  paintBands(context, scene);
  paintAxes(context, scene);
  paintWithin(context, [scene.left, AXIS_HEIGHT, scene.width, scene.height], () => {
    paintMarks(context, scene);
    paintMessages(context, scene);
    paintCursors(context, scene);
  });
}

// A plot of lines, which can be read off with the pointer or the arrow keys.

import { legend, make, onKeys, swatch } from "./dom.js";
import { clamp, firstPassing, shortFigure, ticks } from "./numbers.js";
import { paintWithin, Surface } from "./surface.js";
import { colourOf } from "./theme.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour
 * @property {number[]} xs Rising.
 * @property {(number | null)[]} ys
 * @property {number[]} [lows] With `highs`, a band around it.
 * @property {number[]} [highs]
 * @property {number} [end] If it is given, each value holds until the next, and the last until here.
 * @property {boolean} [isGuide]
 */

/**
 * @typedef {object} Axes
 * @property {{ from: number, to: number }} range It may change between paintings.
 * @property {(width: number) => [number, string][]} xTicks
 * @property {(x: number) => string} xText
 * @property {(y: number) => string} yText
 * @property {(y: number) => string} [yTick]
 */

const PLOT_MARGINS = { left: 56, right: 22, top: 10, bottom: 24 };
const PLOT_HEIGHT = 210;
const KEY_STEPS = 50;
/** Lines of points differ in their dashes too, not only in colour. */
const DASHES = [[], [7, 3], [2, 3], [9, 3, 2, 3]];

/**
 * The indices of a line's points that are in a range or lead into it.
 * @param {Line} line
 * @param {{ from: number, to: number }} range
 */
function pointsWithin({ xs }, { from, to }) {
  const first = Math.max(0, firstPassing(xs.length, (at) => xs[at] > from) - 1);
  return Array.from({ length: firstPassing(xs.length, (at) => xs[at] > to) - first }, (_, at) => first + at);
}

export class Plot {
  /** @type {number | null} */
  cursor = null;

  /**
   * @param {string} title
   * @param {Line[]} lines
   * @param {Axes} axes
   */
  constructor(title, lines, axes) {
    this.lines = lines;
    this.axes = axes;
    this.surface = new Surface(`${title}. The left and right arrow keys read it off.`, (context) =>
      this.paint(context),
    );
    this.surface.setHeight(PLOT_HEIGHT);
    this.surface.onHover((x) => this.describe(this.valueAt(x)));
    onKeys(this.surface.canvas, { ArrowLeft: () => this.step(-1), ArrowRight: () => this.step(1) });
    const key = lines.length > 1 && legend(lines.map(({ colour, label }) => [colour, label]));
    this.element = make("figure", {}, make("figcaption", { title }, title), this.surface.element, key);
  }

  get width() {
    return this.surface.width - PLOT_MARGINS.left - PLOT_MARGINS.right;
  }

  /** @param {number} value */
  xOf(value) {
    const { from, to } = this.axes.range;
    return PLOT_MARGINS.left + clamp((value - from) / (to - from), -1, 2) * this.width;
  }

  /** @param {number} x */
  valueAt(x) {
    const { from, to } = this.axes.range;
    return from + clamp((x - PLOT_MARGINS.left) / this.width, 0, 1) * (to - from);
  }

  /** @param {number} direction */
  step(direction) {
    const [{ from, to }, { xs, end }] = [this.axes.range, this.lines[0]];
    const now = this.cursor ?? (direction > 0 ? from : to);
    const point = direction > 0 ? xs.find((x) => x > now) : xs.findLast((x) => x < now);
    this.cursor = end === undefined ? (point ?? now) : clamp(now + (direction * (to - from)) / KEY_STEPS, from, to);
    this.surface.showTip(this.xOf(this.cursor), PLOT_MARGINS.top, this.describe(this.cursor));
  }

  /** @param {number} value */
  describe(value) {
    const { xText, yText } = this.axes;
    const { xs: points, end: isStepped } = this.lines[0];
    const nearer = (/** @type {number} */ best, /** @type {number} */ x) =>
      Math.abs(x - value) < Math.abs(best - value) ? x : best;
    const x = isStepped === undefined ? points.reduce(nearer) : value;
    const reading = (/** @type {Line} */ { label, colour, xs, ys, lows, highs, end }) => {
      const at = firstPassing(xs.length, (at) => xs[at] > x) - 1;
      const y = ys[at];
      if (typeof y !== "number" || x > (end ?? x)) return null;
      const spread =
        lows?.length && highs && lows[at] < highs[at] ? ` (${yText(lows[at])} to ${yText(highs[at])})` : "";
      return make("span", {}, swatch(colour), `${label}: ${yText(y)}${spread}`);
    };
    return [make("b", {}, xText(x)), ...this.lines.map(reading)];
  }

  /** Paints the axes, and gives the height of a value. @param {CanvasRenderingContext2D} context */
  paintAxes(context) {
    let [low, high] = [0, 0];
    for (const line of this.lines) {
      for (const at of pointsWithin(line, this.axes.range)) {
        low = Math.min(low, line.lows?.[at] ?? line.ys[at] ?? 0);
        high = Math.max(high, line.highs?.[at] ?? line.ys[at] ?? 0);
      }
    }
    high = high > low ? high + (high - low) * 0.05 : 1;
    const { left, top, bottom } = PLOT_MARGINS;
    const yOf = (/** @type {number} */ y) => top + ((high - y) / (high - low)) * (PLOT_HEIGHT - top - bottom);
    const { step, values } = ticks(low, high, 6);
    context.textAlign = "right";
    for (const value of values) {
      context.fillStyle = colourOf("rule");
      context.fillRect(left, Math.round(yOf(value)), this.width, 1);
      context.fillStyle = colourOf("muted");
      context.fillText(
        this.axes.yTick?.(value) ?? shortFigure(value, step, Math.max(high, -low)),
        left - 6,
        yOf(value),
      );
    }
    context.textAlign = "center";
    for (const [value, label] of this.axes.xTicks(this.width)) {
      context.fillRect(Math.round(this.xOf(value)), PLOT_HEIGHT - bottom, 1, 4);
      context.fillText(label, this.xOf(value), PLOT_HEIGHT - 9);
    }
    return yOf;
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    const yOf = this.paintAxes(context);
    paintWithin(context, [PLOT_MARGINS.left, 0, this.width, PLOT_HEIGHT], () => {
      for (const [index, line] of this.lines.entries()) {
        const { xs, ys, lows, highs, end } = line;
        const [path, marks] = [new Path2D(), new Path2D()];
        for (const at of pointsWithin(line, this.axes.range)) {
          const value = ys[at];
          if (value === null) continue;
          const [x, y] = [this.xOf(xs[at]), yOf(value)];
          path.lineTo(x, y);
          if (end === undefined) marks.roundRect(x - 3.5, y - 3.5, 7, 7, index % 2 ? 0 : 4);
          else {
            const right = Math.max(x + 0.5, this.xOf(xs[at + 1] ?? end));
            path.lineTo(right, y);
            if (lows?.length && highs) marks.rect(x, yOf(highs[at]), right - x, yOf(lows[at]) - yOf(highs[at]));
          }
        }
        context.strokeStyle = colourOf(line.colour);
        context.fillStyle = colourOf(line.colour);
        context.globalAlpha = end === undefined ? 1 : 0.2;
        if (!line.isGuide) context.fill(marks);
        context.globalAlpha = 1;
        context.lineWidth = end === undefined && !line.isGuide ? 2 : 1.2;
        context.lineJoin = "bevel";
        context.setLineDash(end === undefined ? DASHES[index % DASHES.length] : []);
        context.stroke(path);
      }
    });
  }
}

// A canvas that is painted when its size, the theme or its content changes, and that has a tip.

import { fill, make } from "./dom.js";
import { clamp } from "./numbers.js";

/** @import { Child } from "./dom.js" */

const TIP_DISTANCE = 14;
const LETTER_WIDTH = 6.4;

export class Surface {
  /**
   * @param {string} label What it shows and which keys it takes.
   * @param {(context: CanvasRenderingContext2D) => void} paint
   */
  constructor(label, paint) {
    this.canvas = make("canvas", { tabindex: "0", role: "application", "aria-label": label });
    this.tip = make("div", { class: "tip", role: "status" });
    this.element = make("div", { class: "surface" }, this.canvas, this.tip);
    this.paint = paint;
    this.width = 0;
    this.height = 0;
    this.isStale = false;
    new ResizeObserver(() => this.repaint()).observe(this.canvas);
    this.canvas.addEventListener("stale", () => this.repaint());
    for (const type of ["pointerleave", "blur"]) this.canvas.addEventListener(type, () => this.showTip(0, 0, []));
  }

  /** @param {number} height */
  setHeight(height) {
    this.height = Math.round(height);
    this.canvas.style.height = `${this.height}px`;
    this.repaint();
  }

  repaint() {
    if (this.isStale) return;
    this.isStale = true;
    requestAnimationFrame(() => {
      this.isStale = false;
      this.width = this.canvas.clientWidth;
      const context = this.canvas.getContext("2d");
      if (!context || this.width === 0) return;
      this.canvas.width = Math.round(this.width * devicePixelRatio);
      this.canvas.height = Math.round(this.height * devicePixelRatio);
      context.scale(devicePixelRatio, devicePixelRatio);
      context.font = `12px ${getComputedStyle(this.canvas).fontFamily}`;
      context.textBaseline = "middle";
      this.paint(context);
    });
  }

  /** @param {(x: number, y: number) => Child[]} describe */
  onHover(describe) {
    this.canvas.addEventListener("pointermove", ({ offsetX, offsetY, buttons }) =>
      this.showTip(offsetX, offsetY, buttons ? [] : describe(offsetX, offsetY)),
    );
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Child[]} lines None hides it.
   */
  showTip(x, y, lines) {
    const { tip } = this;
    fill(
      tip,
      lines.map((line) => line && make("div", {}, line)),
    );
    const { left, top } = this.canvas.getBoundingClientRect();
    const fitsRight = left + x + TIP_DISTANCE + tip.offsetWidth < document.documentElement.clientWidth;
    const fitsBelow = top + y + TIP_DISTANCE + tip.offsetHeight < innerHeight;
    const before = clamp(x - TIP_DISTANCE - tip.offsetWidth, -left, x);
    const above = y - TIP_DISTANCE - tip.offsetHeight;
    tip.style.translate = `${fitsRight ? x + TIP_DISTANCE : before}px ${fitsBelow ? y + TIP_DISTANCE : above}px`;
  }
}

/**
 * Writes as much of a text as fits, if that is a few letters.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
export function writeWithin(context, text, x, y, width) {
  let letters = Math.min(text.length, Math.floor(width / (LETTER_WIDTH - 1)));
  const shown = () => (letters < text.length ? `${text.slice(0, letters)}…` : text);
  while (letters > 0 && context.measureText(shown()).width > width) letters -= 1 + (letters >> 4);
  if (letters >= Math.min(4, text.length)) context.fillText(shown(), x, y);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number[]} area Left, top, width and height.
 * @param {() => void} paint
 */
export function paintWithin(context, [left, top, width, height], paint) {
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  paint();
  context.restore();
}

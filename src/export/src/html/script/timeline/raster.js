// Colours the bands pixel by pixel. A column of pixels is divided among the regions that fill its time, so that
// short regions keep their true share at any zoom.

import { clamp } from "../numbers.js";
import { channelsOf } from "../theme.js";
import { AXIS_HEIGHT } from "./scene.js";

/** @import { Stretches } from "./model.js" */
/** @import { Scene } from "./scene.js" */

/** From the bottom up. What is left over shows the background. */
const STACK = "vermilion orange purple yellow ink blue green sky other paused outside faded surface".split(" ");
/** In a lower band, colours are blended rather than stacked. */
const LOWEST_STACKED = 9;

/** How much of each column's time each colour has. */
class Columns {
  /**
   * @param {Scene} scene
   * @param {number} width
   */
  constructor(scene, width) {
    this.width = width;
    this.times = scene.times;
    this.places = Uint8Array.from(scene.colours, (colour) => STACK.indexOf(colour));
    this.shares = new Float32Array(width * STACK.length);
    this.channels = STACK.map(channelsOf);
  }

  /**
   * @param {Pick<Stretches, "starts" | "ends" | "words" | "shares">} stretches
   * @param {number[]} indices The first, and the one after the last.
   * @param {number} weight
   */
  add({ starts, ends, words, shares }, [first, last], weight) {
    const { from, length } = this.times;
    const scale = this.width / length;
    for (let index = first; index < last; index++) {
      const left = Math.max(0, (starts[index] - from) * scale);
      const right = Math.min(this.width, (ends[index] - from) * scale);
      const share = shares.length > 0 ? weight * shares[index] : weight;
      const place = this.places[words[index]];
      for (let x = Math.floor(left); x < right; x++) {
        this.shares[x * STACK.length + place] += share * (Math.min(right, x + 1) - Math.max(left, x));
      }
    }
  }

  /**
   * Writes the lines from `top` to `bottom`, and starts anew.
   * @param {ImageData} image
   * @param {number} top
   * @param {number} bottom
   * @param {boolean} isStacked
   */
  flush(image, top, bottom, isStacked) {
    const cells = isStacked ? bottom - top : 1;
    const [sums, pixels] = [new Float32Array(3 * cells), image.data];
    for (let x = 0; x < this.width; x++) {
      sums.fill(0);
      for (let place = 0, low = 0; place < STACK.length && low < cells; place++) {
        const share = place === STACK.length - 1 ? 1 : this.shares[x * STACK.length + place];
        const high = Math.min(cells, low + share * cells);
        for (let cell = Math.floor(low); cell < high && share > 0; cell++) {
          const part = Math.min(high, cell + 1) - Math.max(low, cell);
          for (let channel = 0; channel < 3; channel++)
            sums[3 * cell + channel] += part * this.channels[place][channel];
        }
        low = high;
      }
      for (let y = Math.max(0, top); y < Math.min(bottom, image.height); y++) {
        const [at, cell] = [4 * (y * this.width + x), isStacked ? 3 * (bottom - 1 - y) : 0];
        for (let channel = 0; channel < 3; channel++) pixels[at + channel] = sums[cell + channel];
        pixels[at + 3] = 255;
      }
    }
    this.shares.fill(0);
  }
}

/**
 * How much of a band's height is left free below it.
 * @param {Scene} scene
 * @param {number} band
 */
export function gapBelow(scene, band) {
  const endsRow = scene.bands[band + 1]?.isFirst ?? true;
  return scene.bandHeight < 5 ? 0 : endsRow ? clamp(Math.floor(scene.bandHeight / 7), 1, 4) : 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 */
export function paintBands(context, scene) {
  const ratio = devicePixelRatio;
  const image = context.createImageData(Math.ceil(scene.width * ratio), Math.ceil(scene.height * ratio));
  const columns = new Columns(scene, image.width);
  const lineOf = (/** @type {number} */ band) => Math.round((scene.yOf(band) - AXIS_HEIGHT) * ratio);
  const { from, to } = scene.times;
  const [first, last] = scene.visibleBands;
  for (let band = first, next = first + 1; band <= last; band = next++) {
    while (next <= last && (lineOf(next) === lineOf(band) || lineOf(next) >= image.height)) next++;
    for (const { stretches } of scene.bands.slice(band, next)) {
      columns.add(stretches, stretches.within(from, to), 1 / (next - band));
    }
    const bottom = lineOf(next) - Math.round(gapBelow(scene, band) * ratio);
    if (lineOf(band) < bottom) columns.flush(image, lineOf(band), bottom, scene.bandHeight >= LOWEST_STACKED);
  }
  context.putImageData(image, Math.round(scene.left * ratio), Math.round(AXIS_HEIGHT * ratio));
}

// What the timeline shows just now, and where on its canvas.

import { clamp } from "../numbers.js";
import { OTHER, PAUSED } from "../palette.js";
import { bandsOf, unpackRows } from "./model.js";

/** @import { Palette } from "../palette.js" */
/** @import { Run, Timeline } from "../types.js" */
/** @import { Band, Row } from "./model.js" */

export const AXIS_HEIGHT = 26;
export const RIGHT_MARGIN = 14;
const TALLEST_PLOT = 520;
const SHORTEST_VIEW_NS = 10;
const COMFORTABLE_BAND = 22;

/** A part of a range that starts at 0. */
export class Extent {
  /**
   * @param {number} whole
   * @param {number} least
   */
  constructor(whole, least) {
    this.whole = whole;
    this.least = Math.min(least, whole);
    this.from = 0;
    this.to = whole;
  }

  get length() {
    return this.to - this.from;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const length = clamp(to - from, this.least, this.whole);
    this.from = clamp((from + to - length) / 2, 0, this.whole - length);
    this.to = this.from + length;
  }

  /**
   * @param {number} factor Below 1 it zooms in.
   * @param {number} fixed What stays in its place.
   */
  zoom(factor, fixed = (this.from + this.to) / 2) {
    const possible = clamp(factor, this.least / this.length, this.whole / this.length);
    this.show(fixed - (fixed - this.from) * possible, fixed + (this.to - fixed) * possible);
  }

  /** @param {number} fraction Of what is shown. */
  pan(fraction) {
    this.show(this.from + fraction * this.length, this.to + fraction * this.length);
  }
}

export class Scene {
  /** @type {Band[]} */
  bands = [];
  /** The middle of each row, in bands. @type {number[]} */
  middles = [];
  /** By word, while there is a search. @type {boolean[] | null} */
  found = null;
  /** Where the keyboard or a search has gone. @type {{ band: number, start: number, end: number } | null} */
  cursor = null;
  /** The times that are being dragged over. @type {[number, number] | null} */
  selection = null;
  /** The indices of the messages that were drawn last. @type {number[]} */
  drawnMessages = [];
  showsMessages = true;
  depths = new Extent(1, 1);
  /** The plot within the canvas. */
  left = 0;
  width = 1;
  height = 1;

  /**
   * @param {Run} run
   * @param {Timeline} timeline
   * @param {Palette} palette
   */
  constructor(run, timeline, palette) {
    this.run = run;
    this.timeline = timeline;
    this.palette = palette;
    this.rows = unpackRows(run, timeline);
    const end = this.rows.reduce((end, row) => Math.max(end, row.life[1]), run.facts.duration_ns);
    this.times = new Extent(Math.max(1, end), SHORTEST_VIEW_NS);
    let sent = 0;
    this.sendTimes = timeline.messages.gaps.map((gap) => {
      sent += gap;
      return sent;
    });
    this.canNest = this.rows.some((row) => row.levels.length + (row.steps ? 1 : 0) > 1 || row.lanes.length > 0);
    const nestedBands = this.rows.reduce((sum, row) => sum + row.levels.length + row.lanes.length, 0);
    const hasLanes = this.rows.some((row) => row.lanes.length > 0);
    this.isNested = this.canNest && (hasLanes || nestedBands * COMFORTABLE_BAND <= TALLEST_PLOT);
    this.arrange();
  }

  /** To be called when the search or the nesting has changed. */
  arrange() {
    const counts = (/** @type {number} */ word) => this.found?.[word] ?? true;
    [this.bands, this.middles, this.cursor] = [[], [], null];
    for (const row of this.rows) {
      const first = this.bands.length;
      for (const band of bandsOf(row, this.isNested, counts)) this.bands.push(band);
      this.middles.push((first + this.bands.length) / 2);
    }
    if (this.depths.whole !== this.bands.length) this.depths = new Extent(this.bands.length, 8);
    this.height = Math.min(
      TALLEST_PLOT,
      this.bands.length * (this.isNested ? 26 : clamp(300 / this.rows.length, 26, 56)),
    );
  }

  /** By word. */
  get colours() {
    const { found, palette } = this;
    const marked = (/** @type {string} */ colour) => (colour === "other" ? "ink" : colour);
    return found ? palette.colours.map((colour, word) => (found[word] ? marked(colour) : "faded")) : palette.colours;
  }

  /** @param {((text: string) => boolean) | null} matches */
  search(matches) {
    this.found = matches && this.run.names.map(({ text }, word) => word > Math.max(OTHER, PAUSED) && matches(text));
    this.arrange();
  }

  get bandHeight() {
    return this.height / this.depths.length;
  }

  /** The first and the last that can be seen. */
  get visibleBands() {
    return [Math.floor(this.depths.from + 1e-6), Math.min(this.bands.length, Math.ceil(this.depths.to - 1e-6)) - 1];
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + ((time - this.times.from) / this.times.length) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.times.from + ((x - this.left) / this.width) * this.times.length;
  }

  /** @param {number} band */
  yOf(band) {
    return AXIS_HEIGHT + (band - this.depths.from) * this.bandHeight;
  }

  /** With its fraction. @param {number} y */
  bandAt(y) {
    return this.depths.from + (y - AXIS_HEIGHT) / this.bandHeight;
  }

  /**
   * Puts the cursor there, and brings it into view.
   * @param {number} band
   * @param {number} start
   * @param {number} end
   */
  goTo(band, start, end) {
    const { times, depths } = this;
    this.cursor = { band, start, end };
    const middle = (start + end) / 2;
    if (end < times.from || start > times.to) times.show(middle - times.length / 2, middle + times.length / 2);
    if (band < depths.from) depths.show(band, band + depths.length);
    if (band + 1 > depths.to) depths.show(band + 1 - depths.length, band + 1);
  }

  /**
   * Fills the view with a range, and leaves some room around it.
   * @param {number} start
   * @param {number} end
   */
  frame(start, end) {
    const room = (end - start) / 2;
    this.times.show(start - room, end + room);
  }
}

// The flame graph, of regions or of samples. Callers are on top, and a click zooms to a node.

import { button, choice, fill, make, note, onKeys, searchBox, section, summarised, toolbar } from "./dom.js";
import { count, duration, figure, percent } from "./numbers.js";
import { Surface, writeWithin } from "./surface.js";
import { colourOf, inkOn } from "./theme.js";

/** @import { Palette } from "./palette.js" */
/** @import { Flame, Run } from "./types.js" */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} depth
 * @property {number} start The weight of all to its left.
 * @property {number} weight
 * @property {number} calleesWeight
 * @property {Frame | null} caller
 * @property {Frame[]} callees
 */

const FRAME_HEIGHT = 21;
/** Below the node that is zoomed to; deeper ones show on zooming further. */
const MOST_LEVELS = 150;
const SHOWN_CALLERS = 8;
const FLAME_HELP = "Click or Enter zooms to a box, the arrow keys move, and Escape shows all.";

/** The root first, and callers before their callees. @param {Flame} flame */
function framesOf({ total, names, nodes }) {
  /** @type {Frame[]} */
  const frames = [{ name: "all", depth: 0, start: 0, weight: total, calleesWeight: 0, caller: null, callees: [] }];
  const path = [frames[0]];
  for (const [above, name, weight] of nodes) {
    const [caller, depth] = [path[above], above + 1];
    const start = caller.start + caller.calleesWeight;
    path[depth] = { name: names[name], depth, start, weight, calleesWeight: 0, caller, callees: [] };
    caller.calleesWeight += weight;
    caller.callees.push(path[depth]);
    frames.push(path[depth]);
  }
  return frames;
}

class FlameGraph {
  /** @type {((text: string) => boolean) | null} */
  matches = null;
  /** @type {Frame[]} */
  shown = [];
  /** @type {Frame | null} */
  cursor = null;

  /**
   * @param {Flame} flame
   * @param {(name: string) => string} colourOfName
   * @param {(weight: number) => string} weightText
   */
  constructor(flame, colourOfName, weightText) {
    this.frames = framesOf(flame);
    this.colourOfName = colourOfName;
    this.weightText = weightText;
    this.focus = this.frames[0];
    this.surface = new Surface(`Flame graph. ${FLAME_HELP}`, (context) => this.paint(context));
    this.surface.onHover((x, y) => this.describe(this.frameAt(x, y)));
    this.surface.canvas.addEventListener("click", (event) => this.zoomTo(this.frameAt(event.offsetX, event.offsetY)));
    const beside = (/** @type {number} */ by) => (/** @type {Frame} */ frame) =>
      frame.caller?.callees[frame.caller.callees.indexOf(frame) + by];
    onKeys(this.surface.canvas, {
      ArrowUp: () => this.move((frame) => frame.caller),
      ArrowDown: () => this.move((frame) => frame.callees[0]),
      ArrowLeft: () => this.move(beside(-1)),
      ArrowRight: () => this.move(beside(1)),
      Enter: () => this.zoomTo(this.cursor),
      Escape: () => this.zoomTo(this.frames[0]),
    });
    this.zoomTo(this.focus);
  }

  /** @param {Frame | null | undefined} focus */
  zoomTo(focus) {
    if (!focus) return;
    this.focus = focus;
    const isShown = (/** @type {Frame} */ { start, weight, depth }) =>
      start < focus.start + focus.weight &&
      start + weight > focus.start &&
      depth >= focus.depth - SHOWN_CALLERS &&
      depth <= focus.depth + MOST_LEVELS &&
      weight >= focus.weight / 4000;
    this.shown = this.frames.filter(isShown);
    const deepest = this.shown.reduce((deepest, { depth }) => Math.max(deepest, depth), 0);
    this.surface.setHeight((deepest - this.shown[0].depth + 1) * FRAME_HEIGHT);
  }

  /** @param {(frame: Frame) => Frame | null | undefined} step */
  move(step) {
    const cursor = step(this.cursor ?? this.focus) ?? this.cursor ?? this.focus;
    this.cursor = cursor;
    if (!this.shown.includes(cursor)) this.zoomTo(cursor);
    const [x, y, width] = this.boxOf(cursor);
    this.surface.showTip(x + width / 2, y + FRAME_HEIGHT / 2, this.describe(cursor));
    this.surface.repaint();
  }

  /** Left, top and width. @param {Frame} frame */
  boxOf({ start, weight, depth }) {
    const scale = this.surface.width / this.focus.weight;
    const left = Math.max(0, (start - this.focus.start) * scale);
    return [left, (depth - this.shown[0].depth) * FRAME_HEIGHT, Math.min(this.surface.width, weight * scale)];
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  frameAt(x, y) {
    return this.shown.find((frame) => {
      const [left, top, width] = this.boxOf(frame);
      return top <= y && y < top + FRAME_HEIGHT && left <= x && x < left + width;
    });
  }

  /** @param {Frame | undefined} frame */
  describe(frame) {
    if (!frame) return [];
    const amount = (/** @type {number} */ weight) =>
      `${this.weightText(weight)} (${percent(weight / this.frames[0].weight)})`;
    const own = frame.callees.length > 0 && `${amount(frame.weight - frame.calleesWeight)} without its callees`;
    return [make("b", {}, frame.name), amount(frame.weight), own];
  }

  /**
   * Gives the share of all weight that is under a match.
   * @param {((text: string) => boolean) | null} matches
   */
  search(matches) {
    this.matches = matches;
    this.surface.repaint();
    let [weight, counted] = [0, 0];
    for (const frame of this.frames.slice(1)) {
      if (frame.start < counted || !matches?.(frame.name)) continue;
      [weight, counted] = [weight + frame.weight, frame.start + frame.weight];
    }
    return weight / this.frames[0].weight;
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    for (const frame of this.shown) {
      const [x, y, width] = this.boxOf(frame);
      const plain = frame.depth === 0 || frame.depth < this.focus.depth ? "outside" : this.colourOfName(frame.name);
      const colour = this.matches ? (frame.depth > 0 && this.matches(frame.name) ? "orange" : "faded") : plain;
      context.fillStyle = colourOf(colour);
      context.fillRect(x, y, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1);
      context.fillStyle = inkOn(colour);
      if (width > 30) writeWithin(context, frame.name, x + 5, y + FRAME_HEIGHT / 2, width - 9);
      if (frame !== this.cursor) continue;
      context.strokeStyle = colourOf("ink");
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(1, width - 3), FRAME_HEIGHT - 3);
    }
  }
}

/** A function has no colour of its own, only a shade that tells it from its neighbours. @param {string} name */
function shadeOf(name) {
  if (/^p?mpi_/i.test(name)) return "orange";
  return `shade-${[...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 3}`;
}

/**
 * @param {Run} run
 * @param {Palette} palette
 */
export function flameSection({ call_paths, samples, omitted_samples }, palette) {
  const colourOfRegion = (/** @type {string} */ name) => palette.byText.get(name) ?? "other";
  const asTime = (/** @type {number} */ ns) => duration(ns);
  const sources = samples.map(({ event, samples, flame }) => {
    const text = /clock|time/.test(event) ? asTime : figure;
    return { title: `${count(samples, "sample")} of ${event}`, flame, colours: shadeOf, text };
  });
  // Regions that don't nest say less than the stacks do.
  const place = call_paths.nodes.some(([depth]) => depth > 0) ? 0 : sources.length;
  sources.splice(place, 0, { title: "Regions", flame: call_paths, colours: colourOfRegion, text: asTime });
  const graphs = sources
    .filter(({ flame }) => flame.total > 0)
    .map((source) => ({ ...source, graph: new FlameGraph(source.flame, source.colours, source.text) }));
  if (graphs.length === 0) return null;
  const [holder, status] = [make("div"), make("span", { class: "note", role: "status" })];
  let { graph } = graphs[0];
  const search = (/** @type {FlameGraph["matches"]} */ matches) => {
    const share = graph.search(matches);
    status.textContent = matches ? `${percent(share)} matches` : "";
  };
  const show = (/** @type {number} */ index) => {
    const { matches } = graph;
    graph = graphs[index].graph;
    search(matches);
    const pruning = "The thinnest boxes are left out, and count as their callers' own.";
    fill(holder, [graph.surface.element, graphs[index].flame.is_pruned && summarised(pruning)]);
  };
  show(0);
  const titles = graphs.map(({ title }) => title);
  const tools = toolbar(
    graphs.length > 1 ? choice("What the flame graph shows", titles, show) : make("span", {}, titles[0]),
    button("Show all", () => graph.zoomTo(graph.frames[0])),
    searchBox("Find in the flame graph", search),
    status,
  );
  const left = omitted_samples > 0 && summarised(`Left out: ${count(omitted_samples, "event")} with fewer samples.`);
  return section("flame", "Flame graph", tools, holder, note(`Summed over all threads. ${FLAME_HELP}`), left);
}

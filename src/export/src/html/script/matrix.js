// The communication matrix, and the pairs that send the most.

import { choice, make, note, onKeys, section, summarised, toolbar } from "./dom.js";
import { clamp, count, figure, size } from "./numbers.js";
import { Surface } from "./surface.js";
import { numberColumn, Table, textColumn } from "./table.js";
import { taskName } from "./tasks.js";
import { channelsOf, colourOf } from "./theme.js";

/** @import { Facts, Matrix, Run } from "./types.js" */
/** @typedef {Matrix["cells"][number]} Cell */

const MATRIX_MARGIN = 52;
const KEY_WIDTH = 96;
const LARGEST_SIDE = 420;
const LARGEST_CELL = 70;
/** From this ratio of the most to the least, the colours follow the logarithm. */
const LOGARITHMIC_FROM = 100;
const MEASURES = [
  { title: "Bytes", column: 3, text: size },
  { title: "Messages", column: 2, text: (/** @type {number} */ value) => figure(Math.round(value)) },
];

/** One hue, so that only lightness matters. @param {number} fraction */
function heat(fraction) {
  const [low, high] = ["heat-low", "heat-high"].map(channelsOf);
  return `rgb(${low.map((channel, at) => channel + fraction * (high[at] - channel)).join(" ")})`;
}

class MatrixPicture {
  measure = MEASURES[0];
  /** @type {number[] | null} */
  cursor = null;
  side = 0;

  /**
   * @param {Matrix} matrix
   * @param {Facts} facts
   */
  constructor(matrix, facts) {
    this.matrix = matrix;
    this.facts = facts;
    this.groups = Math.ceil(matrix.ranks / matrix.group);
    this.byPlace = new Map(matrix.cells.map((cell) => [cell[0] * this.groups + cell[1], cell]));
    this.surface = new Surface("Communication matrix. The arrow keys read it off.", (context) => this.paint(context));
    this.largestSide = Math.min(LARGEST_SIDE, LARGEST_CELL * this.groups);
    this.surface.setHeight(this.largestSide + MATRIX_MARGIN);
    const groupAt = (/** @type {number} */ at) => Math.floor(((at - MATRIX_MARGIN) / this.side) * this.groups);
    this.surface.onHover((x, y) => this.describe(groupAt(y), groupAt(x)));
    onKeys(this.surface.canvas, {
      ArrowUp: () => this.move([-1, 0]),
      ArrowDown: () => this.move([1, 0]),
      ArrowLeft: () => this.move([0, -1]),
      ArrowRight: () => this.move([0, 1]),
    });
  }

  /** @param {number} group */
  nameOf(group) {
    const { ranks, group: members } = this.matrix;
    return taskName(this.facts, group * members, Math.min(ranks, (group + 1) * members) - 1);
  }

  /** Where a row or a column starts. @param {number} group */
  edgeOf(group) {
    return Math.round(MATRIX_MARGIN + (group / this.groups) * this.side);
  }

  /** @param {number[]} by Down and to the right. */
  move(by) {
    this.cursor = (this.cursor ?? [0, 0]).map((group, axis) => clamp(group + by[axis], 0, this.groups - 1));
    const [from, to] = this.cursor;
    this.surface.showTip(this.edgeOf(to + 0.5), this.edgeOf(from + 0.5), this.describe(from, to));
    this.surface.repaint();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  describe(from, to) {
    if (Math.min(from, to) < 0 || Math.max(from, to) >= this.groups) return [];
    const cell = this.byPlace.get(from * this.groups + to);
    const amount = cell ? `${size(cell[3])} in ${count(cell[2], "message")}` : "No message";
    return [make("b", {}, `${this.nameOf(from)} to ${this.nameOf(to)}`), amount];
  }

  /** @param {CanvasRenderingContext2D} context */
  paintLabels(context) {
    const every = 2 ** Math.max(0, Math.ceil(Math.log2((36 * this.groups) / this.side)));
    const middle = MATRIX_MARGIN + this.side / 2;
    context.fillStyle = colourOf("muted");
    context.textAlign = "center";
    for (let group = 0; group < this.groups; group += every) {
      const [label, at] = [`${group * this.matrix.group}`, this.edgeOf(group + 0.5)];
      context.fillText(label, at, MATRIX_MARGIN - 10);
      context.fillText(label, MATRIX_MARGIN - 17, at);
    }
    context.fillText("receiver", middle, MATRIX_MARGIN - 30);
    context.save();
    context.rotate(-Math.PI / 2);
    context.fillText("sender", -middle, 8);
    context.restore();
    context.textAlign = "left";
  }

  /** @param {CanvasRenderingContext2D} context */
  paint(context) {
    this.side = clamp(this.surface.width - MATRIX_MARGIN - KEY_WIDTH, 64, this.largestSide);
    const { column, text } = this.measure;
    const values = this.matrix.cells.map((cell) => Math.max(1, cell[column]));
    const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((one, other) => pick(one, other)));
    const isLogarithmic = most / least >= LOGARITHMIC_FROM;
    const fractionOf = (/** @type {number} */ value) =>
      isLogarithmic ? Math.log(value / least) / Math.log(most / least) : value / most;
    const gap = this.side / this.groups > 12 ? 1 : 0;
    /** @type {(from: number, to: number) => [number, number, number, number]} */
    const box = (from, to) => {
      const [x, y] = [this.edgeOf(to), this.edgeOf(from)];
      return [x, y, Math.max(1, this.edgeOf(to + 1) - x - gap), Math.max(1, this.edgeOf(from + 1) - y - gap)];
    };
    context.fillStyle = colourOf("page");
    context.fillRect(MATRIX_MARGIN, MATRIX_MARGIN, this.side, this.side);
    for (const [at, [from, to]] of this.matrix.cells.entries()) {
      context.fillStyle = heat(fractionOf(values[at]));
      context.fillRect(...box(from, to));
    }
    this.paintLabels(context);
    const left = MATRIX_MARGIN + this.side + 14;
    for (const fraction of [0, 0.5, 1]) {
      const value = isLogarithmic ? least * (most / least) ** fraction : most * fraction;
      context.fillText(text(value), left + 17, MATRIX_MARGIN + 6 + (1 - fraction) * (this.side - 12));
    }
    for (let y = 0; y < this.side; y++) {
      context.fillStyle = heat(1 - y / this.side);
      context.fillRect(left, MATRIX_MARGIN + y, 12, 1);
    }
    context.strokeStyle = colourOf("vermilion");
    context.lineWidth = 2;
    if (this.cursor) context.strokeRect(...box(this.cursor[0], this.cursor[1]));
  }
}

/** @param {Run} run */
export function matrixSection({ matrix, facts }) {
  if (!matrix) return null;
  const picture = new MatrixPicture(matrix, facts);
  const measure = (/** @type {number} */ index) => {
    picture.measure = MEASURES[index];
    picture.surface.repaint();
  };
  /** @type {import("./table.js").Column<Cell>[]} */
  const columns = [
    textColumn("From", (cell) => picture.nameOf(cell[0])),
    textColumn("To", (cell) => picture.nameOf(cell[1])),
    numberColumn("Bytes", (cell) => cell[3], size),
    numberColumn("Messages", (cell) => cell[2]),
    numberColumn("Mean size", (cell) => cell[3] / cell[2], size),
  ];
  const heaviest = matrix.cells.slice().sort((one, other) => other[3] - one[3]);
  const titles = MEASURES.map(({ title }) => title);
  const left = make("div", {}, toolbar(choice("What the matrix shows", titles, measure)), picture.surface.element);
  return section(
    "matrix",
    "Communication",
    make("div", { class: "halves" }, left, new Table(columns, heaviest, "Bytes").element),
    note("What one rank sent to another. Collectives are not in it."),
    matrix.group > 1 &&
      summarised(`Each row and column is ${matrix.group} ranks. kymo report --comm-matrix has all pairs.`),
  );
}

// A table that sorts by any column, and shows its rows a page at a time.

import { bar, button, fill, make, note } from "./dom.js";
import { duration, figure, percent } from "./numbers.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value What it is sorted by.
 * @property {(row: Row) => Child} cell
 * @property {boolean} [isText]
 */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null | undefined} value
 * @param {(value: number, row: Row) => Child} show
 * @returns {Column<Row>}
 */
export function numberColumn(title, value, show = figure) {
  const cell = (/** @type {Row} */ row) => {
    const number = value(row);
    return typeof number === "number" ? show(number, row) : "–";
  };
  return { title, value: (row) => value(row) ?? -Number.MAX_VALUE, cell };
}

/** @type {<Row>(title: string, value: (row: Row) => number | undefined) => Column<Row>} */
export const timeColumn = (title, value) => numberColumn(title, value, (time) => duration(time));

/** @type {<Row>(title: string, value: (row: Row) => number) => Column<Row>} */
export const shareColumn = (title, value) => numberColumn(title, value, (share) => bar(share, percent(share)));

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} value
 * @param {(row: Row) => Child} cell
 * @returns {Column<Row>}
 */
export function textColumn(title, value, cell = value) {
  return { title, value, cell, isText: true };
}

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @template Row */
export class Table {
  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows In the order in which they are shown at first.
   * @param {string} [sortedBy] The title of the column in which they fall.
   */
  constructor(columns, rows, sortedBy, shown = FIRST_ROWS) {
    this.columns = columns;
    this.rows = rows.slice();
    this.shown = shown;
    /** @type {(row: Row) => boolean} */
    this.passes = () => true;
    this.headers = columns.map((column, index) =>
      make(
        "th",
        { scope: "col", class: column.isText ? "text" : "" },
        button(column.title, () => this.sortBy(index)),
      ),
    );
    this.headers[columns.findIndex(({ title }) => title === sortedBy)]?.setAttribute("aria-sort", "descending");
    this.body = make("tbody");
    this.position = make("span", { role: "status" });
    this.more = button("Show more", () => {
      this.shown += MORE_ROWS;
      this.show();
    });
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...this.headers)), this.body);
    this.element = make("div", {}, make("div", { class: "scrolling" }, table), note(this.position, this.more));
    this.show();
  }

  /** @param {number} index */
  sortBy(index) {
    const { value, isText } = this.columns[index];
    const before = this.headers[index].getAttribute("aria-sort");
    const rises = before ? before === "descending" : isText;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[index].setAttribute("aria-sort", rises ? "ascending" : "descending");
    /** @type {(one: Row, other: Row) => number} */
    const order = (one, other) =>
      isText ? COLLATOR.compare(`${value(one)}`, `${value(other)}`) : Number(value(one)) - Number(value(other));
    this.rows.sort((one, other) => (rises ? order(one, other) : order(other, one)));
    this.show();
  }

  /** @param {(row: Row) => boolean} passes */
  filter(passes) {
    this.passes = passes;
    this.show();
  }

  show() {
    const rows = this.rows.filter(this.passes);
    const line = (/** @type {Row} */ row) =>
      make("tr", {}, ...this.columns.map(({ cell, isText }) => make("td", { class: isText ? "text" : "" }, cell(row))));
    fill(this.body, rows.slice(0, this.shown).map(line));
    this.more.hidden = rows.length <= this.shown;
    const position = this.more.hidden ? "" : `${figure(this.shown)} of ${figure(rows.length)} rows. `;
    this.position.textContent = rows.length === 0 ? "Nothing matches." : position;
  }
}

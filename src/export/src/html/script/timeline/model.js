// The timeline's data, unpacked. Whatever is drawn in a band is a list of stretches.

import { firstPassing } from "../numbers.js";
import { OUTSIDE } from "../palette.js";
import { threadName } from "../tasks.js";

/** @import { Run, StoredRow, Timeline, Track } from "../types.js" */

/** Intervals whose starts and ends both rise. Those of one step share their times. */
export class Stretches {
  /** @type {number[]} */
  starts = [];
  /** @type {number[]} */
  ends = [];
  /** @type {number[]} */
  words = [];
  /** Only in steps. @type {number[]} */
  shares = [];
  /** The indices of those whose end was not recorded. @type {number[]} */
  cut = [];

  /**
   * @param {number} start
   * @param {number} end
   * @param {number} word
   */
  add(start, end, word) {
    this.starts.push(start);
    this.ends.push(end);
    this.words.push(word);
  }

  /**
   * The first of those that touch a range, and the one after the last.
   * @param {number} from
   * @param {number} to
   */
  within(from, to) {
    const { starts, ends } = this;
    return [firstPassing(ends.length, (at) => ends[at] >= from), firstPassing(ends.length, (at) => starts[at] > to)];
  }
}

/** @param {Track} track */
function unpackTrack({ gaps, lengths, words, cut }) {
  const spans = new Stretches();
  let end = 0;
  for (const [index, gap] of gaps.entries()) {
    spans.add(end + gap, end + gap + lengths[index], words[index]);
    end += gap + lengths[index];
  }
  spans.cut = cut;
  return spans;
}

/**
 * @param {number[]} numbers
 * @param {number} step
 */
function unpackSteps(numbers, step) {
  const steps = new Stretches();
  for (let at = 0, start = 0; at < numbers.length; start += step) {
    for (let pairs = numbers[at++]; pairs > 0; pairs--) {
      steps.add(start, start + step, numbers[at++]);
      steps.shares.push(numbers[at++] / 100);
    }
  }
  return steps;
}

export class Row {
  /**
   * @param {StoredRow} stored
   * @param {number} step
   * @param {string} name
   */
  constructor(stored, step, name) {
    this.name = name;
    this.tasks = stored.tasks;
    this.threads = stored.threads;
    this.life = stored.life;
    this.levels = stored.levels.map(unpackTrack);
    this.lanes = stored.lanes.map(unpackTrack);
    this.instants = unpackTrack(stored.instants);
    this.steps = stored.steps && unpackSteps(stored.steps, step);
  }

  /**
   * At each time, the innermost of the regions that count.
   * @param {(word: number) => boolean} counts
   */
  flatten(counts) {
    const flat = new Stretches();
    const next = this.levels.map(() => 0);
    const open = [{ word: OUTSIDE, end: Number.POSITIVE_INFINITY }];
    for (let time = this.life[0]; open.length > 0; ) {
      const depth = open.length - 1;
      const [level, index, around] = [this.levels[depth], next[depth], open[depth]];
      const opens = level?.ends[index] <= around.end;
      const until = opens ? level.starts[index] : Math.min(around.end, depth ? around.end : this.life[1]);
      if (time < until) flat.add(time, until, around.word);
      time = Math.max(time, until);
      if (opens) {
        open.push({ word: counts(level.words[index]) ? level.words[index] : around.word, end: level.ends[index] });
        next[depth]++;
      } else open.pop();
    }
    return flat;
  }
}

/**
 * @typedef {object} Band
 * @property {Row} row
 * @property {"flat" | "steps" | "level" | "lane"} kind
 * @property {Stretches} stretches
 * @property {boolean} isFirst Of its row.
 */

/**
 * @param {Row} row
 * @param {boolean} isNested
 * @param {(word: number) => boolean} counts
 * @returns {Band[]}
 */
export function bandsOf(row, isNested, counts) {
  /** @type {[Band["kind"], Stretches[]][]} */
  const kinds = [
    ["level", isNested ? row.levels : []],
    ["steps", row.steps ? [row.steps] : []],
    ["flat", row.steps || (isNested && row.levels.length > 0) ? [] : [row.flatten(counts)]],
    ["lane", isNested ? row.lanes : []],
  ];
  const bands = kinds.flatMap(([kind, all]) => all.map((stretches) => ({ row, kind, stretches, isFirst: false })));
  bands[0].isFirst = true;
  return bands;
}

/**
 * @param {Run} run
 * @param {Timeline} timeline
 */
export function unpackRows({ facts }, { rows, step_ns }) {
  return rows.map((row) => new Row(row, step_ns, threadName(facts, row.tasks, row.label)));
}

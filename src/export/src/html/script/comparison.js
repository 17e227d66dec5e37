// A comparison: what got slower, what got faster, and how surely.

import { banner, leftOut } from "./diagnosis.js";
import { checkbox, make, note, searchBox, section, tiles, toolbar } from "./dom.js";
import { count, duration, figure, percent } from "./numbers.js";
import { numberColumn, Table, textColumn, timeColumn } from "./table.js";

/** @import { Column } from "./table.js" */
/** @import { Change, Compared, Comparison } from "./types.js" */

const STATUS_TEXTS = { slower: "▲ slower", faster: "▼ faster", new: "+ new", gone: "− gone", same: "within noise" };

/**
 * @param {number} value
 * @param {(value: number) => string} text
 */
function signed(value, text) {
  return `${value < 0 ? "−" : "+"}${text(Math.abs(value))}`;
}

/**
 * A bar from the middle, with a whisker for its interval.
 * @param {Change} change
 * @param {number} reach What half the width stands for.
 */
function changeBar({ change_ns, interval_ns, status }, reach) {
  /** @type {(kind: string, ends: number[]) => HTMLElement} */
  const mark = (kind, ends) => {
    const [from, to] = [Math.min(...ends), Math.max(...ends)].map(
      (end) => 50 + 50 * Math.max(-1, Math.min(1, end / reach)),
    );
    const element = make("i", { class: kind });
    Object.assign(element.style, { left: `${from}%`, width: `${to - from}%` });
    return element;
  };
  const kind = status === "same" ? "same" : change_ns > 0 ? "slower" : "faster";
  return make("span", { class: "change" }, mark(kind, [0, change_ns]), interval_ns && mark("whisker", interval_ns));
}

/**
 * @param {Change[]} changes
 * @param {Column<Change>[]} first
 * @param {Column<Change>[]} last
 * @param {number} confidence
 */
function changeTable(changes, first, last, confidence) {
  const reach = changes.reduce(
    (most, { change_ns, interval_ns }) => Math.max(most, ...(interval_ns ?? [change_ns]).map(Math.abs)),
    1,
  );
  /** @type {Column<Change>} */
  const interval = numberColumn(
    `${percent(confidence, 0)} interval`,
    (change) => change.interval?.[0],
    (_, change) => change.interval?.map((bound) => signed(bound, percent)).join(" to "),
  );
  /** @type {Column<Change>[]} */
  const columns = [
    ...first,
    textColumn(
      "Status",
      (change) => change.status,
      ({ status, fails }) => make(fails ? "b" : "span", {}, STATUS_TEXTS[status], fails && ", over the limit"),
    ),
    timeColumn("Before", (change) => change.before_ns),
    timeColumn("After", (change) => change.after_ns),
    numberColumn(
      "Change",
      (change) => change.change_ns,
      (time) => signed(time, duration),
    ),
    numberColumn(
      "Faster | slower",
      (change) => Math.abs(change.change_ns),
      (_, change) => changeBar(change, reach),
    ),
    numberColumn(
      "Relative",
      (change) => change.change,
      (fraction) => signed(fraction, percent),
    ),
    ...(changes.some((change) => change.interval) ? [interval] : []),
    ...last,
  ];
  return new Table(columns, changes);
}

/** @param {Compared} compared */
function outcome({ verdict, comparison: { failed, regions, workloads, warnings } }) {
  const changes = [...workloads.flatMap(({ whole_run }) => whole_run ?? []), ...regions];
  const notable = changes.filter(({ matters, status }) => matters && status !== "same").slice(0, 5);
  const isSlower = changes.some(({ matters, status }) => matters && (status === "slower" || status === "new"));
  const unlimited = isSlower ? "Something that matters got slower, or is new." : "Nothing that matters got slower.";
  const finding = (/** @type {Change} */ { name, workload, status, change, change_ns, before_ns, after_ns }) => {
    const subject = workloads.length > 1 ? `${name}, in ${workload},` : name;
    const times = `${duration(before_ns)} before and ${duration(after_ns)} after`;
    const amount = change === null || status === "gone" ? "" : ` by ${percent(Math.abs(change))}`;
    const cost = make("span", { class: "bar" }, signed(change_ns, duration));
    return make("li", {}, cost, make("span", {}, `${subject} is ${status}${amount}: ${times}.`));
  };
  const list = make("ol", { class: "findings" }, ...notable.map(finding));
  const summary = verdict ? banner(!failed, `${verdict}.`, warnings) : banner(!isSlower, unlimited, warnings);
  return section("findings", "Findings", summary, list);
}

/** @param {Comparison} comparison */
function changedRegions({ regions, omitted_regions, workloads, confidence }) {
  /** @type {Column<Change>[]} */
  const names = [textColumn("Region", (change) => change.name), textColumn("Workload", (change) => change.workload)];
  /** @type {Column<Change>[]} */
  const calls = [
    numberColumn("Calls before", (change) => change.calls_before),
    numberColumn("Calls after", (change) => change.calls_after),
  ];
  const table = changeTable(regions, names.slice(0, workloads.length > 1 ? 2 : 1), calls, confidence);
  /** @type {{ matches: ((text: string) => boolean) | null, onlyChanged: boolean }} */
  const wishes = { matches: null, onlyChanged: false };
  const wish = (/** @type {Partial<typeof wishes>} */ more) => {
    const { matches, onlyChanged } = Object.assign(wishes, more);
    table.filter(({ name, status }) => (matches?.(name) ?? true) && !(onlyChanged && status === "same"));
  };
  const kinds = [...new Set(workloads.map(({ time }) => time))].join(" or ");
  return section(
    "regions",
    "Regions",
    toolbar(
      searchBox("Find a region", (matches) => wish({ matches })),
      checkbox("Only those that changed", false, (onlyChanged) => wish({ onlyChanged })),
    ),
    table.element,
    note(`Times are the ${kinds} times of a typical run. The largest changes come first.`),
    leftOut(omitted_regions),
  );
}

/** @param {Compared} compared */
export function comparisonSections(compared) {
  const { comparison } = compared;
  const { before, after, workloads, regions, confidence } = comparison;
  const runs = (/** @type {"runs_before" | "runs_after"} */ key) =>
    count(
      workloads.reduce((sum, own) => sum + own[key], 0),
      "run",
    );
  const having = (/** @type {Change["status"]} */ wanted) =>
    figure(regions.filter(({ status }) => status === wanted).length);
  const wholes = workloads.flatMap(({ whole_run }) => whole_run ?? []);
  const table = changeTable(wholes, [textColumn("Workload", (change) => change.workload)], [], confidence);
  return [
    make(
      "header",
      {},
      make(
        "div",
        {},
        make("h1", {}, `${before} → ${after}`),
        note(`${runs("runs_before")} before, ${runs("runs_after")} after`),
      ),
      tiles([
        ["Slower", having("slower")],
        ["Faster", having("faster")],
        ["New", having("new")],
        ["Gone", having("gone")],
      ]),
    ),
    outcome(compared),
    wholes.length > 0 && section("runs", "Whole runs", table.element, leftOut(comparison.omitted_workloads)),
    regions.length > 0 && changedRegions(comparison),
  ];
}

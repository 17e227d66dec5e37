// The verdict and the findings, and what they rest on: wait states, the critical path and placement.

import { bar, make, note, section, summarised, tiles } from "./dom.js";
import { count, duration, percent } from "./numbers.js";
import { numberColumn, shareColumn, Table, textColumn, timeColumn } from "./table.js";
import { taskName } from "./tasks.js";

/** @import { Column } from "./table.js" */
/** @import { PathPart, Place, Run, Wait } from "./types.js" */

const FIRST_CAUSES = 8;

/**
 * @param {boolean} isGood
 * @param {string} headline
 * @param {string[]} details
 */
export function banner(isGood, headline, details) {
  const list = details.length > 0 && make("ul", {}, ...details.map((text) => make("li", {}, text)));
  const sign = make("b", { "aria-hidden": "true" }, isGood ? "✓ " : "! ");
  return make("div", { class: isGood ? "verdict" : "verdict doubtful" }, sign, headline, list);
}

/** @param {number | undefined} rows */
export function leftOut(rows) {
  return rows ? summarised(`Left out: ${count(rows, "further row")}. --json has all.`) : null;
}

/** @param {Run} run */
export function findingsSection({ verdict, diagnosis: { findings }, no_timeline }) {
  const [headline, ...reservations] = verdict.sentences;
  const items = findings.map(({ lost_ns, text }) => {
    const cost = bar(lost_ns / findings[0].lost_ns, `${duration(lost_ns)} lost`);
    cost.title = "Summed over the threads that waited";
    return make("li", {}, cost, make("span", {}, text));
  });
  const none = no_timeline
    ? "Finding out who waits for whom takes a timeline."
    : "No waiting was found that is worth a remark.";
  return section(
    "findings",
    "Findings",
    banner(verdict.trusted, headline, [...reservations, ...verdict.warnings]),
    items.length > 0 ? make("ol", { class: "findings" }, ...items) : make("p", { class: "findings" }, none),
  );
}

/** @param {Run} run */
export function waitsSection({ diagnosis: { waits, waits_by_kind, omitted_waits }, facts }) {
  if (waits.length === 0) return null;
  const shareOf = (/** @type {number} */ time) => time / Math.max(1, facts.thread_time_ns);
  /** @type {Column<Wait>[]} */
  const columns = [
    textColumn("Kind of wait", (wait) => wait.kind),
    textColumn("Caused by", (wait) => taskName(facts, wait.rank)),
    textColumn("While it was in", (wait) => wait.region),
    timeColumn("Lost", (wait) => wait.lost_ns),
    shareColumn("Of all threads' time", (wait) => shareOf(wait.lost_ns)),
  ];
  const kinds = waits_by_kind.slice().sort((one, other) => other[1] - one[1]);
  return section(
    "waits",
    "Wait states",
    tiles(kinds.map(([kind, time]) => [kind, `${duration(time)} · ${percent(shareOf(time))}`])),
    new Table(columns, waits, "Lost", FIRST_CAUSES).element,
    note("Each wait is charged to its root cause: the rank that was late, and the region that kept it."),
    leftOut(omitted_waits),
  );
}

/** @param {Run} run */
export function pathSection({ diagnosis: { critical_path: path }, facts }) {
  if (!path) return null;
  /** @type {(title: string, parts: PathPart[], omitted?: number) => HTMLElement} */
  const table = (title, parts, omitted) => {
    /** @type {Column<PathPart>[]} */
    const columns = [
      textColumn(title, (part) => part.name ?? taskName(facts, part.rank ?? 0)),
      timeColumn("Time", (part) => part.time_ns),
      shareColumn("Of the path", (part) => part.share),
    ];
    return make("div", {}, new Table(columns, parts, "Time", FIRST_CAUSES).element, leftOut(omitted));
  };
  const tables = [table("Region", path.regions, path.omitted_regions), table("Rank", path.ranks, path.omitted_ranks)];
  return section(
    "path",
    "Critical path",
    make("div", { class: "halves" }, ...tables),
    note(
      `This chain of work has no wait in it, and takes ${duration(path.length_ns)}. Only time on it shortens the run.`,
    ),
  );
}

/** @param {Run} run */
export function placementSection({ diagnosis: { placement, omitted_placement }, facts }) {
  if (!placement.some(({ node, cores }) => node || cores)) return null;
  /** @type {Column<Place>[]} */
  const columns = [
    textColumn("Process", (place) => taskName(facts, place.rank)),
    numberColumn("Thread", (place) => place.thread),
    textColumn("Node", (place) => place.node || "–"),
    textColumn("Allowed cores", (place) => place.cores || "–"),
    textColumn("Shares a core", (place) => (place.shared ? "yes" : place.cores ? "no" : "–")),
  ];
  const table = new Table(columns, placement, undefined, FIRST_CAUSES);
  return section("placement", "Placement", table.element, leftOut(omitted_placement));
}

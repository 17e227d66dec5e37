// The POP table, and for several runs the plots of their scaling.

import { make, note, section } from "./dom.js";
import { count, duration, figure, percent } from "./numbers.js";
import { LINE_COLOURS } from "./palette.js";
import { Plot } from "./plot.js";

/** @import { Efficiency, Judged } from "./types.js" */

/** POP's rule of thumb is that 80% is good. Each grade holds from its value up, and has a sign beside its colour. */
const GRADES = [
  { least: 0.8, name: "good" },
  { least: 0.6, name: "fair" },
  { least: Number.NEGATIVE_INFINITY, name: "poor" },
];
const PLOTTED = [
  { title: "Efficiency", keys: ["global_efficiency", "parallel_efficiency", "computation_scaling"] },
  {
    title: "Parts of parallel efficiency",
    keys: ["load_balance", "serialisation_efficiency", "transfer_efficiency", "thread_efficiency"],
  },
];

/** @param {Judged} run */
function sizeOfRun({ ranks, threads }) {
  return count(ranks, "rank") + (threads > ranks ? `, ${count(threads, "thread")}` : "");
}

/** @param {Efficiency} efficiency */
function efficiencyTable({ runs, metrics }) {
  /** @type {(label: string, depth: number, cells: HTMLElement[]) => HTMLElement} */
  const line = (label, depth, cells) => {
    const header = make("th", { scope: "row", class: "text" }, label);
    header.style.paddingLeft = `${0.6 + 1.2 * depth}em`;
    return make("tr", {}, header, ...cells);
  };
  /** @type {(key: string, value: number | null) => HTMLElement} */
  const cell = (key, value) => {
    if (value === null || key === "speedup") return make("td", {}, value?.toFixed(2) ?? "–");
    return make("td", { class: GRADES.find(({ least }) => value >= least)?.name ?? "" }, percent(value));
  };
  /** @type {(label: string, key: "runtime_ns" | "ideal_runtime_ns") => HTMLElement} */
  const times = (label, key) => {
    const cells = runs.map(({ [key]: time }) => make("td", {}, time === null ? "–" : duration(time)));
    return line(label, 0, cells);
  };
  const headers = runs.map((run) => make("th", { scope: "col", title: run.trace }, sizeOfRun(run)));
  const rows = metrics.map(({ key, label, depth, values }) => {
    const cells = values.map((value) => cell(key, value));
    return line(label, depth, cells);
  });
  const body = make(
    "tbody",
    {},
    ...rows,
    times("Runtime", "runtime_ns"),
    times("On an ideal network", "ideal_runtime_ns"),
  );
  const table = make("table", { class: "grades" }, make("thead", {}, make("tr", {}, make("td"), ...headers)), body);
  return make("div", { class: "scrolling" }, table);
}

/** @param {Efficiency} efficiency */
function scalingPlots({ runs, metrics }) {
  const sizes = runs.map((run) => run.threads);
  // Runs of one size, or a series that does not grow in threads, are placed evenly.
  const grows = sizes.every((size, at) => at === 0 || size > sizes[at - 1]);
  const xs = sizes.map((size, at) => (grows ? Math.log2(size) : at));
  const [first, last] = [xs[0], xs[xs.length - 1]];
  const axes = {
    range: { from: first - (last - first) / 20, to: last + (last - first) / 20 },
    xTicks: () => xs.map((x, at) => /** @type {[number, string]} */ ([x, figure(sizes[at])])),
    xText: (/** @type {number} */ x) => sizeOfRun(runs[xs.indexOf(x)]),
  };
  const linesOf = (/** @type {string[]} */ keys) =>
    metrics
      .filter(({ key }) => keys.includes(key))
      .map(({ label, values }, index) => ({ label, colour: LINE_COLOURS[index], xs, ys: values }));
  const by = runs.some((run) => run.threads > run.ranks) ? "by threads" : "by ranks";
  const ideal = { label: "Ideal", colour: "muted", xs, ys: sizes.map((size) => size / sizes[0]), isGuide: true };
  const asPercent = { ...axes, yText: percent, yTick: (/** @type {number} */ y) => percent(y, 0) };
  const plots = [
    new Plot(`Speed-up, ${by}`, [...linesOf(["speedup"]), ideal], { ...axes, yText: (y) => y.toFixed(2) }),
    ...PLOTTED.map(({ title, keys }) => new Plot(`${title}, ${by}`, linesOf(keys), asPercent)),
  ];
  return make("div", { class: "plots three" }, ...plots.map((plot) => plot.element));
}

/** @param {Efficiency} efficiency */
export function efficiencySection(efficiency) {
  const { runs, remarks } = efficiency;
  if (runs.length + remarks.length === 0) return null;
  const reading = "Each POP efficiency is the product of those under it. ▿ is below 80%, and ▼ below 60%.";
  return section(
    "efficiency",
    runs.length > 1 ? "Scaling" : "Efficiency",
    runs.length > 1 && scalingPlots(efficiency),
    runs.length > 0 && efficiencyTable(efficiency),
    runs.length > 0 && note(reading, runs.length > 1 && " The smallest run is the reference, and scaling is strong."),
    ...remarks.map((remark) => note(remark)),
  );
}

// The sections of a report, in their order.

import { findingsSection, pathSection, placementSection, waitsSection } from "./diagnosis.js";
import { make, note, tiles } from "./dom.js";
import { efficiencySection } from "./efficiency.js";
import { flameSection } from "./flame.js";
import { matrixSection } from "./matrix.js";
import { duration, figure } from "./numbers.js";
import { Palette } from "./palette.js";
import { regionsSection } from "./regions.js";
import { timeSections } from "./timeline/section.js";

/** @import { Child } from "./dom.js" */
/** @import { Efficiency, Facts, Run } from "./types.js" */

/**
 * @param {Facts} facts
 * @param {Child} chooser
 */
function runHeader(facts, chooser) {
  const { path, command, started_ms, duration_ns, origin_ns, whole_ns, chosen_ranks, ranks, processes, threads } =
    facts;
  const started = started_ms > 0 && `${new Date(started_ms).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const limits = [
    duration_ns < whole_ns &&
      `from ${duration(origin_ns)} to ${duration(origin_ns + duration_ns)} of ${duration(whole_ns)}`,
    chosen_ranks && `ranks ${chosen_ranks}`,
  ].filter(Boolean);
  const title = make(
    "div",
    {},
    make("h1", { title: path }, path.split("/").findLast(Boolean) ?? path),
    note([command, `${facts.format} trace`, started].filter(Boolean).join(" · ")),
    limits.length > 0 && note(make("b", {}, `Only a part is shown: ${limits.join(", ")}.`)),
    chooser,
  );
  const figures = tiles([
    ["Duration", duration(duration_ns)],
    [ranks > 0 ? "Ranks" : "Processes", figure(processes)],
    threads > processes && ["Threads", figure(threads)],
    facts.nodes > 0 && ["Nodes", figure(facts.nodes)],
    facts.events > 0 && [limits.length > 0 ? "Events in all" : "Events", figure(facts.events)],
  ]);
  return make("header", {}, title, figures);
}

/**
 * @param {Run} run
 * @param {Efficiency} efficiency
 * @param {Child} chooser Of the run, if there are several.
 * @returns {Child[]}
 */
export function reportSections(run, efficiency, chooser) {
  const palette = new Palette(run.names, run.regions);
  const [timeline, counters] = timeSections(run, palette);
  const efficiencies = efficiencySection(efficiency);
  return [
    runHeader(run.facts, chooser),
    findingsSection(run),
    ...(chooser ? [efficiencies, timeline] : [timeline, efficiencies]),
    waitsSection(run),
    pathSection(run),
    flameSection(run, palette),
    regionsSection(run, palette),
    matrixSection(run),
    counters,
    placementSection(run),
  ];
}

// The table of regions.

import { make, note, searchBox, section, summarised, swatch, toolbar } from "./dom.js";
import { count, duration } from "./numbers.js";
import { numberColumn, shareColumn, Table, textColumn, timeColumn } from "./table.js";

/** @import { Palette } from "./palette.js" */
/** @import { Column } from "./table.js" */
/** @import { Region, Run } from "./types.js" */

/** @type {Column<Region>[]} */
const OVER_RANKS = [
  timeColumn("Min", (region) => region.over_ranks?.min_ns),
  timeColumn("Mean", (region) => region.over_ranks?.mean_ns),
  timeColumn("Max", (region) => region.over_ranks?.max_ns),
  numberColumn("Max on", (region) => region.over_ranks?.max_rank, String),
  numberColumn(
    "Max/mean",
    ({ over_ranks }) => (over_ranks?.mean_ns ? over_ranks.max_ns / over_ranks.mean_ns : null),
    (ratio) => ratio.toFixed(2),
  ),
];

/**
 * @param {Run} run
 * @param {Palette} palette
 */
export function regionsSection({ regions, omitted_regions, names, facts }, palette) {
  if (regions.length === 0) return section("regions", "Regions", note("No region was recorded."));
  const nameOf = (/** @type {Region} */ region) => names[region.word].text;
  const hasRanks = regions.some((region) => region.over_ranks);
  /** @type {Column<Region>[]} */
  const columns = [
    textColumn("Region", nameOf, (region) => {
      const mark = region.throttled && make("span", { class: "note" }, " throttled");
      return make("span", { title: region.place ?? "" }, swatch(palette.colours[region.word]), nameOf(region), mark);
    }),
    shareColumn("Share", (region) => region.exclusive_ns / Math.max(1, facts.thread_time_ns)),
    timeColumn("Exclusive", (region) => region.exclusive_ns),
    timeColumn("Inclusive", (region) => region.inclusive_ns),
    numberColumn("Calls", (region) => region.calls),
    timeColumn("Per call", (region) => region.inclusive_ns / Math.max(1, region.calls)),
    ...(hasRanks ? OVER_RANKS : []),
  ];
  const table = new Table(columns, regions, "Exclusive");
  return section(
    "regions",
    "Regions",
    toolbar(searchBox("Find a region", (matches) => table.filter((region) => matches?.(nameOf(region)) ?? true))),
    table.element,
    note(
      `The threads lived ${duration(facts.thread_time_ns)} together, which is 100%.`,
      hasRanks && " Min, mean and max are of a rank's exclusive time.",
    ),
    omitted_regions > 0 &&
      summarised(`Left out: ${count(omitted_regions, "region")} with the least time. kymo report --json has all.`),
  );
}

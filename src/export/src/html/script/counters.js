// Counters over the time that the timeline has in view.

import { make, note, section, summarised } from "./dom.js";
import { count, duration, figure } from "./numbers.js";
import { LINE_COLOURS } from "./palette.js";
import { Plot } from "./plot.js";
import { threadName } from "./tasks.js";
import { timeTicks } from "./timeline/paint.js";

/** @import { Scene } from "./timeline/scene.js" */
/** @import { Counter } from "./types.js" */

/**
 * @param {Scene} scene
 * @param {Counter} counter
 */
function counterPlot({ run: { facts }, times }, { name, is_rate, threads, lines }) {
  const plotted = lines.map(({ task, label, times: xs, values: ys, lows, highs, end }, index) => ({
    label: task === null ? `mean of ${count(threads, "thread")}` : threadName(facts, [task, task], label),
    colour: LINE_COLOURS[index % LINE_COLOURS.length],
    ...{ xs, ys, lows, highs, end },
  }));
  return new Plot(is_rate ? `${name}, per second` : name, plotted, {
    range: times,
    xTicks: (width) => timeTicks(times, facts.origin_ns, width),
    xText: (time) => duration(facts.origin_ns + time, Math.max(1, times.length / 1000)),
    yText: figure,
  });
}

/** @param {Scene} scene */
export function countersSection(scene) {
  const { counters, omitted_counters } = scene.timeline;
  if (counters.length === 0) return null;
  const plots = counters.map((counter) => counterPlot(scene, counter));
  const step = Math.max(...counters.map((counter) => counter.step_ns));
  const left = [
    step > 0 && `Lines are means over steps of up to ${duration(step)}, and bands give the least and the most.`,
    omitted_counters > 0 && `Left out: ${count(omitted_counters, "counter")} with fewer readings.`,
  ].filter(Boolean);
  const element = section(
    "counters",
    "Counters",
    make("div", { class: "plots" }, ...plots.map((plot) => plot.element)),
    note("They follow the timeline's zoom."),
    left.length > 0 && summarised(left.join(" "), " The timeline gives the command for the detail."),
  );
  const repaint = () => {
    for (const plot of plots) plot.surface.repaint();
  };
  return { element, repaint };
}

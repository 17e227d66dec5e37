// The timeline with its tools, and what it says of its own limits.

import { countersSection } from "../counters.js";
import { button, checkbox, legend, make, note, section, summarised, toolbar } from "../dom.js";
import { count, duration, figure } from "../numbers.js";
import { PAUSED } from "../palette.js";
import { Surface } from "../surface.js";
import { showAll, takeInput, ZOOM } from "./controls.js";
import { MOST_ARROWS, messagesInView, paintTimeline } from "./paint.js";
import { AXIS_HEIGHT, Scene } from "./scene.js";
import { timelineSearch } from "./search.js";

/** @import { Palette } from "../palette.js" */
/** @import { Run } from "../types.js" */

const TIMELINE_HELP =
  "Wheel or + − zooms, drag or ← → pans, and a drag on the axis picks a range. Shift+wheel or ] [ zooms the rows. " +
  "↑ ↓ and n p go from region to region, Enter or a double click zooms to one, and 0 shows all.";

/** The commands that make a page of just what is in view. @param {Scene} scene */
function chopCommand(scene) {
  const { facts, chop } = scene.run;
  const [from, to] = [Math.floor(scene.times.from), Math.ceil(scene.times.to)].map((time) => time + facts.origin_ns);
  const [top, bottom] = scene.visibleBands;
  const isAll = !facts.chosen_ranks && top === 0 && bottom === scene.bands.length - 1;
  /** @type {number[][]} */
  const spans = [];
  for (const { row } of isAll ? [] : scene.bands.slice(top, bottom + 1)) {
    const last = spans.at(-1);
    if (last && row.tasks[0] <= last[1] + 1) last[1] = row.tasks[1];
    else spans.push([...row.tasks]);
  }
  const ranks = spans.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
  const cut = `cut-${from}-${to}`;
  const limits = `--from ${from}ns --to ${to}ns${isAll ? "" : ` --ranks ${ranks}`}`;
  const output = cut + chop.extension;
  return `kymo chop ${chop.input} ${limits} -o ${output} && kymo report ${output} --html ${cut}.html`;
}

/** A sentence for each thing that is left out. @param {Scene} scene */
function omissions({ timeline, rows }) {
  const { shortest_ns, step_ns, instant_spacing_ns, messages } = timeline;
  const steps = `shares of each ${duration(step_ns)}`;
  return [
    shortest_ns > 0 && `Regions shorter than ${duration(shortest_ns)} are shown only as their ${steps}.`,
    rows.some((row) => row.threads > 1) && `Threads share rows, which show only the regions' ${steps}.`,
    instant_spacing_ns > 0 && `A row has at most one instant in ${duration(instant_spacing_ns)}.`,
    messages.gaps.length < messages.total &&
      `The messages are a sample: ${figure(messages.gaps.length)} of ${figure(messages.total)}.`,
  ].filter(Boolean);
}

/** @param {Scene} scene */
function viewInWords(scene) {
  const { from, to, length } = scene.times;
  const [start, end] = [from, to].map((time) => time + scene.run.facts.origin_ns);
  const messages = scene.showsMessages ? messagesInView(scene).length : 0;
  const range = [start, end].map((time) => duration(time, Math.max(1, length / 100), end)).join(" to ");
  return messages > MOST_ARROWS ? `${range} · zoom in to see its ${count(messages, "message")}` : range;
}

/**
 * The timeline, and the counters that follow its zoom.
 * @param {Run} run
 * @param {Palette} palette
 */
export function timeSections(run, palette) {
  const { timeline } = run;
  if (!timeline || timeline.rows.length === 0) {
    return [section("timeline", "Timeline", note(run.no_timeline ?? "No event was recorded."))];
  }
  const scene = new Scene(run, timeline, palette);
  const surface = new Surface(`Timeline. ${TIMELINE_HELP}`, (context) => paintTimeline(context, scene, surface.width));
  const counters = countersSection(scene);
  const [view, command] = [make("output", { class: "note" }), make("code", { tabindex: "0" })];
  const changed = () => {
    surface.setHeight(AXIS_HEIGHT + scene.height);
    counters?.repaint();
    view.textContent = viewInWords(scene);
    command.textContent = chopCommand(scene);
  };
  const then = (/** @type {() => void} */ act) => () => {
    act();
    changed();
  };
  const search = timelineSearch(scene, surface, changed);
  const nest = (/** @type {boolean} */ isNested) => {
    scene.isNested = isNested;
    scene.arrange();
    search.refresh();
  };
  const showMessages = (/** @type {boolean} */ isOn) => {
    scene.showsMessages = isOn;
    changed();
  };
  const [zoomIn, zoomOut] = [ZOOM, 1 / ZOOM].map((factor) => then(() => scene.times.zoom(factor)));
  const tools = toolbar(
    button("+", zoomIn, "Zoom in"),
    button("−", zoomOut, "Zoom out"),
    button(
      "Show all",
      then(() => showAll(scene)),
    ),
    search.box,
    search.status,
    scene.canNest && checkbox("Nesting", scene.isNested, nest),
    timeline.messages.total > 0 && checkbox("Messages", true, showMessages),
    view,
  );
  takeInput(scene, surface, changed);
  changed();
  const hasPause = scene.rows.some((row) => (row.steps ?? row.levels[0])?.words.includes(PAUSED));
  const left = omissions(scene);
  const element = section(
    "timeline",
    "Timeline",
    tools,
    surface.element,
    legend(hasPause ? [...palette.legend, ["paused", run.names[PAUSED].text]] : palette.legend),
    note(TIMELINE_HELP),
    left.length > 0
      ? summarised(left.join(" "), " For the detail, zoom in, and make a page of what is in view:")
      : note("Every region, instant and message is shown exactly. To make a page of what is in view:"),
    command,
  );
  return [element, counters?.element];
}

// What ranks, processes and threads are called.

/** @import { Facts } from "./types.js" */

/**
 * @param {Facts} facts
 * @param {number} first
 */
export function taskName(facts, first, last = first) {
  const [one, many] = first < facts.ranks ? ["rank", "ranks"] : ["process", "processes"];
  return first === last ? `${one} ${first}` : `${many} ${first}-${last}`;
}

/**
 * @param {Facts} facts
 * @param {number[]} tasks The first and the last.
 * @param {string} label What else the threads are known by.
 */
export function threadName(facts, [first, last], label) {
  const isOnlyProcess = facts.ranks === 0 && facts.processes === 1;
  return [!(isOnlyProcess && label) && taskName(facts, first, last), label].filter(Boolean).join(" · ");
}

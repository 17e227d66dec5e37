// Numbers in words, and on axes.

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * The first index below `length` that passes a test, which all later ones pass too.
 * @param {number} length
 * @param {(index: number) => boolean} passes
 */
export function firstPassing(length, passes) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];

/**
 * With three digits, or with enough to tell apart values that are `resolution` apart.
 * @param {number} value
 * @param {string[]} units Each is a thousand times the one before.
 * @param {number} [resolution]
 */
function inUnits(value, units, resolution, largest = value) {
  const power = clamp(Math.floor(Math.log10(Math.abs(largest) || 1) / 3), 0, units.length - 1);
  const scaled = value / 1000 ** power;
  const threeDigits = power === 0 ? 0 : 2 - Math.floor(Math.log10(Math.abs(scaled)));
  const decimals = resolution ? Math.ceil(3 * power - Math.log10(resolution) - 1e-9) : threeDigits;
  return `${scaled.toFixed(clamp(decimals, 0, 12))}\u00a0${units[power]}`.trim();
}

/**
 * @param {number} ns
 * @param {number} [resolution]
 * @param {number} [largest] Settles the unit.
 */
export function duration(ns, resolution, largest) {
  return inUnits(ns, TIME_UNITS, resolution, largest);
}

/** @param {number} bytes */
export function size(bytes) {
  return inUnits(bytes, ["B", "kB", "MB", "GB", "TB"]);
}

/** @param {number} value */
export function figure(value) {
  return value.toLocaleString("en-US", Number.isInteger(value) ? {} : { maximumSignificantDigits: 12 });
}

/**
 * For an axis that goes up to `largest` in steps of `resolution`.
 * @param {number} value
 * @param {number} resolution
 * @param {number} largest
 */
export function shortFigure(value, resolution, largest) {
  const isExtreme = largest >= 1e15 || resolution < 1e-5;
  return isExtreme ? value.toPrecision(3) : inUnits(value, ["", "k", "M", "G", "T"], resolution, largest);
}

/** @param {number} fraction */
export function percent(fraction, decimals = 1) {
  return `${(100 * (fraction || 0)).toFixed(decimals)}%`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  const plural = /(s|ch)$/.test(noun) ? "es" : "s";
  return `${figure(number)} ${noun}${number === 1 ? "" : plural}`;
}

/**
 * Round values in a range, about `wanted` of them and at least `finest` apart.
 * @param {number} from
 * @param {number} to
 * @param {number} wanted
 */
export function ticks(from, to, wanted, finest = 0) {
  const rough = Math.max((to - from) / Math.max(1, wanted), finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(from / step - 1e-9);
  const length = clamp(Math.floor(to / step + 1e-9) - first + 1, 0, 100);
  return { step, values: Array.from({ length }, (_, index) => (first + index) * step) };
}

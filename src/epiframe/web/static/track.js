// Draws windows' scores along a sequence. A window stands at its middle.

import { coloured } from "./dom.js";

const ACROSS = 1000; // SVG's numbers are too coarse to count the bases of a chromosome
const LOWEST_BAR = 0.01;

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function roundGap(range, most) {
  const power = 10 ** Math.floor(Math.log10(range / most));
  return power * [1, 2, 5, 10].find((factor) => range / (power * factor) <= most);
}

function multiples(gap, first, last) {
  return Array.from({ length: last - first + 1 }, (_, n) => Number(((first + n) * gap).toPrecision(12)));
}

// Round numbers between the two.
export function ticks(low, high, most) {
  const gap = roundGap(high - low || 1, most);
  return multiples(gap, Math.ceil(low / gap), Math.floor(high / gap));
}

// Round numbers that just enclose the scores on show.
export function scaleFor(bins, { scale }) {
  const scores = bins.flatMap(({ score, mean }) => (score === null ? [] : [score, mean]));
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const [from, to] = high - low > (scale[1] - scale[0]) / 1000 ? [low, high] : scale;
  const gap = roundGap(to - from || 1, 5);
  return multiples(gap, Math.floor(from / gap), Math.ceil(to / gap));
}

// The bases that a bin's bar stands on. Bars meet, unless the step leaves bases between windows.
function extent({ start, end }, { width }, { step }) {
  const margin = (width - Math.min(step, width)) / 2;
  return [start + margin, end - margin];
}

export function binAt(base, bins, sequence, summary) {
  function distance(bin) {
    const [from, to] = extent(bin, sequence, summary);
    return Math.max(from - base, base - to);
  }
  return bins.reduce((best, bin) => (distance(bin) < distance(best) ? bin : best), bins[0]);
}

// A bar for each bin, as high as its best window and in the colour of that window's class.
export function track(bins, sequence, summary, { span, scale, line = null, means = false }) {
  const x = (base) => (ACROSS * (base - span[0])) / (span[1] - span[0]);
  const y = (score) => 1 - Math.max(LOWEST_BAR, (score - scale[0]) / (scale[1] - scale[0]));
  const svg = shape("svg", { viewBox: `0 0 ${ACROSS} 1`, preserveAspectRatio: "none", role: "img" });
  svg.ariaLabel = "Scores along the sequence";
  const outlines = new Map();
  let trace = "";
  bins.forEach((bin, index) => {
    if (bin.score === null) return;
    const [left, right] = extent(bin, sequence, summary).map(x);
    const gap = right - left > 8 ? 0.5 : 0;
    const bar = `M${left + gap} 1V${y(bin.score)}H${Math.max(right - gap, left + 1)}V1z`;
    outlines.set(bin.predicted, (outlines.get(bin.predicted) ?? "") + bar);
    trace += `${bins[index - 1]?.mean == null ? "M" : "L"}${(left + right) / 2} ${y(bin.mean)}`;
  });
  for (const [name, d] of outlines) svg.append(coloured(shape("path", { d }), name, summary));
  if (means) svg.append(shape("path", { d: trace, class: "mean" }));
  if (line !== null) svg.append(shape("line", { x2: ACROSS, y1: y(line), y2: y(line) }));
  return svg;
}

// All of a job's small tracks share one scale, so that they can be compared.
export const smallTrack = (sequence, summary) =>
  track(sequence.bins, sequence, summary, { span: [0, sequence.length], scale: summary.scale });

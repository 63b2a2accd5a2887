// The windows of one sequence: their track, and a page of them.

import { $, bases, brief, count, digits, drawTable, element, label, word } from "./dom.js";
import { state, watch } from "./state.js";
import { binAt, scaleFor, ticks, track } from "./track.js";
import { show, startsIn } from "./view.js";

const STRANDS = { "+": "forward", "-": "reverse", ".": "both" };
const ZOOM = 5;

const percent = (value, [low, high]) => `${(100 * (value - low)) / (high - low)}%`;

function placed(made, side, value, range) {
  made.style[side] = percent(value, range);
  return made;
}

// A band over a window's bases.
function band(name, start, { sequence, span }) {
  const made = placed(element("div", `band ${name}`), "left", start, span);
  made.style.width = percent(span[0] + sequence.width, span);
  made.hidden = start === null;
  return made;
}

function windowRow({ start, end, strand, score, predicted }, { job, view }) {
  const isBest = start === view.sequence.best_start;
  const row = element("tr", "",
    element("td", "", bases(start, end - start), isBest ? element("small", "tag", "best") : ""),
    element("td", "", STRANDS[strand] ?? ""),
    element("td", "number", digits(score)),
    element("td", "calls", label(predicted, job.summary)),
  );
  row.ariaCurrent = start === view.picked;
  return row;
}

function drawPlot({ job: { summary }, view, bins }) {
  const { sequence, span } = view;
  const { threshold, step } = summary;
  const levels = scaleFor(bins, summary);
  const scale = [levels[0], levels.at(-1)];
  const binned = bins.length ? (bins[0].end - bins[0].start - sequence.width) / step + 1 : 1;
  const line = threshold !== null && scale[0] <= threshold && threshold <= scale[1] ? threshold : null;
  $("#track").replaceChildren(
    band("best", sequence.best_start, view),
    band("picked", view.picked, view),
    track(bins, sequence, summary, { span, scale, line, means: binned > 1 }),
  );
  $("#hover").textContent = "";
  $("#scale").replaceChildren(...levels.map((level) => element("span", "", level)));
  const places = ticks(span[0] + 1, span[1], innerWidth < 640 ? 3 : 8).filter(Number.isInteger);
  $("#axis").replaceChildren(...places.map((base) => placed(element("span", "", count(base)), "left", base - 0.5, span)));
  $("#caption").textContent = [
    `Each window of ${count(sequence.width)} bases is drawn at its middle.`,
    summary.both_strands && "It is scored on the strand that scores higher.",
    binned > 1 && `A bar is the best of ${count(binned)} windows, and the solid line is their mean.`,
    line !== null && "The dashed line is the threshold.",
    "Click a bar to list its windows.",
  ].filter(Boolean).join(" ");
}

watch(["view"], ({ view }) => {
  $("#windows-by-score").checked = view?.windowsByScore;
  $("#called").checked = view?.calledOnly;
});

watch(["shown"], ({ shown }) => {
  const sequence = shown?.view.sequence;
  $("#detail").hidden = !sequence;
  if (!sequence) return $("#windows tbody").replaceChildren();
  const { job: { summary }, view, windows } = shown;
  const { id, best_start, width, score, strand } = sequence;
  $("#detail h2").textContent = `Windows of ${brief(id)}`;
  $("#best").hidden = score === null;
  $("#best").textContent = `The best window is ${bases(best_start, width)}, which scores ${digits(score)}`
    + (summary.both_strands ? ` on the ${STRANDS[strand]} strand.` : ".");
  $("#legend").replaceChildren(...summary.classes.map((name) => label(name, summary)));
  [$("#from").value, $("#to").value] = [view.span[0] + 1, view.span[1]];
  drawPlot(shown);
  const turn = (windowsOffset) => show({ windowsOffset });
  drawTable("windows", windows, view.windowsOffset, (each) => windowRow(each, shown), turn);
});

function pointedAt({ clientX }) {
  const { job, view: { sequence, span }, bins } = state.shown;
  const { left, width } = $("#track").getBoundingClientRect();
  const base = span[0] + ((clientX - left) / width) * (span[1] - span[0]);
  const bin = binAt(base, bins, sequence, job.summary);
  return bin && { ...bin, start: bin.best_start ?? bin.start };
}

function within({ length }, from, to) {
  const start = Math.min(Math.max(0, Math.round(from)), length - 1);
  return [start, Math.max(start + 1, Math.min(length, Math.round(to)))];
}

// Zooms in on the window, and lists the windows from it onwards.
function pick(start) {
  const { job: { summary: { step } }, view: { sequence, span: [from, to] } } = state.shown;
  const middle = start + sequence.width / 2;
  const half = Math.max((to - from) / ZOOM / 2, sequence.width, 10 * step);
  const span = 2 * half < to - from ? within(sequence, middle - half, middle + half) : [from, to];
  const windowsOffset = start / step - Math.ceil(startsIn({ sequence, span })[0] / step);
  show({ sequence, span, picked: start, windowsOffset, windowsByScore: false, calledOnly: false });
}

const relist = (changes) => show({ ...changes, windowsOffset: 0 });

$("#track").onpointermove = (event) => {
  const bin = pointedAt(event);
  const what = bin?.score == null ? "no score" : [digits(bin.score), word(bin.predicted)].filter(Boolean).join(", ");
  $("#hover").textContent = bin ? `${bases(bin.start, state.shown.view.sequence.width)}: ${what}` : "";
  const share = event.offsetX / $("#track").clientWidth;
  Object.assign($("#hover").style, { left: `${100 * share}%`, translate: `${-100 * share}%` });
};
$("#track").onpointerleave = () => ($("#hover").textContent = "");
$("#track").onclick = (event) => {
  const bin = pointedAt(event);
  if (bin) pick(bin.start);
};
$("#windows-by-score").onchange = ({ target }) => relist({ windowsByScore: target.checked });
$("#called").onchange = ({ target }) => relist({ calledOnly: target.checked });
$("#zoom-out").onclick = () => relist({ span: [0, state.view.sequence.length] });
$("#span").onsubmit = (event) => {
  event.preventDefault();
  const [from, to] = [$("#from").valueAsNumber, $("#to").valueAsNumber].sort((a, b) => a - b);
  relist({ span: within(state.view.sequence, from - 1, to) });
};

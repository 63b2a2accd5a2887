// The results: a page of sequences, and the windows of one of them.

import { $, api, count, element, latestOnly, paged, reporting } from "./shared.js";
import { track } from "./track.js";

const GREY = "#a9b3c1";
const COLOURS = ["#3b82d6", "#e0662b", "#1a9e77", "#b760b0", "#d9a400", "#56b4e9", "#8c6d4b"];
const STRANDS = { "+": "forward", "-": "reverse", ".": "both" };
const classes = JSON.parse($("#form").dataset.classes);
const newSignal = latestOnly();
let job, chosen, span; // `span` holds the first and last start on show, counted from 1

const digits = (score) => score?.toFixed(3) ?? "–";
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const brief = (name) => (name.length > 80 ? `${name.slice(0, 80)}…` : name);
const lastStart = () => (chosen.windows - 1) * job.summary.step + 1;
const sequencePath = ({ row }) => `jobs/${job.id}/sequences/${row}`;
const spanQuery = () => `start=${span[0] - 1}&end=${span[1]}`;

function colourOf(name) {
  const index = classes.filter((each) => each !== job.summary.background).indexOf(name);
  return index < 0 ? GREY : COLOURS[index % COLOURS.length];
}

function coloured(made, name) {
  made.style.setProperty("--colour", colourOf(name));
  return made;
}

const label = (name) => (name === null ? "no score" : coloured(element("span", "label", name), name));

function sequenceRow(sequence) {
  const { id, promoter_id, windows, score, predicted, probabilities, note } = sequence;
  const title = brief(id) + (promoter_id === null ? "" : ` × ${brief(promoter_id)}`);
  const name = element(windows > 1 ? "button" : "span", "", title);
  const picture = element("td", "wide");
  const verdict = element("td", "", label(predicted));
  if (windows > 1) {
    name.onclick = reporting(() => choose(sequence).then(() => $("#detail h2").focus()));
    const draw = (bins) => picture.append(track(bins, colourOf));
    reporting(() => api(`${sequencePath(sequence)}/track?bins=120`).then(draw))();
  } else {
    picture.append(coloured(element("div", "meter"), predicted));
    picture.style.setProperty("--score", `${100 * score}%`);
    verdict.title = probabilities?.map((p, n) => `${classes[n]}: ${digits(p)}`).join("\n") ?? "";
  }
  const row = element("tr", "",
    element("td", "", name, element("small", "", note)),
    element("td", "number optional", count(sequence.length)),
    element("td", "number optional windows", `${count(sequence.called)} of ${count(windows)}`),
    picture,
    element("td", "number", digits(score)),
    verdict,
  );
  row.dataset.row = sequence.row;
  row.ariaCurrent = sequence.row === chosen?.row;
  return row;
}

const windowRow = ({ start, end, strand, score, predicted }) =>
  element("tr", "",
    element("td", "", `${count(start + 1)}–${count(end)}`),
    element("td", "", STRANDS[strand] ?? ""),
    element("td", "number", digits(score)),
    element("td", "", label(predicted)),
  );

const showSequences = paged("sequences", 10, (page, signal) => {
  const order = $("#by-score").checked ? "score" : "input";
  return api(`jobs/${job.id}/sequences?${page}&order=${order}`, { signal });
}, sequenceRow);

const showWindows = paged("windows", 10, (page, signal) => {
  const query = `${page}&${spanQuery()}&called=${$("#called").checked}`;
  return api(`${sequencePath(chosen)}/windows?${query}`, { signal });
}, windowRow);

async function zoom(from, to) {
  span = [from, to].map((base) => Math.min(Math.max(1, Math.round(base)), lastStart()));
  [$("#from").value, $("#to").value] = span.sort((a, b) => a - b);
  const path = `${sequencePath(chosen)}/track?${spanQuery()}&bins=1000`;
  const [bins] = await Promise.all([api(path, { signal: newSignal() }), showWindows()]);
  const { threshold, step } = job.summary;
  const binned = bins.length ? (bins[0].end - bins[0].start - chosen.width) / step + 1 : 1;
  $("#track").replaceChildren(track(bins, colourOf, { threshold, means: binned > 1 }));
  const ticks = [0, 1, 2, 3, 4].map((n) => Math.round(span[0] + (n * (span[1] - span[0])) / 4));
  $("#axis").replaceChildren(...[...new Set(ticks)].map((n) => element("span", "", count(n))));
  $("#caption").textContent = [
    `Scores of ${count(chosen.width)}-base windows, by their start.`,
    job.summary.both_strands ? "Each is on the strand that scores higher." : "",
    binned > 1 ? `A bar is the best of ${count(binned)}, and the solid line their mean.` : "",
    threshold === null ? "" : "The dashed line is the threshold.",
    "Click to zoom in.",
  ].join(" ");
}

async function choose(sequence) {
  chosen = sequence;
  for (const row of $("#sequences tbody").rows) row.ariaCurrent = +row.dataset.row === chosen.row;
  await zoom(1, lastStart());
  $("#detail h2").textContent = `Windows of ${brief(chosen.id)}`;
  $("#detail").hidden = false;
}

function describe({ sequences, windows, called, step, background, threshold, ...rest }) {
  const slid = windows > sequences;
  const scored = several(sequences, $("#promoters") ? "pair" : "sequence");
  $("#summary").textContent = [
    scored + (slid ? ` in ${count(windows)} windows, at a step of ${count(step)}` : ""),
    background === null ? "." : `; ${count(called)} called.`,
  ].join("");
  const meaning = classes.length === 2 ? `of class ${classes[1]}` : `of not being ${background}`;
  const reached = `${(100 * rest.validation_fpr).toFixed(1)}% of the validation negatives reached`;
  $("#rule").textContent = [
    `The score is the probability ${background === null ? "of the likeliest class" : meaning}.`,
    threshold === null
      ? "The prediction is the likeliest class."
      : `A call needs ${digits(threshold)}, which ${reached}${rest.both_strands ? " on one strand" : ""}.`,
    ...rest.notes,
  ].join(" ");
}

const linkDownload = () => ($("#download").href = `api/jobs/${job.id}/download?table=${$("#table").value}`);

export function hideResults() {
  $("#results").hidden = $("#detail").hidden = true;
}

export async function showResults(finished) {
  [job, chosen] = [finished, null];
  describe(job.summary);
  linkDownload();
  $("#legend").replaceChildren(...classes.map(label));
  $("#sequences-tools").hidden = job.summary.sequences === 1;
  const first = (await showSequences()).find(({ windows }) => windows > 1);
  if (first) await choose(first);
  $("#results").hidden = false;
  $("#results h2").focus({ preventScroll: true });
  $("#results").scrollIntoView();
}

$("#table").onchange = linkDownload;
$("#by-score").onchange = reporting(showSequences);
$("#called").onchange = reporting(showWindows);
$("#zoom-out").onclick = reporting(() => zoom(1, lastStart()));
$("#span").onsubmit = reporting((event) => {
  event.preventDefault();
  return zoom($("#from").valueAsNumber, $("#to").valueAsNumber);
});
$("#track").onclick = reporting(({ clientX }) => {
  const { left, width } = $("#track").getBoundingClientRect();
  const centre = span[0] + ((clientX - left) / width) * (span[1] - span[0]);
  const half = Math.max((span[1] - span[0]) / 10, 5 * job.summary.step);
  return zoom(centre - half, centre + half);
});

// A job's summary, its download, and a page of its sequences.

import { api } from "./api.js";
import { $, MODEL, bases, brief, coloured, count, digits, drawTable, element, label, word } from "./dom.js";
import { reporting, state, watch } from "./state.js";
import { smallTrack } from "./track.js";
import { isWhole, show, viewOf } from "./view.js";

function meter({ score, predicted }, summary) {
  const made = coloured(element("div", "meter"), predicted, summary);
  const [low, high] = summary.scale;
  made.style.setProperty("--score", `${score === null ? 0 : (100 * (score - low)) / (high - low)}%`);
  return made;
}

function sequenceRow(sequence, { job: { summary }, view }) {
  const { id, promoter_id, length, width, windows, called, best_start, score, predicted, note } = sequence;
  const whole = isWhole(sequence);
  const name = element(whole ? "span" : "button", "", [id, promoter_id].filter(Boolean).map(brief).join(" × "));
  if (!whole) name.onclick = () => show(viewOf(sequence)).then(() => $("#detail h2").focus());
  const best = whole ? "whole" : best_start === null ? "–" : bases(best_start, width);
  const row = element("tr", "",
    element("td", "", name, element("small", "", note)),
    element("td", "number optional", count(length)),
    element("td", "number optional windows calls", `${count(called)} of ${count(windows)}`),
    element("td", "wide", whole ? meter(sequence, summary) : smallTrack(sequence, summary)),
    element("td", "number windows best", best),
    element("td", "number", digits(score)),
    element("td", "calls", label(predicted, summary)),
  );
  row.title = sequence.probabilities?.map((p, n) => `${word(MODEL.classes[n])}: ${digits(p)}`).join("\n") ?? "";
  row.ariaCurrent = sequence.row === view.sequence?.row;
  return row;
}

watch(["view"], ({ view }) => ($("#by-score").checked = view?.byScore));

watch(["shown"], ({ shown }) => {
  $("#results").hidden = !shown;
  if (!shown) return $("#sequences tbody").replaceChildren();
  const { job: { inputs, summary }, view, list } = shown;
  $("#inputs").textContent = `${inputs.join(" and ")}:`;
  $("#summary").textContent = summary.counts;
  $("#rule").textContent = [summary.rule, ...summary.notes].join(" ");
  $("#sequences").classList.toggle("sliding", summary.windowed > 0);
  $("#sequences-tools").hidden = summary.sequences === 1;
  drawTable("sequences", list, view.offset, (each) => sequenceRow(each, shown), (offset) => show({ offset }));
});

watch(["job"], ({ job }) => {
  const [hasWindows, hasClasses] = [job?.summary?.windowed > 0, job?.summary?.classes.length > 0];
  document.body.classList.toggle("uncalled", !hasClasses);
  Object.assign($("#table"), { hidden: !hasWindows, value: hasWindows ? "windows" : "sequences" });
});

$("#by-score").onchange = ({ target }) => show({ byScore: target.checked, offset: 0 });

// A browser tells the page nothing of a download that fails, so the job is looked up first.
$("#download").onclick = reporting(async () => {
  const [path, table] = [`jobs/${state.job.id}`, $("#table").value];
  await api(path);
  Object.assign(element("a", ""), { href: `api/${path}/download?table=${table}`, download: "" }).click();
});

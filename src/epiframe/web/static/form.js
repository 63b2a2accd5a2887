// The input: Read Me, Example, Submit and progress.

import { hideResults, showResults } from "./results.js";
import { $, api, reporting } from "./shared.js";

const form = $("#form");
const parts = [...form.querySelectorAll(".part")].map((part) => ({
  ...part.dataset,
  box: part.querySelector("textarea"),
  file: part.querySelector("input"),
  remove: part.querySelector("input + button"),
}));
let running; // its AbortController, while a job runs

// The box is disabled while a file is chosen, so that it is plain which of them will be scored.
function showChoice({ box, file, remove }) {
  box.disabled = file.files.length > 0;
  remove.hidden = !box.disabled;
}

function removeFile(part) {
  part.file.value = "";
  showChoice(part);
}

function formData() {
  const data = new FormData();
  let bytes = 0;
  for (const [name, value] of new FormData(form)) if (value) data.append(name, value);
  for (const { name, title, box, file } of parts) {
    if (!file.files.length && !box.value.trim()) {
      throw Error(`Paste the ${title.toLowerCase()} or choose a file. Example shows the format.`);
    }
    const content = file.files[0] ?? new File([box.value], `The ${title.toLowerCase()} box`);
    data.append(name, content);
    bytes += content.size;
  }
  if (bytes > form.dataset.mostBytes) throw Error(form.dataset.tooLarge);
  return data;
}

function showProgress(stage, share) {
  $("#stage").textContent = share ? `${stage}: ${Math.floor(100 * share)}%` : `${stage}…`;
  if (share) $("progress").value = share;
  else $("progress").removeAttribute("value");
}

// The job's id goes in the address, so that a reload finds the job again.
async function follow(start) {
  running?.abort();
  const { signal } = (running = new AbortController());
  hideResults();
  $("#running").hidden = false;
  showProgress("Sending");
  try {
    let job = await start(signal);
    const stop = () => api(`jobs/${job.id}`, { method: "DELETE" }).catch(() => {});
    signal.onabort = stop;
    history.replaceState(null, "", `#${job.id}`);
    while (job.state === "running") {
      showProgress(job.progress ? "Scoring" : "Reading", job.progress);
      job = await api(`jobs/${job.id}?wait=0.5`, { signal });
    }
    signal.onabort = null;
    if (job.error) throw Error(job.error);
    await showResults(job);
  } finally {
    if (signal === running.signal) $("#running").hidden = true;
  }
}

form.onsubmit = reporting(async (event) => {
  event.preventDefault();
  $("#error").hidden = true;
  hideResults();
  const body = formData();
  await follow((signal) => api("upload?wait=0", { method: "POST", body, signal }));
});

$("#example").onclick = reporting(async () => {
  const example = await api("example");
  for (const part of parts) {
    removeFile(part);
    part.box.value = example[part.name];
  }
});

$("#cancel").onclick = () => {
  running.abort();
  history.replaceState(null, "", location.pathname);
  form.querySelector("[type=submit]").focus();
};
$("#open-readme").onclick = () => $("#readme").showModal();

for (const part of parts) {
  part.file.onchange = () => showChoice(part);
  part.remove.onclick = () => {
    removeFile(part);
    part.box.focus();
  };
  showChoice(part);
}

const [, id] = location.hash.match(/^#([\w-]+)$/) ?? [];
if (id) reporting(follow)((signal) => api(`jobs/${id}`, { signal }));

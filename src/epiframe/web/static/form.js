// The input: Read Me, Example, Submit and progress.

import { api } from "./api.js";
import { $, MODEL } from "./dom.js";
import { cancel, edit, remember, submit } from "./job.js";
import { reporting, state, watch } from "./state.js";

const form = $("#form");
const controls = [...form.querySelectorAll("[name]")];
const parts = [...form.querySelectorAll(".part")].map((part) => ({
  ...part.dataset,
  box: part.querySelector("textarea"),
  picker: part.querySelector(".picker"),
  chosen: part.querySelector(".chosen"),
}));

function drawOption(control, value) {
  if (control.type === "checkbox") return (control.checked = Boolean(value));
  const text = String(value ?? "");
  // A job from the API can have a value that the list lacks.
  if (control.options && ![...control.options].some((each) => each.value === text)) {
    control.add(new Option(text, text));
  }
  if (control.value !== text) control.value = text;
}

watch(["form", "job"], ({ form: { texts, files, options }, job }) => {
  const isRunning = job?.state === "running";
  for (const { name, box, picker, chosen } of parts) {
    if (box.value !== (texts[name] ?? "")) box.value = texts[name] ?? "";
    // So that it is plain which of the two will be scored.
    box.disabled = picker.hidden = Boolean(files[name]);
    chosen.hidden = !files[name];
    chosen.querySelector("b").textContent = files[name]?.name ?? "";
  }
  for (const control of controls) drawOption(control, options[control.name]);
  for (const fields of form.querySelectorAll("fieldset")) fields.disabled = isRunning;
  $("#running").hidden = !isRunning;
  const share = job?.progress;
  $("#stage").textContent = share ? `Scoring: ${Math.floor(100 * share)}%` : "Reading…";
  if (share) $("progress").value = share;
  else $("progress").removeAttribute("value");
});

async function bodyOf({ texts, files, options }) {
  const body = new FormData();
  let bytes = 0;
  for (const [name, value] of Object.entries(options)) if (value || value === 0) body.append(name, value);
  for (const { name, noun } of parts) {
    if (!files[name] && !texts[name]?.trim()) {
      throw Error(`Paste the ${noun} or choose a file. Example shows the format.`);
    }
    const file = files[name] ?? new File([texts[name]], `Pasted ${noun}`);
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw Error(`${file.name} has changed or moved. Remove it, and choose it again.`);
    });
    body.append(name, file);
    bytes += file.size;
  }
  if (bytes > MODEL.most_bytes) throw Error(form.dataset.tooLarge);
  return body;
}

$("#example").onclick = reporting(async () => {
  const example = await api("example");
  const isOwn = ([name, text]) => text.trim() && text !== example[name];
  if (Object.entries(state.form.texts).some(isOwn) && !confirm("Replace your text with the example?")) return;
  edit("files", Object.fromEntries(parts.map(({ name }) => [name, null])));
  edit("texts", example);
  remember();
});

for (const { name, box, picker, chosen } of parts) {
  box.oninput = () => edit("texts", { [name]: box.value });
  picker.onchange = ({ target }) => {
    edit("files", { [name]: target.files[0] });
    target.value = ""; // or the browser would keep a file of its own, and bring it back
  };
  chosen.querySelector("button").onclick = () => {
    edit("files", { [name]: null });
    box.focus();
  };
}
for (const control of controls) {
  const value = () => (control.type === "checkbox" ? control.checked : control.value);
  control.oninput = () => edit("options", { [control.name]: value() });
}
form.onchange = () => remember();
form.onsubmit = (event) => {
  event.preventDefault();
  submit(bodyOf);
};
$("#cancel").onclick = () => {
  cancel();
  form.querySelector("[type=submit]").focus();
};
$("#open-readme").onclick = () => $("#readme").showModal();

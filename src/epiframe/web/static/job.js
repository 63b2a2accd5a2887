// A job's life, and the address that holds its id. Each entry of the history keeps its own text.

import { api } from "./api.js";
import { $, MODEL } from "./dom.js";
import { NO_JOB, action, state, update, watch } from "./state.js";
import { firstView, load } from "./view.js";

const MOST_REMEMBERED = 5e6; // letters; browsers limit an entry of the history
const RETRY_MS = 1500;
const WAITING = { ...NO_JOB, job: { state: "running" } };

const addressedJob = () => location.hash.match(/^#([\w-]+)$/)?.[1];

export function remember(address = location.href) {
  const { texts, files, options } = state.form;
  const kept = Object.entries(texts).filter(([name, text]) => !files[name] && text.length < MOST_REMEMBERED);
  history.replaceState({ texts: Object.fromEntries(kept), options }, "", address);
}

async function follow(signal, id) {
  update(WAITING);
  let job = await api(`jobs/${id}`, { signal });
  update({ form: { ...state.form, options: job.options } });
  while (job.state === "running") {
    update({ job });
    job = await api(`jobs/${id}?wait=0.5`, { signal });
  }
  if (job.error) throw Error(job.error);
  const view = firstView(job);
  update({ job, view, shown: await load(signal, job, view) });
  $("#results h2").focus({ preventScroll: true });
  $("#results").scrollIntoView();
}

function stopRunningJob() {
  const { id, state: stage } = state.job ?? {};
  if (id && stage === "running") api(`jobs/${id}`, { method: "DELETE" }).catch(() => {});
}

// Shows what the address stands for.
export const open = action(async (signal) => {
  update({ ...NO_JOB, form: { texts: {}, files: {}, options: {}, ...history.state } });
  if (addressedJob()) await follow(signal, addressedJob());
});

// The results of the old input go, and Back brings both back.
export const edit = action((_, kind, values) => {
  if (addressedJob()) history.pushState(null, "", location.pathname);
  update({ ...NO_JOB, form: { ...state.form, [kind]: { ...state.form[kind], ...values } } });
});

export const submit = action(async (signal, bodyOf) => {
  const body = await bodyOf(state.form);
  signal.throwIfAborted();
  stopRunningJob();
  remember(location.pathname);
  update(WAITING);
  if ((await api("model", { signal })).fingerprint !== MODEL.fingerprint) {
    throw Error("The server now has another model. Reload the page.");
  }
  const { id } = await api("upload?wait=0", { method: "POST", body, signal });
  remember(`#${id}`);
  await follow(signal, id);
});

export const cancel = action(() => {
  stopRunningJob();
  remember(location.pathname);
  update(NO_JOB);
});

const resume = action((signal) => !state.shown && addressedJob() && follow(signal, addressedJob()));

async function awaitServer(error) {
  while (state.error === error) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const isBack = await api("model").catch(() => false);
    if (isBack && state.error === error) resume();
  }
}

watch(["error"], ({ error }) => {
  Object.assign($("#error"), { hidden: !error, textContent: error?.message ?? "" });
  $("#error").scrollIntoView({ block: "nearest" });
  if (error?.isAway) awaitServer(error);
});

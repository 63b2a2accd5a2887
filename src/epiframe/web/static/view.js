// Which part of a job's results is on show, and the server's answers for it.

import { api } from "./api.js";
import { PAGE } from "./dom.js";
import { action, state, update } from "./state.js";

const SMALL_BINS = 120;
const MOST_BINS = 1000;

export const isWhole = ({ width, length }) => width === length;

// A window stands at its middle. `span` is the stretch of the sequence on show, counted as in BED.
export const startsIn = ({ sequence, span }) =>
  span.map((base) => Math.max(0, Math.ceil(base - sequence.width / 2)));

export const viewOf = (sequence) => ({
  sequence,
  span: sequence && [0, sequence.length],
  picked: null, // the start of the window that was clicked
  windowsOffset: 0,
  windowsByScore: true,
  calledOnly: false,
});

export const firstView = ({ sequences }) => ({
  offset: 0,
  byScore: false,
  ...viewOf(sequences.items.find((each) => !isWhole(each))),
});

export async function load(signal, job, view) {
  const get = (path, query) => api(`jobs/${job.id}/${path}?${new URLSearchParams(query)}`, { signal });
  const page = (offset, byScore) => ({ offset, limit: PAGE, order: byScore ? "score" : "input" });

  async function list() {
    const last = state.shown;
    if (last?.view.offset === view.offset && last.view.byScore === view.byScore) return last.list;
    const { total, items } = await get("sequences", page(view.offset, view.byScore));
    const withBins = async (each) =>
      isWhole(each) ? each : { ...each, bins: await get(`sequences/${each.row}/track`, { bins: SMALL_BINS }) };
    return { total, items: await Promise.all(items.map(withBins)) };
  }

  function detail() {
    const [[start, end], path] = [startsIn(view), `sequences/${view.sequence.row}`];
    const wanted = { ...page(view.windowsOffset, view.windowsByScore), called: view.calledOnly };
    return [
      get(`${path}/track`, { start, end, bins: Math.min(MOST_BINS, innerWidth) }),
      get(`${path}/windows`, { start, end, ...wanted }),
    ];
  }

  const [found, bins, windows] = await Promise.all([list(), ...(view.sequence ? detail() : [])]);
  return { job, view, list: found, bins, windows };
}

export const show = action(async (signal, changes) => {
  update({ view: { ...state.view, ...changes } });
  update({ shown: await load(signal, state.job, state.view) });
});

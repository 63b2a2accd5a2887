// The page's one state. Events change it through `update`, and all that is on show is drawn from it.
//
// A job belongs to the form beside it: whatever changes one of them replaces both.

export const NO_JOB = { job: null, view: null, shown: null };

export const state = {
  form: { texts: {}, files: {}, options: {} }, // each by the name of its field
  job: null, // the server's status of it
  view: null, // the part of its results that the user has asked for
  shown: null, // the last view that arrived, with the server's answers for it
  error: null,
};

const drawers = [];

// Calls `draw` whenever one of these parts of the state is replaced.
export const watch = (names, draw) => drawers.push({ names, draw });

export function update(changes) {
  const changed = (name) => name in changes && changes[name] !== state[name];
  const due = drawers.filter(({ names }) => names.some(changed));
  Object.assign(state, changes);
  for (const { draw } of due) draw(state);
}

// An event handler whose error is shown, until the next one runs.
export const reporting = (work) => async (...given) => {
  update({ error: null });
  try {
    await work(...given);
  } catch (error) {
    if (error.name === "AbortError") return;
    const { shown } = state;
    update({ error, ...(shown && !error.isGone ? { view: shown.view } : NO_JOB) });
  }
};

let latest;

// Likewise, and it aborts the one before it, so that a late answer is never shown.
export const action = (work) => reporting((...given) => {
  latest?.abort();
  latest = new AbortController();
  return work(latest.signal, ...given);
});

// Users' text reaches the page only through `append` and `textContent`, so it stays text.

export const $ = (selector) => document.querySelector(selector);
export const MODEL = JSON.parse($("#form").dataset.model);
export const PAGE = 10;

const DIGITS = MODEL.measurement ? { maximumSignificantDigits: 4 } : { minimumFractionDigits: 3 };
const GREY = "#a9b3c1";
const COLOURS = ["#3b82d6", "#e0662b", "#1a9e77", "#b760b0", "#d9a400", "#56b4e9", "#8c6d4b"];

export const count = (number) => number.toLocaleString("en");
export const digits = (score) => score?.toLocaleString("en", DIGITS) ?? "–";
export const word = (name) => (Object.hasOwn(MODEL.words, name) ? MODEL.words[name] : name);
export const brief = (name) => (name.length > 80 ? `${name.slice(0, 50)}…${name.slice(-29)}` : name);
export const bases = (start, width) => `${count(start + 1)}–${count(start + width)}`;

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function coloured(made, name, { classes, background }) {
  const index = classes.length ? classes.filter((each) => each !== background).indexOf(name) : 0;
  made.style.setProperty("--colour", index < 0 ? GREY : COLOURS[index % COLOURS.length]);
  return made;
}

export const label = (name, summary) =>
  name === null ? "no score" : coloured(element("span", "label", word(name)), name, summary);

// `row` makes an item's <tr>, and `turn` is given the offset of another page.
export function drawTable(name, { total, items }, offset, row, turn) {
  $(`#${name} tbody`).replaceChildren(...items.map(row));
  const [place, previous, next] = $(`#${name}-pager`).children;
  place.textContent = total ? `${bases(offset, items.length)} of ${count(total)}` : "None";
  const turns = [[previous, Math.max(0, offset - PAGE)], [next, offset + PAGE]];
  for (const [button, to] of turns) {
    const exists = to !== offset && to < total;
    button.hidden = total === items.length;
    button.ariaDisabled = !exists; // `disabled` would drop the keyboard's focus
    button.onclick = exists ? () => turn(to) : null;
  }
}

// Users' text reaches the page only through `append` and `textContent`, so it stays text.

export const $ = (selector) => document.querySelector(selector);
export const count = (number) => number.toLocaleString("en");

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export async function api(path, options) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : Error("The server does not answer. Is it running?");
  });
  if (!response.ok) throw Error((await response.json()).detail);
  return response.status === 204 ? null : response.json();
}

// An event handler whose errors appear on the page.
export const reporting = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    if (error.name === "AbortError") return;
    Object.assign($("#error"), { hidden: false, textContent: error.message });
    $("#error").scrollIntoView({ block: "nearest" });
  }
};

// A function that gives a new signal and aborts the last, so that late answers are never shown.
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}

// Fills a table a page at a time. `load` returns the API's page, and `row` makes an item's <tr>.
export function paged(name, size, load, row) {
  const [label, previous, next] = $(`#${name}-pager`).children;
  const newSignal = latestOnly();
  async function show(offset) {
    const { total, items } = await load(`offset=${offset}&limit=${size}`, newSignal());
    $(`#${name} tbody`).replaceChildren(...items.map(row));
    const shown = `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}`;
    label.textContent = total ? shown : "None";
    for (const [button, to] of [[previous, offset - size], [next, offset + size]]) {
      const exists = to >= 0 && to < total;
      button.hidden = total <= size;
      button.ariaDisabled = !exists; // `disabled` would drop the keyboard's focus
      button.onclick = exists ? reporting(() => show(to)) : null;
    }
    return items;
  }
  return () => show(0);
}

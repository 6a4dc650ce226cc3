// A search box over `/v1/items` or `/v1/users`, with a row for each match.

import { address, link } from "../lib/address.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { panel } from "./panel.js";
import { longRows } from "./rows.js";
import { orElse } from "./widgets.js";

const MATCHES = 30;

// A user whose returns cancel out has nothing to show.
const opener = (matches) => matches.find((match) => match.items !== 0) ?? matches[0];

/** Enter calls `onEnter(first match, text)`, and `onFound(matches)` follows every search. */
export function picker(what, { placeholder, row, onEnter, onFound }) {
  const box = h("input", {
    type: "search",
    maxlength: 200,
    placeholder,
    "aria-label": placeholder,
    oninput: search,
  });
  const rows = longRows("Matches");
  let matches = [];
  const draw = () => rows.draw(orElse(matches.map(row), "Nothing matches."));
  const results = panel(
    rows.list,
    () => get(what, { q: box.value, n: MATCHES }),
    (answer) => {
      matches = answer[what];
      draw();
      onFound?.(matches);
    },
  );

  async function search() {
    await results.reload();
    rows.list.scrollTop = 0;
  }

  async function submit(event) {
    event.preventDefault();
    await search();
    if (!rows.list.hidden && box.value.trim()) onEnter(matches[0], box.value.trim());
  }

  function clear() {
    box.value = "";
    search();
  }

  const element = h("form.stack.tight", { onsubmit: submit }, box);
  return {
    parts: [element, results.element],
    list: rows.list,
    draw,
    clear,
    reload: results.reload,
  };
}

/**
 * The picker of a view that shows one user or item, by `open(id)`. Where the address names none,
 * the last one or the first match opens, and is written into the address for Back to return to.
 */
export function subjectPicker(view, field, { placeholder, row, open }) {
  let current = null;

  function openFromAddress(otherwise) {
    const { view: shown, query } = address();
    current = query.get(field) ?? current ?? otherwise ?? null;
    if (shown !== view || current === null) return;
    history.replaceState(null, "", link(view, { [field]: current }));
    open(current);
  }

  const search = picker(view, {
    placeholder,
    row,
    onEnter: (match, text) => (location.hash = link(view, { [field]: match?.[field] ?? text })),
    onFound: (matches) =>
      current === null && address().view === view && openFromAddress(opener(matches)?.[field]),
  });

  function show() {
    openFromAddress();
    search.reload();
  }

  return { ...search, show };
}

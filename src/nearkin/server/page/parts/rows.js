// A long list of rows, of which Tab visits one. The up and down arrows reach the others.

import { fill, h } from "../lib/dom.js";

const stopsIn = (parent) => parent.querySelectorAll("[data-control]:not([data-by-arrow])");

export function longRows(name) {
  const list = h("ul.rows.scrolling", {
    "aria-label": name,
    "aria-description": "Up and down arrows move between rows.",
  });
  let current = null;

  function enter(row) {
    for (const stop of current ? stopsIn(current) : []) stop.tabIndex = -1;
    for (const stop of stopsIn(row)) stop.tabIndex = 0;
    current = row;
  }

  list.addEventListener("focusin", ({ target }) => target !== list && enter(target.closest("li")));
  list.addEventListener("keydown", (event) => {
    const row = {
      ArrowUp: current?.previousElementSibling,
      ArrowDown: current?.nextElementSibling,
    }[event.key];
    if (!row) return;
    event.preventDefault();
    (
      row.querySelector(`[data-control="${event.target.dataset.control}"]`) ?? stopsIn(row)[0]
    ).focus();
  });

  function draw(rows) {
    // Rows out of sight have only a guessed height, so the scroll position alone would drift.
    const top = list.getBoundingClientRect().top;
    const offset = (row) => row.getBoundingClientRect().bottom - top;
    const first = list.scrollTop ? [...list.children].findIndex((row) => offset(row) > 0) : -1;
    const before = first >= 0 && offset(list.children[first]);
    fill(list, rows);
    if (list.children[first]) list.scrollTop += offset(list.children[first]) - before;
    for (const stop of stopsIn(list)) stop.tabIndex = -1;
    enter(list.querySelector("li:focus-within") ?? list.firstElementChild);
  }

  return { list, draw };
}

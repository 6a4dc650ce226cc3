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
    fill(list, rows);
    for (const stop of stopsIn(list)) stop.tabIndex = -1;
    enter(list.querySelector("li:focus-within") ?? list.firstElementChild);
  }

  return { list, draw };
}

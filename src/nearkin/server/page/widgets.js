// The parts that the views share.

import { get } from "./api.js";
import { fill, h, latest, number } from "./dom.js";

export const nameOf = (entry) => entry.title ?? entry.item;
export const link = (view, query) => `#${view}?${new URLSearchParams(query)}`;
export const empty = (text) => h("li.empty", {}, text);

export function card(title, tools, ...children) {
  const heading = h("div.heading", {}, h("h2", {}, title), tools);
  return h("section.card", { "aria-label": title }, heading, ...children);
}

/** A tile with initials, whose color follows from `group`. */
export function tile(name, group = name) {
  const hue = [...group].reduce((sum, letter) => (sum * 131 + letter.codePointAt(0)) % 359, 7);
  const words = name.replace(/^(the|an?) /i, "").match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const initials = words.length > 1 ? words.map(([first]) => first) : [...words[0]];
  return h("span.tile", { "--hue": hue, "aria-hidden": "true" }, initials.slice(0, 2).join(""));
}

/** An item's tile and name, which leads to the items like it. */
export function itemLabel(entry, detail = entry.categories?.join(" · ")) {
  const href = link("items", { item: entry.item });
  return [
    tile(nameOf(entry), entry.categories?.[0]),
    h(
      "div.label",
      {},
      h("a.name", { href, "data-key": `name ${entry.item}` }, nameOf(entry)),
      detail ? h("div.detail", {}, detail) : null,
    ),
  ];
}

export function meter(value, largest) {
  const share = `${Math.min(100, (100 * Math.abs(value)) / (Math.abs(largest) || 1))}%`;
  return h("span.meter", {}, h("span.track", { "--share": share }), number(value));
}

function starValues([lowest, highest]) {
  if (lowest === highest) return [highest];
  const first = lowest >= 0 && lowest <= highest / 5 ? highest / 5 : lowest;
  return [0, 1, 2, 3].map((step) => first + (step * (highest - first)) / 4).concat(highest);
}

/**
 * Five stars, or one toggle for events. Choosing the present value calls `choose(null)`.
 * The stars are one stop for Tab, and the arrow keys move among them.
 */
export function rater(info, entry, present, choose) {
  const name = nameOf(entry);
  if (info.kind === "events") {
    const has = present != null;
    return h(
      "button.pill",
      {
        "aria-label": `${has ? "Remove" : "Add"} ${name}`,
        "data-key": `rate ${entry.item}`,
        onclick: () => choose(has ? null : 1),
      },
      has ? "Remove" : "Add",
    );
  }
  const values = starValues(info.scale);
  const stop = Math.max(0, values.indexOf(present));
  const stars = values.map((value, place) =>
    h(
      present != null && value <= present ? "button.lit" : "button",
      {
        "aria-label": `Rate ${name} ${number(value)}`,
        "aria-pressed": String(value === present),
        "data-key": `rate ${place} ${entry.item}`,
        tabindex: place === stop ? 0 : -1,
        title: value === present ? "Remove this rating" : number(value),
        onclick: () => choose(value === present ? null : value),
        onkeydown: (event) =>
          stars[place + { ArrowLeft: -1, ArrowRight: 1 }[event.key]]?.focus(),
      },
    ),
  );
  return h("div.stars", { role: "toolbar", "aria-label": `Rating of ${name}` }, stars);
}

/** A search box over `/v1/items` or `/v1/users`, with a row for each match. */
export function finder(what, placeholder, row) {
  const list = h("ul.rows.scrolling", { "aria-label": "Matches" });
  let matches = [];
  const draw = () => fill(list, matches.length ? matches.map(row) : empty("Nothing matches."));
  const search = latest(
    (q) => get(what, { q, n: 30 }),
    (answer) => {
      matches = answer[what];
      draw();
      list.scrollTop = 0;
    },
  );
  const box = h("input", {
    type: "search",
    maxlength: 200,
    placeholder,
    "aria-label": placeholder,
    oninput: () => search(box.value),
  });
  return { parts: [box, list], draw, ready: search(""), first: () => matches[0] };
}

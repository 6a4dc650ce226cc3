// The controls that add an item to a history, or take it out.

import { once } from "../lib/clicks.js";
import { h } from "../lib/dom.js";
import { info, rated } from "../lib/info.js";
import { number } from "../lib/text.js";
import { nameOf } from "./widgets.js";

/** A button that shows the first word of `verb`. `id` tells apart rows of the same item. */
export const rowButton = (verb, entry, change, id = entry.item) =>
  h(
    "button.pill",
    {
      "aria-label": `${verb} ${nameOf(entry)}`,
      "data-control": "change",
      "data-for": id,
      onclick: once(change),
    },
    verb.split(" ")[0],
  );

function starValues([lowest, highest]) {
  if (lowest === highest) return [highest];
  const first = lowest >= 0 && lowest <= highest / 5 ? highest / 5 : lowest;
  return [0, 1, 2, 3].map((step) => first + (step * (highest - first)) / 4).concat(highest);
}

/** Five stars, which are one stop for Tab. Choosing the present value calls `choose(null)`. */
export function stars(entry, present, choose) {
  const name = nameOf(entry);
  const values = starValues(info.scale);
  const stop = Math.max(0, values.indexOf(present));
  const buttons = values.map((value, place) =>
    h(present != null && value <= present ? "button.lit" : "button", {
      "aria-label": `Rate ${name} ${number(value)}`,
      "aria-pressed": String(value === present),
      "data-control": `star ${place}`,
      "data-for": entry.item,
      "data-by-arrow": place !== stop,
      tabindex: place === stop ? 0 : -1,
      title: value === present ? "Remove this rating" : number(value),
      onclick: once(() => choose(value === present ? null : value)),
      onkeydown: (event) => buttons[place + { ArrowLeft: -1, ArrowRight: 1 }[event.key]]?.focus(),
    }),
  );
  return h("div.stars", { role: "toolbar", "aria-label": `Rating of ${name}` }, buttons);
}

/** Stars for ratings. For events, a button that chooses 1 or null. */
export function rater(entry, present, choose) {
  if (rated()) return stars(entry, present, choose);
  return present == null
    ? rowButton("Add", entry, () => choose(1))
    : rowButton("Remove", entry, () => choose(null));
}

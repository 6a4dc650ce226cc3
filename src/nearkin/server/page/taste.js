// The view where a visitor rates a few items. Nothing is written to the store.

import { fill, h } from "./dom.js";
import { recommendations } from "./list.js";
import { card, empty, finder, itemLabel, rater } from "./widgets.js";

export function tasteView(info) {
  const rates = info.kind === "ratings";
  const chosen = new Map();
  const mine = h("ul.rows.scrolling");

  const control = (entry) =>
    rater(info, entry, chosen.get(entry.item)?.rating, (rating) => {
      if (rating === null) chosen.delete(entry.item);
      else chosen.set(entry.item, { ...entry, rating });
      search.draw();
      update();
    });
  const row = (entry) => h("li", {}, itemLabel(entry), control(entry));
  const search = finder("items", "Search the catalog", row);
  const list = recommendations(info, "Recommended for you", control);
  const startOver = () => {
    chosen.clear();
    search.draw();
    update();
  };
  const clear = h("button.quiet", { onclick: startOver }, "Start over");

  function update() {
    const entries = [...chosen.values()].reverse();
    clear.hidden = !entries.length;
    const invitation = `${rates ? "Rate" : "Add"} a few items and watch the list change. They are not stored.`;
    fill(mine, entries.length ? entries.map(row) : empty(invitation));
    const history = entries.map(({ item, rating }) => (rates ? { item, rating } : { item }));
    return list.show({ history });
  }

  const element = h(
    "div.columns.taste",
    {},
    h(
      "div.stack",
      {},
      card(rates ? "Rate what you know" : "Add what you like", null, search.parts),
      card(rates ? "Your ratings" : "Your items", clear, mine),
    ),
    list.card,
  );
  return { element, show: update };
}

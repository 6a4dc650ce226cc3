// The view where a visitor rates a few items. The browser keeps them, and the store never does.

import { get, post } from "../lib/api.js";
import { once } from "../lib/clicks.js";
import { h } from "../lib/dom.js";
import { info, rated } from "../lib/info.js";
import { saved } from "../lib/saved.js";
import { panel } from "../parts/panel.js";
import { picker } from "../parts/picker.js";
import { rater } from "../parts/rater.js";
import { recommendations } from "../parts/recommendations.js";
import { longRows } from "../parts/rows.js";
import { card, itemLabel, orElse } from "../parts/widgets.js";

export function tasteView() {
  // Pairs of an item and its rating, oldest first. Read anew, since other tabs add to them.
  const kept = saved("localStorage", `taste ${info.scale ?? "events"}`);
  const chosen = () => new Map(kept.get());

  function choose(item, rating) {
    const ratings = chosen();
    if (rating === null) ratings.delete(item);
    else ratings.set(item, rating);
    kept.set([...ratings]);
    search.draw();
    mine.reload();
    list.show();
  }

  const control = (entry) =>
    rater(entry, chosen().get(entry.item), (rating) => choose(entry.item, rating));
  const row = (entry) => h("li", {}, itemLabel(entry), control(entry));
  const search = picker("items", {
    placeholder: "Search the catalog",
    row,
    onEnter: () => search.list.querySelector("button[tabindex='0']")?.focus(),
  });

  async function described() {
    const ids = [...chosen().keys()].reverse();
    const { items } = ids.length ? await get("items", { item: ids, n: ids.length }) : { items: [] };
    return ids.map((item) => items.find((entry) => entry.item === item) ?? { item });
  }

  const title = rated() ? "Your ratings" : "Your items";
  const invitation =
    `${rated() ? "Rate" : "Add"} a few items and watch the list change. ` +
    "They are kept in this browser only.";
  const rows = longRows(title);
  const mine = panel(rows.list, described, (entries) =>
    rows.draw(orElse(entries.map(row), invitation)),
  );

  const history = () =>
    [...chosen()].map(([item, rating]) => (rated() ? { item, rating } : { item }));
  const list = recommendations("Recommended for you", {
    voice: "you",
    request: (path, _, fields) => post(path, { history: history(), ...fields }),
    control,
  });

  function startOver() {
    kept.set(null);
    search.clear();
    mine.reload();
    list.clearRules();
  }

  const side = h(
    "div.stack",
    {},
    card(rated() ? "Rate what you know" : "Add what you like", null, search.parts),
    card(title, h("button.quiet", { onclick: once(startOver) }, "Start over"), mine.element),
  );

  function show() {
    search.reload();
    mine.reload();
    list.show();
  }

  return { element: h("div.columns", {}, side, list.element), show };
}

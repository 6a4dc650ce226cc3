// The view of one item: what the catalog says, the items like it, and what is bought with it.

import { get, put } from "../lib/api.js";
import { once } from "../lib/clicks.js";
import { fill, h } from "../lib/dom.js";
import { mayWrite, rated } from "../lib/info.js";
import { number, people } from "../lib/text.js";
import { rankedList } from "../parts/list.js";
import { panel } from "../parts/panel.js";
import { subjectPicker } from "../parts/picker.js";
import { badge, card, facts, hint, itemLabel, meter, nameOf, tile } from "../parts/widgets.js";
import { writer } from "../parts/writer.js";

async function similar(item, rules) {
  const { neighbors } = await get("similar", { item, n: 12, ...rules });
  return neighbors.map((near) => ({
    ...near,
    item: near.id,
    why: near.common ? `${people(near.common)} in common` : "Alike in the catalog",
    largest: Math.max(...neighbors.map((each) => each.similarity)),
  }));
}

export function itemsView() {
  const heading = h("h2.subject");
  const picture = h("span");
  const details = h("div.stack.tight");
  const writes = writer(() => Promise.all([about.reload(), search.reload()]));

  function availability({ item, available }) {
    const onclick = once(() => writes.run(() => put("items", [{ item, available: !available }])));
    const text = available ? "Mark as unavailable" : "Mark as available";
    return h("button.pill", { "data-control": "availability", onclick }, text);
  }

  function describe({ items: [entry] }, item) {
    lists.hidden = !entry;
    heading.textContent = entry ? nameOf(entry) : `Unknown item ${item}`;
    if (!entry) return fill(details, hint("Neither the catalog nor any history has this id."));
    fill(picture, tile(nameOf(entry)));
    fill(
      details,
      h(
        "div.heading",
        {},
        badge(entry.available ? "available" : "unavailable"),
        mayWrite() && availability(entry),
      ),
      facts([
        ["Id", item],
        entry.categories.length > 0 && ["Categories", entry.categories.join(", ")],
        entry.people != null && [rated() ? "Rated by" : "Chosen by", people(entry.people)],
        ...Object.entries(entry.attributes),
      ]),
    );
  }

  const about = panel(details, (item) => get("items", { item }), describe);
  const alike = rankedList("Items like it", {
    ask: similar,
    none: "No similar items yet.",
    usual: ["neighbors", "alike"],
    control: (entry) => meter(entry.similarity, entry.largest, number(entry.similarity)),
  });
  const together = rankedList("Bought with it", {
    ask: async (item, rules) => (await get("bought-together", { item, ...rules })).items,
    none: "Too few orders hold it with anything else.",
    usual: ["baskets"],
  });
  const shown = rated() ? [alike] : [alike, together];
  const lists = h(
    "div.grid",
    {},
    shown.map((list) => list.element),
  );
  const hero = h(
    "div.card",
    {},
    h("div.hero", {}, picture, heading),
    about.element,
    writes.element,
  );
  const subject = h("div.stack", { hidden: true }, hero, lists);

  function open(item) {
    heading.textContent = `Item ${item}`;
    fill(picture);
    writes.clear();
    subject.hidden = lists.hidden = false;
    for (const part of [about, ...shown]) part.show(item);
  }

  const row = (entry) => h("li", {}, itemLabel(entry));
  const search = subjectPicker("items", "item", { placeholder: "Search the catalog", row, open });
  return {
    element: h("div.columns.items", {}, card("Pick an item", null, search.parts), subject),
    show: search.show,
  };
}

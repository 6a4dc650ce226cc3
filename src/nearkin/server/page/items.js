// The view that walks from an item to the items like it.

import { get } from "./api.js";
import { counted, fill, h, latest } from "./dom.js";
import { card, empty, finder, itemLabel, meter, nameOf, tile } from "./widgets.js";

export function itemsView() {
  const search = finder("items", "Search the catalog", (entry) => h("li", {}, itemLabel(entry)));
  const subject = h("div.hero");
  const neighbors = h("ol.rows");
  let item = null;

  const update = latest(
    () => Promise.all([get("items", { q: item, n: 1 }), get("similar", { item, n: 12 })]),
    ([found, similar]) => {
      const entry = found.items.find((match) => match.item === item) ?? { item, categories: [] };
      const facts = [`Item ${item}`, ...entry.categories, entry.available === false && "unavailable"];
      fill(
        subject,
        tile(nameOf(entry), entry.categories[0]),
        h("div.label", {}, h("h2.subject", {}, nameOf(entry)), h("p.hint", {}, facts.filter(Boolean).join(" · "))),
      );
      const rows = similar.neighbors.map((near) =>
        h(
          "li",
          {},
          itemLabel({ ...near, item: near.id }, `${counted(near.common, "person", "people")} in common`),
          meter(near.similarity, similar.neighbors[0].similarity),
        ),
      );
      fill(neighbors, rows.length ? rows : empty("No similar items yet."));
    },
  );

  async function show(query) {
    await search.ready;
    item = query.get("item") ?? item ?? search.first()?.item ?? null;
    if (item !== null) await update();
  }
  const element = h(
    "div.columns.items",
    {},
    card("Pick an item", null, search.parts),
    h("div.stack", {}, subject, card("Items like it", h("p.hint", {}, "similarity"), neighbors)),
  );
  return { element, show };
}

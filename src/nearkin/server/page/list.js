// The list of recommendations, which shows how each item moved since the last one.

import { askAbout } from "./api.js";
import { fill, h, latest } from "./dom.js";
import { picture } from "./why.js";
import { card, empty, itemLabel, nameOf } from "./widgets.js";

const calm = matchMedia("(prefers-reduced-motion: reduce)");

function movement(before, now) {
  if (before === undefined) return h("span.move.new", {}, "new");
  if (before === now) return null;
  const [kind, arrow] = before > now ? ["up", "▲"] : ["down", "▼"];
  return h(`span.move.${kind}`, { title: `Was number ${before + 1}` }, arrow + Math.abs(before - now));
}

/** `control(entry)` gives each row's rating control, if any. Call `show(who)` to fill the list. */
export function recommendations(info, title, control) {
  const list = h("ol.rows.ranked");
  const status = h("p.hint", { role: "status" });
  const category = h(
    "select",
    { "aria-label": "Category", onchange: () => show(asked) },
    h("option", { value: "" }, "All categories"),
    info.categories.map((name) => h("option", { value: name }, name)),
  );
  let asked = null;
  let shown = { list: null, rows: new Map() };

  function row(entry, place, who, before) {
    const panel = h("div.why", { hidden: true });
    const toggle = async () => {
      const opening = panel.hidden;
      if (opening) fill(panel, picture(await askAbout("explanations", who, { item: entry.item })));
      panel.hidden = !opening;
      button.setAttribute("aria-expanded", opening);
    };
    const button = h(
      "button.pill",
      {
        "aria-expanded": "false",
        "aria-label": `Why ${nameOf(entry)}?`,
        "data-key": `why ${entry.item}`,
        onclick: toggle,
      },
      "Why?",
    );
    return h(
      "li",
      {},
      h("span.rank", {}, String(place + 1), before && movement(before.get(entry.item)?.place, place)),
      itemLabel(entry, entry.why),
      h(
        "div.actions",
        {},
        entry.source !== "neighbors" && h("span.badge", {}, entry.source.replace("_", " ")),
        control(entry),
        button,
      ),
      panel,
    );
  }

  function draw({ who, items }) {
    const name = JSON.stringify([who.user, category.value]);
    const before = shown.list === name ? shown.rows : null;
    const tops = new Map([...(before ?? [])].map(([item, { element }]) => [item, element.offsetTop]));
    const rows = new Map(
      items.map((entry, place) => [entry.item, { place, element: row(entry, place, who, before) }]),
    );
    shown = { list: name, rows };
    const elements = [...rows.values()].map(({ element }) => element);
    fill(list, elements.length ? elements : empty("Nothing to recommend yet."));
    const personal = items.filter((entry) => entry.source === "neighbors").length;
    status.textContent = personal
      ? `${personal} of ${items.length} come from similar users and items.`
      : "Nothing personal yet: these are popular with everyone.";
    status.hidden = !items.length;
    if (!before || calm.matches) return;
    for (const [item, { element }] of rows) {
      const shift = tops.get(item) - element.offsetTop;
      const start = tops.has(item) ? { transform: `translateY(${shift}px)` } : { opacity: 0 };
      element.animate([start, {}], { duration: 350, easing: "ease-out" });
    }
  }

  const show = latest(async (who) => {
    asked = who;
    const options = { why: true, category: category.value || null };
    return { who, ...(await askAbout("recommendations", who, options)) };
  }, draw);

  return { card: card(title, info.categories.length > 0 && category, status, list), show };
}

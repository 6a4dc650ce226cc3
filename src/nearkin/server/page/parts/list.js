// A ranked list of items, with its rules. It shows how each item moved since the last time.

import { fill, h } from "../lib/dom.js";
import { words } from "../lib/text.js";
import { panel } from "./panel.js";
import { listRules } from "./rules.js";
import { badge, card, hint, itemLabel, nameOf, orElse } from "./widgets.js";

const calm = matchMedia("(prefers-reduced-motion: reduce)");

function movement(before, now) {
  if (before === undefined) return h("span.move", {}, "new");
  if (before === now) return null;
  const [kind, arrow] = before > now ? ["up", "▲"] : ["down", "▼"];
  return h(
    `span.move.${kind}`,
    { title: `Was number ${before + 1}` },
    arrow + Math.abs(before - now),
  );
}

function slide(element, from) {
  const start =
    from === undefined
      ? { opacity: 0 }
      : { transform: `translateY(${from - element.offsetTop}px)` };
  element.animate([start, {}], { duration: 350, easing: "ease-out" });
}

/** A button, and the place below its row where `explain()` is shown. */
function whyParts(entry, explain) {
  const body = h("div.stack.tight");
  const why = panel(body, explain, (picture) => fill(body, picture));
  const place = h("div.well.why", { hidden: true }, why.element);
  const button = h(
    "button.pill",
    {
      "aria-expanded": "false",
      "aria-label": `Why ${nameOf(entry)}?`,
      "data-control": "why",
      "data-for": entry.item,
    },
    "Why?",
  );
  button.onclick = () => {
    place.hidden = !place.hidden;
    button.ariaExpanded = !place.hidden;
    if (!place.hidden) why.reload();
  };
  return [button, place];
}

/**
 * `ask(subject, rules)` gives the entries, and those from a source other than `usual` get a badge.
 * Optional: `summary(entries)`, `control(entry, subject)` and `explain(entry, subject, rules)`.
 */
export function rankedList(title, { ask, none, usual, summary, control, explain }) {
  const list = h("ol.rows.ranked");
  const status = hint();
  const rules = listRules(() => content.reload());
  let shown = { subject: null, rows: null };

  function row(entry, place, subject, asked, before) {
    const [why, picture] = explain ? whyParts(entry, () => explain(entry, subject, asked)) : [];
    const source =
      entry.source && !usual.includes(entry.source) ? badge(words(entry.source)) : null;
    return h(
      "li",
      {},
      h(
        "span.rank",
        {},
        String(place + 1),
        before && movement(before.get(entry.item)?.place, place),
      ),
      itemLabel(entry, entry.why),
      h("div.actions", {}, source, control?.(entry, subject), why),
      picture,
    );
  }

  function draw({ entries, asked }, subject) {
    const before = shown.subject === subject ? shown.rows : null;
    const tops = new Map(
      [...(before ?? [])].map(([item, { element }]) => [item, element.offsetTop]),
    );
    const rows = new Map(
      entries.map((entry, place) => [
        entry.item,
        { place, element: row(entry, place, subject, asked, before) },
      ]),
    );
    shown = { subject, rows };
    const elements = [...rows.values()].map(({ element }) => element);
    fill(
      list,
      orElse(elements, Object.keys(asked).length ? "Nothing is left under these rules." : none),
    );
    status.textContent = (entries.length && summary?.(entries)) || "";
    if (before && !calm.matches)
      rows.forEach(({ element }, item) => slide(element, tops.get(item)));
  }

  async function load(subject) {
    rules.update();
    const asked = rules.value();
    return { entries: await ask(subject, asked), asked };
  }

  const content = panel(h("div", {}, status, list), load, draw);
  const element = card(title, rules.tools, rules.parts, content.element);
  element.classList.add("list");
  return { element, show: content.show, clearRules: rules.clear };
}

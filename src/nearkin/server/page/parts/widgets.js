// The small parts that the views share.

import { link } from "../lib/address.js";
import { h } from "../lib/dom.js";

export const nameOf = (entry) => entry.title ?? entry.item;
export const hint = (...text) => h("p.hint", {}, text);
export const badge = (text) => h("span.badge", {}, text);
export const problem = (text) => h("p.problem", { role: "alert" }, text);
export const orElse = (rows, text) => (rows.length ? rows : h("li.note", {}, text));
export const option = (value, text = value) => h("option", { value }, text);
export const labelled = (text, control) => h("label.field", {}, h("span", {}, text), control);

export function card(title, tools, ...children) {
  const heading = h("div.heading", {}, h("h2", {}, title), tools);
  return h("section.card", { "aria-label": title }, heading, children);
}

/** Names with their values. A pair that is false is left out. */
export function facts(pairs) {
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl.facts", {}, pairs.filter(Boolean).map(fact));
}

/** A tile with a name's initials, in a color that follows from it. */
export function tile(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 131 + letter.codePointAt(0)) % 359, 7);
  const words = name.replace(/^(the|an?) /i, "").match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const initials = words.length > 1 ? words.map(([first]) => first) : [...words[0]];
  return h("span.tile", { "--hue": hue, "aria-hidden": "true" }, initials.slice(0, 2).join(""));
}

function label(href, name, detail, mark) {
  const anchor = h("a.name", { href, "data-control": "name", "data-for": href }, name);
  return h("div.label", {}, anchor, mark, detail ? h("div.detail", {}, detail) : null);
}

/** An item's tile and name, which leads to its view. */
export const itemLabel = (entry, detail = entry.categories?.join(" · ")) => [
  tile(nameOf(entry)),
  label(
    link("items", { item: entry.item }),
    nameOf(entry),
    detail,
    entry.available === false && badge("unavailable"),
  ),
];

export const userLabel = (user, detail) => label(link("users", { user }), user, detail);

export function meter(value, largest, text) {
  const share = `${Math.min(100, (100 * Math.abs(value)) / (Math.abs(largest) || 1))}%`;
  return h("span.meter", {}, h("span.track", { "--share": share }), text);
}

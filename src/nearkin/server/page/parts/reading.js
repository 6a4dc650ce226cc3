// How a file was read: its first rows as they would be stored, and the reader's account of it.

import { h } from "../lib/dom.js";
import { facts } from "./widgets.js";

function section([title, pairs]) {
  // The reader aligns its facts with spaces, for a terminal.
  const plain = pairs.map(([name, text]) => [name, text.trim().replaceAll(/ {2,}/g, " · ")]);
  return h("div", {}, h("h4", {}, title), facts(plain));
}

function table({ header, rows }) {
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  const body = rows.map((row) => line("td", row));
  return h("table.sample", {}, h("thead", {}, line("th", header)), h("tbody", {}, body));
}

export const reading = ({ sections, notices, sample }) => [
  h("h3", {}, "How it was read"),
  notices.map((text) => h("p.notice", {}, text)),
  h("div.wide", { tabindex: 0, role: "group", "aria-label": "The first rows" }, table(sample)),
  h("div.sections", {}, Object.entries(sections).map(section)),
];

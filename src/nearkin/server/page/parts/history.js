// A user's stored lines. One that is removed leaves a row to undo that by.

import { get, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { rated } from "../lib/info.js";
import { capitalized, counted, moment, number } from "../lib/text.js";
import { panel } from "./panel.js";
import { rowButton, stars } from "./rater.js";
import { longRows } from "./rows.js";
import { card, hint, itemLabel, nameOf, orElse } from "./widgets.js";

const newestFirst = (a, b) => b.time - a.time || b.line - a.line;
const typeOf = (line) =>
  line.quantity < 0 && line.event !== "refund" ? "return" : (line.event ?? "purchase");
const amountOf = (line) =>
  rated() ? `★ ${number(line.rating)}` : `× ${number(line.quantity ?? 1)}`;

/**
 * `editing()` says whether to show controls, and `write` runs a change.
 * `onLoad(known, user)` follows each load.
 */
export function storedHistory({ editing, write, onLoad }) {
  const summary = hint();
  const filters = h("div.chips", { role: "group", "aria-label": "Type of event" });
  const rows = longRows("Lines");
  let shown = { user: null, lines: [], removed: new Set(), type: null };

  function controls(line, removed) {
    const { user, item, rating } = line;
    const which = { user, line: line.line };
    const takeOut = () => write(() => remove("interactions", which).then(() => removed.add(line)));
    const putBack = () =>
      write(() => post("interactions/restore", which).then(() => removed.delete(line)));
    const rate = (value) =>
      value === null
        ? takeOut()
        : write(() => post("interactions", [{ user, item, rating: value }]));
    if (removed.has(line)) return rowButton("Undo removing", line, putBack, line.line);
    return [rated() && stars(line, rating, rate), rowButton("Remove", line, takeOut, line.line)];
  }

  function row(line) {
    if (shown.removed.has(line)) {
      return h(
        "li.removed",
        {},
        h("div.label.detail", {}, `Removed ${nameOf(line)}`),
        controls(line, shown.removed),
      );
    }
    const detail = [
      line.time != null && moment(line.time),
      (line.event || line.quantity < 0) && typeOf(line),
    ]
      .filter(Boolean)
      .join(" · ");
    const tools = editing() && h("div.actions", {}, controls(line, shown.removed));
    return h("li", {}, itemLabel(line, detail), h("span.value", {}, amountOf(line)), tools);
  }

  function filter(type, count) {
    function onclick() {
      shown.type = type;
      draw();
    }
    const state = {
      "aria-pressed": String(type === shown.type),
      "data-control": "type",
      "data-for": type,
      onclick,
    };
    return h("button.chip", state, `${capitalized(type ?? "all")} `, h("small", {}, number(count)));
  }

  function draw() {
    const { lines, removed } = shown;
    const types = Map.groupBy(lines, typeOf);
    if (!types.has(shown.type)) shown.type = null;
    summary.textContent =
      counted(lines.length, rated() ? "rating" : "line") + (lines[0]?.time ? ", times in UTC" : "");
    fill(
      filters,
      types.size > 1 && [
        filter(null, lines.length),
        [...types].map(([type, some]) => filter(type, some.length)),
      ],
    );
    const listed = [...lines, ...removed].filter(
      (line) => shown.type === null || typeOf(line) === shown.type,
    );
    rows.draw(orElse(listed.sort(newestFirst).map(row), "No history."));
  }

  function loaded({ interactions: lines }, user) {
    shown =
      user === shown.user ? { ...shown, lines } : { user, lines, removed: new Set(), type: null };
    draw();
    onLoad(lines.length + shown.removed.size > 0, user);
  }

  const body = h("div.stack.tight", {}, summary, filters, rows.list);
  const content = panel(body, (user) => get("interactions", { user }), loaded);
  const element = card("History", null, content.element);
  element.classList.add("history");
  return { element, show: content.show, forgetRemoved: () => shown.removed.clear() };
}

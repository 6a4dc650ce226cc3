// The picture of an explanation: waterfalls whose steps add up to the score and to the rating.

import { link } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { number, people, percent } from "../lib/text.js";
import { inWords } from "./signals.js";
import { hint, nameOf } from "./widgets.js";

const NAMED_ITEMS = 2;

/** Each part has a `label`, a `contribution` and the `text` of that. So has the `total`. */
function waterfall(title, parts, total) {
  let running = 0;
  const steps = parts.map((part) => ({
    ...part,
    from: running,
    to: (running += part.contribution),
  }));
  const ends = [0, ...steps.map((step) => step.to)];
  const low = Math.min(...ends);
  const span = Math.max(...ends) - low || 1;
  const length = (amount) => `${(100 * amount) / span}%`;

  function row({ kind, label, from, to, text }) {
    const place = {
      "--left": length(Math.min(from, to) - low),
      "--width": length(Math.abs(to - from)),
    };
    const look = kind === "base" || kind === "total" ? kind : to < from ? "down" : "up";
    return h(
      `tr.${look}`,
      {},
      h("th", { scope: "row" }, label),
      h("td.lane", {}, h("span", place)),
      h("td.amount", {}, text),
    );
  }

  const rows = [...steps, { ...total, kind: "total", from: 0, to: running }].map(row);
  return h("table.waterfall", {}, h("caption", {}, title), h("tbody", {}, rows));
}

/** The people or the items of the history that give a signal most. */
function evidence(signal) {
  if (signal.people) return `The votes of ${people(signal.people)}`;
  const agreeing = signal.items.filter((item) => item.contribution * signal.contribution > 0);
  return agreeing.slice(0, NAMED_ITEMS).map(nameOf).join(" · ");
}

/** Scores have no unit, so each signal shows its share of all that speaks for the item. */
function score(signals, total, voice) {
  const gains = signals.reduce((sum, { contribution }) => sum + Math.max(0, contribution), 0);
  function part(signal) {
    const { contribution } = signal;
    const label = [inWords(signal, voice), h("div.detail", {}, evidence(signal))];
    const share = percent(Math.abs(contribution / (gains || total)));
    return { contribution, label, text: contribution < 0 ? `−${share}` : share };
  }
  const parts = signals.map(part).sort((a, b) => b.contribution - a.contribution);
  return waterfall("Why it is listed", parts, { label: "Score", text: number(total) });
}

// These people are not the ones behind the score.
const AFTER = { people: " who rated it", base: ", from averages" };

function rating({ parts, total }) {
  const signed = (amount) => (amount < 0 ? "−" : "+") + Math.abs(amount).toFixed(2);
  const part = (each) => ({
    ...each,
    label: each.label + (AFTER[each.kind] ?? ""),
    text: each.kind === "base" ? each.contribution.toFixed(2) : signed(each.contribution),
  });
  return waterfall("How the predicted rating adds up", parts.map(part), {
    label: "Predicted rating",
    text: total.toFixed(2),
  });
}

export function picture(explanation, voice) {
  const { ranking, shared } = explanation;
  const signals = explanation.signals.filter((entry) => entry.contribution);
  const chip = (entry) =>
    h(
      "a.chip",
      { href: link("items", { item: entry.item }) },
      nameOf(entry),
      h("small", {}, ` · ${people(entry.people)}`),
    );
  return [
    h(
      "div.sums",
      {},
      signals.length ? score(signals, ranking.total, voice) : hint(explanation.why),
      explanation.rating && rating(explanation.rating),
    ),
    shared.length > 0 &&
      h("div.chips", {}, h("span.hint", {}, "Chosen in common"), shared.map(chip)),
  ];
}

// The picture of an explanation: a waterfall whose steps add up to the number shown.

import { counted, h, number } from "./dom.js";
import { link, nameOf } from "./widgets.js";

function waterfall(title, sum) {
  let running = 0;
  const steps = sum.parts.map((part) => ({
    ...part,
    from: running,
    to: (running += part.contribution),
  }));
  const ends = [0, ...steps.map((step) => step.to)];
  const low = Math.min(...ends);
  const width = Math.max(...ends) - low || 1;
  const percent = (length) => `${(100 * length) / width}%`;

  const row = (kind, label, from, to, text) => {
    const place = { "--left": percent(Math.min(from, to) - low), "--width": percent(Math.abs(to - from)) };
    return h(
      `tr.${kind}`,
      {},
      h("th", { scope: "row", title: label }, label),
      h("td.lane", {}, h("span", place)),
      h("td.amount", {}, text),
    );
  };
  const rows = steps.map(({ kind, label, from, to, contribution }) => {
    if (kind === "base") return row("base", label, from, to, number(contribution));
    const [direction, sign] = contribution < 0 ? ["down", "−"] : ["up", "+"];
    return row(`${direction}.${kind}`, label, from, to, sign + number(Math.abs(contribution)));
  });
  return h(
    "table.waterfall",
    {},
    h("caption", {}, `How the ${title.toLowerCase()} adds up`),
    h("tbody", {}, rows, row("total", title, 0, sum.total, number(sum.total))),
  );
}

export function picture(explanation) {
  const { ranking, rating, shared } = explanation;
  const chip = (entry) =>
    h(
      "a.chip",
      { href: link("items", { item: entry.item }) },
      nameOf(entry),
      h("small", {}, counted(entry.people, "person", "people")),
    );
  return [
    h("div.sums", {}, ranking && waterfall("Score", ranking), rating && waterfall("Predicted rating", rating)),
    shared.length > 0 && h("div.chips", {}, h("span.hint", {}, "Liked in common"), shared.map(chip)),
  ];
}

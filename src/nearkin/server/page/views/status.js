// The view of how the service is doing.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { info, rated } from "../lib/info.js";
import { capitalized, counted, duration, number, percent, words } from "../lib/text.js";
import { panel } from "../parts/panel.js";
import { inWords } from "../parts/signals.js";
import { card, facts, hint, meter, orElse } from "../parts/widgets.js";

const SOURCES = {
  neighbors: "Personal",
  history: "The user's own items",
  baskets: "Bought together",
  popular: "Popular, for want of anything personal",
};

const ago = (name, seconds) => seconds != null && [name, `${duration(seconds)} ago`];

function health({ refresh_error, write_error, database_error }) {
  const failures = [
    refresh_error && `The last refresh failed, so an older model answers: ${refresh_error}`,
    database_error && `The database is away, so lists come from memory: ${database_error}`,
    write_error && `Writes are failing: ${write_error}`,
  ].filter(Boolean);
  const contents = facts([
    ["Users", number(info.users)],
    ["Items", number(info.items)],
    [rated() ? "Ratings" : "Pairs of user and item", number(info.pairs)],
    ["Writes", info.writable ? "accepted" : "none: read-only"],
  ]);
  return card(
    "Health",
    null,
    failures.length
      ? failures.map((text) => h("p.problem", {}, text))
      : h("p.verdict", {}, "Nothing is failing."),
    contents,
  );
}

function freshness(status) {
  const waiting =
    `${counted(status.pending_writes, "write")} not yet in everyone's lists, ` +
    `the oldest for ${duration(status.refresh_lag_seconds)}.`;
  const ages = facts([
    ago("Last refresh", status.refreshed_seconds_ago),
    ago("Costly signals learned", status.learned_seconds_ago),
    ["Model version", number(status.model_version)],
  ]);
  return card(
    "Freshness",
    null,
    h(
      status.pending_writes ? "p.notice" : "p.verdict",
      {},
      status.pending_writes ? waiting : "The lists hold every write.",
    ),
    ages,
  );
}

function bars(amounts, label, text, none) {
  const largest = Math.max(...Object.values(amounts).map(Math.abs));
  const row = ([name, amount]) =>
    h("li", {}, h("div.label", {}, label(name)), meter(amount, largest, text(amount)));
  return h(
    "ul.rows",
    {},
    orElse(
      Object.entries(amounts)
        .sort(([, a], [, b]) => b - a)
        .map(row),
      none,
    ),
  );
}

function weights(status) {
  const label = (signal) => [inWords({ signal }, "they"), h("div.detail", {}, signal)];
  const about = hint("A user's score for an item is the sum of these, each times its weight.");
  const list = (amounts) => bars(amounts, label, number, "None yet.");
  const short = info.settings.short_weights ?? {};
  const forVisitors = Object.keys(short).length > 0 && [
    h("h3", {}, "Added for short histories, such as a visitor's"),
    list(short),
  ];
  return card("Signals", hint("weight"), about, list(status.weights), forVisitors);
}

function fallbacks({ fallback_share, sources }) {
  const total = Object.values(sources).reduce((sum, count) => sum + count, 0);
  const about =
    total > 0 &&
    h(
      "p",
      {},
      `${percent(fallback_share)} of ${counted(total, "listed item")} were fallbacks, ` +
        "with nothing personal behind them.",
    );
  const rows = bars(
    sources,
    (source) => [SOURCES[source] ?? capitalized(words(source)), h("div.detail", {}, source)],
    (count) => percent(count / total),
    "No list has been asked for yet.",
  );
  return card("Fallbacks", hint("since the start"), about, rows);
}

export function statusView() {
  const cards = h("div.grid");
  const content = panel(
    cards,
    () => get("status"),
    (status) =>
      fill(
        cards,
        [health, freshness, weights, fallbacks].map((make) => make(status)),
      ),
  );
  return { element: content.element, show: content.reload, poll: content.reload };
}

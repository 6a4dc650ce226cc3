// The view of one known user: their history, their neighbors and their list.

import { get, request } from "./api.js";
import { counted, fill, h, latest, number } from "./dom.js";
import { recommendations } from "./list.js";
import { card, empty, finder, itemLabel, link, meter, rater } from "./widgets.js";

const HISTORY_ROWS = 200;

function userRow(user, detail, ...rest) {
  const name = h("a.name", { href: link("users", { user }), "data-key": `user ${user}` }, user);
  return h("li", {}, h("div.label", {}, name, h("div.detail", {}, detail)), ...rest);
}

export function usersView(info) {
  if (info.access !== "full") {
    const notice = h("p.hint", {}, "This key can only ask for lists. Users need the full key.");
    return { element: card("Users", null, notice), show() {} };
  }
  const noun = info.kind === "ratings" ? "rating" : "item";
  let user = null;

  const editing = h("input", { type: "checkbox", onchange: () => update() });
  const control = (entry, present) =>
    editing.checked &&
    rater(info, entry, present, async (rating) => {
      const pair = { user, item: entry.item };
      const row = info.kind === "ratings" ? { ...pair, rating } : pair;
      if (rating === null) await request("DELETE", "interactions", pair);
      else await request("POST", "interactions", {}, [row]);
      update();
    });

  const search = finder("users", "Search users by id", (match) =>
    userRow(match.user, counted(match.items, noun)),
  );
  const heading = h("h2.subject");
  const summary = h("p.hint");
  const history = h("ul.rows.scrolling.tall", { "aria-label": "History" });
  const neighbors = h("ul.rows");
  const list = recommendations(info, "Their list", control);

  function historyRow(entry) {
    const day = entry.time != null && new Date(entry.time * 1000).toISOString().slice(0, 10);
    const value = entry.rating != null ? `★ ${number(entry.rating)}` : `× ${number(entry.quantity)}`;
    return h("li", {}, itemLabel(entry, day), control(entry, entry.rating ?? 1) || h("span.value", {}, value));
  }

  const showUser = latest(
    () => Promise.all([get("interactions", { user }), get("similar", { user })]),
    ([{ interactions }, similar]) => {
      heading.textContent = `User ${user}`;
      const newest = interactions.reverse().sort((a, b) => b.time - a.time).slice(0, HISTORY_ROWS);
      const cut = newest.length < interactions.length ? `, the latest ${HISTORY_ROWS} shown` : "";
      summary.textContent = counted(interactions.length, info.kind === "ratings" ? noun : "event") + cut;
      fill(history, newest.length ? newest.map(historyRow) : empty("No history."));
      const rows = similar.neighbors.map(({ id, common, similarity }) =>
        userRow(id, `${common} in common`, meter(similarity, similar.neighbors[0].similarity)),
      );
      fill(neighbors, rows.length ? rows : empty("No neighbors."));
    },
  );
  const update = () => Promise.all([showUser(), list.show({ user })]);

  const tools = info.writable && h("label.switch", {}, editing, "Edit the stored history");
  const subject = h(
    "div.stack",
    {},
    h("div.heading", {}, heading, tools),
    h(
      "div.columns.flipped",
      {},
      list.card,
      card("History", summary, history),
    ),
  );
  const side = h(
    "div.stack",
    {},
    card("Pick a user", null, search.parts),
    card("Neighbors", h("p.hint", {}, "similarity"), neighbors),
  );

  async function show(query) {
    await search.ready;
    user = query.get("user") ?? user ?? search.first()?.user ?? null;
    subject.hidden = user === null;
    if (user !== null) await update();
  }
  return { element: h("div.columns.users", {}, side, subject), show };
}

// The view of one stored user: their lists, their history and their neighbors.

import { get, post, remove } from "../lib/api.js";
import { fill, focus, h } from "../lib/dom.js";
import { mayWrite, rated } from "../lib/info.js";
import { counted, number } from "../lib/text.js";
import { confirmed } from "../parts/dialogs.js";
import { storedHistory } from "../parts/history.js";
import { rankedList } from "../parts/list.js";
import { panel } from "../parts/panel.js";
import { subjectPicker } from "../parts/picker.js";
import { rater } from "../parts/rater.js";
import { recommendations } from "../parts/recommendations.js";
import { longRows } from "../parts/rows.js";
import { card, hint, meter, orElse, userLabel } from "../parts/widgets.js";
import { writer } from "../parts/writer.js";

function neighborsPanel() {
  const rows = longRows("Similar users");
  function draw({ neighbors }) {
    const row = ({ id, common, similarity }) =>
      h(
        "li",
        {},
        userLabel(id, `${number(common)} in common`),
        meter(similarity, neighbors[0].similarity, number(similarity)),
      );
    rows.draw(orElse(neighbors.map(row), "No neighbors."));
  }
  return panel(rows.list, (user) => get("similar", { user }), draw);
}

export function usersView() {
  let current = null;
  let erased = null;
  const heading = h("h2.subject");
  const absence = hint();
  const editing = h("input", { type: "checkbox", onchange: () => update() });
  const writes = writer(() => Promise.all([update(), search.reload()]));

  function add(entry, user) {
    const store = (rating) =>
      post("interactions", [{ user, item: entry.item, ...(rated() && { rating }) }]);
    return editing.checked && rater(entry, null, (rating) => writes.run(() => store(rating)));
  }

  async function erase() {
    const user = current;
    const text =
      "Their whole history is deleted, and old files cannot bring it back. This cannot be undone.";
    if (!(await confirmed(`Erase user ${user}?`, text, "Erase"))) return;
    await writes.run(async () => {
      await remove("users", { user });
      erased = user;
      history.forgetRemoved();
    });
    focus(heading);
  }

  function announce(known, user) {
    heading.textContent = `${known ? "User" : "Unknown user"} ${user}`;
    const cause =
      user === erased ? "This user has been erased." : "No history is stored under this id.";
    absence.textContent = known ? "" : `${cause} They get the list that any newcomer does.`;
    eraser.hidden = !known;
  }

  const history = storedHistory({
    editing: () => editing.checked,
    write: writes.run,
    onLoad: announce,
  });
  const neighbors = neighborsPanel();
  const nearby = card("Neighbors", hint("similarity"), neighbors.element);
  nearby.hidden = true;
  const lists = [
    recommendations("Their list", {
      voice: "they",
      request: (path, user, fields) => get(path, { user, ...fields }),
      control: add,
    }),
    !rated() &&
      rankedList("Buy again", {
        ask: async (user, rules) => (await get("buy-again", { user, ...rules })).items,
        none: "No purchases to repeat.",
        usual: ["history"],
        control: add,
      }),
  ].filter(Boolean);
  const update = () =>
    Promise.all([history, neighbors, ...lists].map((part) => part.show(current)));

  const eraser = h("button.quiet.danger", { onclick: erase }, "Erase this user");
  const tools =
    mayWrite() &&
    h("div.actions", {}, h("label.switch", {}, editing, "Edit the stored history"), eraser);
  const subject = h(
    "div.stack",
    { hidden: true },
    h("div", {}, h("div.heading", {}, heading, tools), absence, writes.element),
    h(
      "div.columns.flipped",
      {},
      h(
        "div.stack",
        {},
        lists.map((list) => list.element),
      ),
      history.element,
    ),
  );

  function open(user) {
    current = user;
    fill(heading, `User ${user}`);
    fill(absence);
    writes.clear();
    eraser.hidden = true;
    subject.hidden = nearby.hidden = false;
    update();
  }

  const row = (match) =>
    h("li", {}, userLabel(match.user, counted(match.rows, rated() ? "rating" : "line")));
  const search = subjectPicker("users", "user", { placeholder: "Search users by id", row, open });
  const side = h("div.stack", {}, card("Pick a user", null, search.parts), nearby);
  return { element: h("div.columns.users", {}, side, subject), show: search.show };
}

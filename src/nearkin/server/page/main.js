// Starts the page, keeps in touch with the service, and shows the view that the address names.

import { address } from "./lib/address.js";
import { get, key } from "./lib/api.js";
import { fill, focus, h } from "./lib/dom.js";
import { info, isEmpty, rated } from "./lib/info.js";
import { counted } from "./lib/text.js";
import { changeKey } from "./parts/dialogs.js";
import { card, hint } from "./parts/widgets.js";
import { dataView } from "./views/data.js";
import { itemsView } from "./views/items.js";
import { statusView } from "./views/status.js";
import { tasteView } from "./views/taste.js";
import { trendsView } from "./views/trends.js";
import { usersView } from "./views/users.js";

const POLL_MS = 2000;

// A view has an `element`, `show()` to load it, and perhaps `poll()`.
// Those with `lists` need data.
const VIEWS = {
  taste: { title: "Your taste", make: tasteView, lists: true },
  users: { title: "Users", make: usersView, lists: true, fullKey: true },
  items: { title: "Items", make: itemsView, lists: true },
  trends: { title: "Trends", make: trendsView, lists: true, timed: true },
  data: { title: "Data", make: dataView, fullKey: true },
  status: { title: "Status", make: statusView, fullKey: true },
};

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const outage = document.querySelector("#outage");
const size = document.querySelector("#size");
const keyButton = document.querySelector("#change-key");
const skip = document.querySelector("#skip");
const made = new Map();
let shown = null;

const allowed = (name) => !VIEWS[name].fullKey || info.access === "full";
const offered = (name) => allowed(name) && (!VIEWS[name].timed || info.timed);
const notice = (title, ...text) => ({ element: card(title, null, text), show() {} });

// What the views with lists are built for. They are built anew when it changes.
const shape = () => JSON.stringify([info.kind, info.scale, info.timed, info.writable, isEmpty()]);

function viewNamed(name) {
  const { title, make, lists } = VIEWS[name];
  if (!allowed(name))
    return notice(title, hint("This key can only ask for lists. This view needs the full key."));
  if (lists && isEmpty()) {
    const next = allowed("data") && h("a.primary", { href: "#data" }, "Import a file");
    return notice(
      title,
      hint("The store is empty. Lists appear here once it has ratings or purchases."),
      next,
    );
  }
  const id = lists ? name + shape() : name;
  if (!made.has(id)) made.set(id, make());
  return made.get(id);
}

function route() {
  if (!info.access) return;
  if (!Object.hasOwn(VIEWS, address().view)) {
    history.replaceState(null, "", isEmpty() && allowed("data") ? "#data" : "#taste");
  }
  const name = address().view;
  const tab = (each) =>
    h(
      "a",
      {
        href: `#${each}`,
        "aria-current": each === name && "page",
        "data-control": "tab",
        "data-for": each,
      },
      VIEWS[each].title,
    );
  fill(nav, Object.keys(VIEWS).filter(offered).map(tab));
  document.title = `${VIEWS[name].title} · Nearkin`;
  shown = viewNamed(name);
  if (!shown.element.isConnected) main.replaceChildren(shown.element);
  skip.hidden = !main.querySelector(".list");
  shown.show();
}

function navigate() {
  const byLink = address().query.size > 0;
  route();
  const heading = main.querySelector(".subject");
  if (!byLink || !heading) return;
  focus(heading, { preventScroll: true });
  heading.scrollIntoView({ block: "nearest" });
}

/** Reloading leaves nothing on the page that only the old key could see. */
const askForKey = async (text) => (await changeKey(text)) && location.reload();

function lock() {
  const ask = () => askForKey(key.get() === null ? undefined : "That key was not accepted.");
  info.access = null;
  outage.hidden = skip.hidden = true;
  fill(nav);
  fill(size);
  fill(
    main,
    card("This service needs a key", null, h("button.primary", { onclick: ask }, "Enter the key")),
  );
  ask();
}

function follow(answer) {
  const before = info.access && outage.hidden && shape();
  Object.assign(info, answer);
  outage.hidden = true;
  keyButton.hidden = key.get() === null;
  const counts = [
    counted(info.users, "user"),
    counted(info.items, "item"),
    counted(info.pairs, rated() ? "rating" : "pair"),
  ];
  size.textContent = counts.join(" · ");
  if (shape() !== before) route();
  else shown.poll?.();
}

function warn(error) {
  const text = `${error.message} What the page shows may be out of date. It keeps trying.`;
  if (outage.textContent !== text) outage.textContent = text;
  outage.hidden = false;
}

async function poll() {
  if (!document.hidden || !info.access) {
    const [{ value, reason }] = await Promise.allSettled([get("info")]);
    if (reason?.status === 401) return lock();
    if (reason) warn(reason);
    else follow(value);
  }
  setTimeout(poll, POLL_MS);
}

keyButton.onclick = () => askForKey();
skip.onclick = () => focus(main.querySelector(".list .panel"));
addEventListener("hashchange", navigate);
addEventListener("storage", route); // Another tab has rated something.
poll();

// Starts the page, and shows the view that the address names.

import { askForKey, get, hasKey } from "./api.js";
import { counted } from "./dom.js";
import { itemsView } from "./items.js";
import { tasteView } from "./taste.js";
import { usersView } from "./users.js";

const MAKERS = { taste: tasteView, users: usersView, items: itemsView };
const main = document.querySelector("main");
const views = {};

addEventListener("unhandledrejection", (event) => {
  const problem = document.getElementById("problem");
  problem.textContent = event.reason.message;
  problem.hidden = false;
});

async function route(info) {
  const [given, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(MAKERS, given) ? given : "taste";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  }
  const view = (views[name] ??= MAKERS[name](info));
  if (!view.element.isConnected) main.replaceChildren(view.element);
  await view.show(new URLSearchParams(query));
  if (query) view.element.querySelector(".subject")?.scrollIntoView({ block: "nearest" });
}

async function start() {
  const info = await get("info");
  document.getElementById("size").textContent = [
    counted(info.users, "user"),
    counted(info.items, "item"),
    counted(info.pairs, info.kind === "ratings" ? "rating" : "pair"),
  ].join(" · ");
  const changeKey = document.getElementById("change-key");
  changeKey.hidden = !hasKey();
  changeKey.onclick = () => askForKey().then(() => location.reload());
  addEventListener("hashchange", () => route(info));
  await route(info);
}

start();

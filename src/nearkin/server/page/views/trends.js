// The view of the lists that are the same for everyone.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { rankedList } from "../parts/list.js";

export function trendsView() {
  const list = (title, path, source, none) =>
    rankedList(title, {
      ask: async (_, rules) => (await get(path, rules)).items,
      usual: [source],
      none,
    });
  const lists = [
    list("Trending", "trending", "trending", "Nothing is on the rise."),
    list("New arrivals", "new-arrivals", "new", "Nothing is new."),
  ];
  return {
    element: h(
      "div.grid",
      {},
      lists.map((each) => each.element),
    ),
    show: () => lists.forEach((each) => each.show()),
  };
}

// Changes to the store, one at a time.

import { fill, h } from "../lib/dom.js";
import { problem } from "./widgets.js";

/** `reload()` follows every write, a failed one too, since its answer may only have been lost. */
export function writer(reload) {
  const element = h("div.toast", { role: "status" });
  let busy = false;

  /** Does nothing while another write is under way, as the controls then show an old state. */
  async function run(write) {
    if (busy) return;
    busy = true;
    fill(element, h("p.waiting", {}, "Saving…"));
    try {
      await write();
      await reload();
      fill(element);
    } catch (error) {
      const outcome = error.temporary
        ? "The change may not have been saved."
        : "Nothing was changed.";
      fill(
        element,
        problem([`${error.message} ${outcome}`, h("button.quiet", { onclick: clear }, "Dismiss")]),
      );
      reload();
    }
    busy = false;
  }

  const clear = () => fill(element);
  return { element, run, clear };
}

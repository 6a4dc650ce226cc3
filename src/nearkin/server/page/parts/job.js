// The progress of one of the service's long jobs.

import { runJob } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/text.js";

/** Starting a job, or `cancel()`, ends the one under way. `onCancel` follows the Cancel button. */
export function jobRunner(onCancel) {
  const label = h("span", { role: "status" });
  const share = h("span.hint");
  const bar = h("progress", { "aria-label": "Progress" });
  const stop = h("button.quiet", { type: "button", onclick: giveUp }, "Cancel");
  const element = h(
    "div.progress",
    { hidden: true },
    h("div.heading", {}, h("p", {}, label, " ", share), stop),
    bar,
  );
  let running = null;

  function show(progress) {
    if (label.textContent !== `${progress.label}…`) fill(label, `${progress.label}…`);
    share.textContent = progress.share ? percent(progress.share) : "";
    if (progress.share) bar.value = progress.share;
    else bar.removeAttribute("value");
  }

  function cancel() {
    running?.abort();
  }

  function giveUp() {
    cancel();
    onCancel?.();
  }

  /** Resolves to `{result}` or `{failure}`, or to `{}` if it was cancelled. */
  async function run(name, form, { cancellable = true } = {}) {
    cancel();
    const mine = (running = new AbortController());
    element.hidden = false;
    stop.hidden = !cancellable;
    const outcome = await runJob(name, form, show, mine.signal).then(
      (result) => ({ result }),
      (failure) => ({ failure }),
    );
    if (running === mine) element.hidden = true;
    return mine.signal.aborted ? {} : outcome;
  }

  return { element, run, cancel };
}

// A part of the page that loads its own content. It shows that content only while it is current.

import { fill, focus, h } from "../lib/dom.js";

const SLOW_MS = 600;
const RETRY_MS = 2000;
const WAITING = "Waiting for the service…";

/**
 * `load(subject)` asks the service, and `draw(answer, subject)` fills `body`. Controls must act on
 * the subject that `draw` was given. Failures that may pass are tried again while the panel shows.
 */
export function panel(body, load, draw) {
  const note = h("div", { role: "status" });
  const element = h("div.panel", {}, note, body);
  let subject, timer;
  let calls = 0;
  body.hidden = true;

  function fail(error) {
    const again = h("button.quiet", { onclick: reload, "data-control": "retry" }, "Try again");
    if (body.contains(document.activeElement)) focus(element);
    body.hidden = true;
    // A screen reader would repeat the message on each retry.
    if (note.querySelector(".problem span")?.textContent !== error.message) {
      fill(note, h("p.problem", {}, h("span", {}, error.message), error.temporary && again));
    }
    if (error.temporary) timer = setTimeout(() => element.isConnected && reload(), RETRY_MS);
  }

  async function reload() {
    const call = ++calls;
    clearTimeout(timer);
    element.ariaBusy = true;
    if (!body.hidden) timer = setTimeout(() => fill(note, h("p.waiting", {}, WAITING)), SLOW_MS);
    else if (!note.hasChildNodes()) fill(note, h("p.note", {}, "Loading…"));
    const [outcome] = await Promise.allSettled([load(subject)]);
    if (call !== calls) return;
    clearTimeout(timer);
    element.ariaBusy = false;
    if (outcome.status === "rejected") return fail(outcome.reason);
    fill(note);
    body.hidden = false;
    draw(outcome.value, subject);
  }

  function show(next) {
    if (next !== subject) {
      subject = next;
      body.hidden = true;
      fill(note);
    }
    return reload();
  }

  return { element, show, reload };
}

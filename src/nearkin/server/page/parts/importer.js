// From a dropped file to stored rows: read it, answer the reader's questions, import.
// The service keeps no upload, so each step sends the files again.

import { get } from "../lib/api.js";
import { fill, focus, h } from "../lib/dom.js";
import { isEmpty } from "../lib/info.js";
import { megabytes } from "../lib/text.js";
import { dropZone } from "./dropzone.js";
import { jobRunner } from "./job.js";
import { optionsForm } from "./options.js";
import { panel } from "./panel.js";
import { reading } from "./reading.js";
import { hint, problem } from "./widgets.js";

const WELCOME = "The store is empty. Start with an export from your shop.";

const invitation = (limit) =>
  `CSV, Excel, Parquet or JSON, zipped or not, up to ${megabytes(limit)}. ` +
  "You see how it is read before anything is stored.";

const tooLarge = (size, limit) =>
  `That is ${megabytes(size)}, over the limit of ${megabytes(limit)}. ` +
  "Zip it, split it, or use the command nearkin import.";

const imported = ({ notices }) => [
  h("p.verdict", { role: "status" }, notices.join("\n")),
  h(
    "div.buttons",
    {},
    h("a.primary", { href: "#users" }, "See your users' lists"),
    h("a.pill", { href: "#items" }, "See your items"),
  ),
];

export function importer() {
  const heading = h("h2");
  const limits = hint();
  const step = h("div.stack.step");
  const job = jobRunner(startAfresh);
  let files = {};
  let chosen = {};
  let terms = null;

  function startAfresh() {
    files = {};
    chosen = {};
    for (const zone of drops) zone.reset();
  }

  function send(name, settings) {
    const form = new FormData();
    for (const [role, file] of Object.entries(files)) form.append(role, file);
    form.append("options", JSON.stringify(chosen));
    fill(step);
    return job.run(name, form, settings);
  }

  const show = (...parts) => focus(fill(step, parts), { preventScroll: true });

  const optionsFor = (found, retry) =>
    optionsForm(terms, chosen, found, (options) => {
      chosen = options;
      retry();
    });

  function refuse({ message, answer, temporary }, retry) {
    if (temporary) {
      show(problem([message, h("button.quiet", { onclick: retry }, "Try again")]));
    } else if (answer?.options) {
      const question = [h("h3", {}, "A question about this file"), h("p.notice", {}, message)];
      show(question, optionsFor(answer, retry));
    } else {
      show(problem(message), optionsFor({}, inspect));
    }
  }

  function offer(found) {
    const accept = h("button.primary", { onclick: store }, "Import");
    const options = optionsFor(found, inspect);
    options.oninput = () => accept.remove(); // What shows is no longer what would be stored.
    show(reading(found), options, accept);
  }

  async function inspect() {
    const size = Object.values(files).reduce((sum, file) => sum + file.size, 0);
    job.cancel();
    if (!terms || !Object.keys(files).length) return fill(step);
    if (size > terms.upload_bytes) return show(problem(tooLarge(size, terms.upload_bytes)));
    const { result, failure } = await send("inspect");
    if (failure) refuse(failure, inspect);
    if (result) offer(result);
  }

  async function store() {
    zones.inert = true;
    const { result, failure } = await send("import", { cancellable: false });
    zones.inert = false;
    if (failure?.temporary) {
      // It may have been stored after all, so whether to add it once more must be asked anew.
      delete chosen.mode;
      return refuse(failure, inspect);
    }
    if (failure) return refuse(failure, store);
    startAfresh();
    show(imported(result));
  }

  const take = (role) => (file) => {
    if (file) files[role] = file;
    else delete files[role];
    if (role === "data") chosen = {};
    inspect();
  };
  const drops = [
    dropZone("Orders, events or ratings", "A row for each, with a user and an item", take("data")),
    dropZone("Catalog (optional)", "Titles, categories, stock, prices and so on", take("items")),
  ];
  const zones = h("div.grid", {}, ...drops.map((zone) => zone.element));

  function open(answer) {
    const early = !terms && Object.keys(files).length > 0; // Dropped before the limits were known.
    terms = answer;
    limits.textContent = invitation(terms.upload_bytes);
    if (early) inspect();
  }

  const intro = panel(h("div.stack.tight", {}, limits, zones), () => get("console/terms"), open);

  function update() {
    heading.textContent = isEmpty() ? WELCOME : "Import";
    if (!terms) intro.reload();
  }

  const parts = [heading, intro.element, job.element, step];
  return { element: h("section.card", { "aria-label": "Import" }, parts), update };
}

// Judging the served model on held-back data, and the report of that.

import { fill, h } from "../lib/dom.js";
import { jobRunner } from "./job.js";
import { card, hint, problem } from "./widgets.js";

export function evaluationCard() {
  const job = jobRunner();
  const outcome = h("div.stack.tight");
  const start = h("button.primary", { onclick: evaluate }, "Run the evaluation");
  let download = null;

  function report(html) {
    URL.revokeObjectURL(download);
    download = URL.createObjectURL(new Blob([html], { type: "text/html" }));
    return [
      h("a.quiet", { href: download, download: "report.html" }, "Download the report"),
      h("iframe", { title: "Evaluation report", sandbox: "", srcdoc: html }),
    ];
  }

  async function evaluate() {
    if (start.ariaDisabled === "true") return;
    start.ariaDisabled = true;
    fill(outcome);
    const { result, failure } = await job.run("evaluate");
    start.ariaDisabled = false;
    if (failure) fill(outcome, problem(failure.message));
    if (result)
      fill(outcome, h("p.unseen", { role: "status" }, result.verdict), report(result.report));
  }

  const about = hint(
    "Holds some data back, and compares the model with best sellers. Lists go on meanwhile.",
  );
  return card("How good are the lists?", start, about, job.element, outcome);
}

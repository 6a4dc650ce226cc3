// The view that takes an export into the store, and judges the model.

import { h } from "../lib/dom.js";
import { info, mayWrite } from "../lib/info.js";
import { evaluationCard } from "../parts/evaluation.js";
import { importer } from "../parts/importer.js";
import { card, hint } from "../parts/widgets.js";

const READ_ONLY = "This service is read-only. To import here, serve a store: nearkin serve shop.db";

export function dataView() {
  const files = mayWrite()
    ? importer()
    : { element: card("Import", null, hint(READ_ONLY)), update() {} };
  const evaluation = evaluationCard();

  function show() {
    files.update();
    evaluation.hidden = info.pairs === 0;
  }

  return { element: h("div.stack.narrow", {}, files.element, evaluation), show, poll: show };
}

// Asking for the key, and for a confirmation.

import { key } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { hint, labelled } from "./widgets.js";

/** Resolves to the value of the button that closed it, or to "" after Cancel or Escape. */
function ask(title, body, buttons) {
  const cancel = h("button.pill", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", {}, title),
    body,
    h("div.buttons", {}, cancel, buttons),
  );
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

export const confirmed = async (title, text, verb) =>
  (await ask(title, h("p", {}, text), h("button.primary.danger", { value: "yes" }, verb))) ===
  "yes";

/** Resolves to whether a key was entered or forgotten. */
export async function changeKey(
  text = "The key stays in this tab and is sent only to this service.",
) {
  const field = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
  });
  const choice = await ask(
    "This service needs a key",
    [hint(text), labelled("API key", field)],
    [
      h("button.primary", { value: "use" }, "Continue"),
      key.get() !== null &&
        h("button.quiet", { value: "forget", formnovalidate: true }, "Forget the key"),
    ],
  );
  if (choice) key.set(choice === "use" ? field.value.trim() : null);
  return choice !== "";
}

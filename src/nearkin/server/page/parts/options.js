// The reader's options as a form: first those that would settle its question, then all the others.

import { h } from "../lib/dom.js";
import { capitalized, words } from "../lib/text.js";
import { hint, labelled, option } from "./widgets.js";

// Each kind of field gives its `element`, and `value()`, which is undefined if it is left open.

const NO_COLUMN = ["", "No such column"];
const YES = [true, "Yes"];
const NO = [false, "No"];
const RANGE = {
  spell: (bounds) => bounds.join(" to "),
  parse: (text) => text.split(/to|\s/).filter(Boolean).map(Number),
};

const named = (values) => values.map((value) => [value, String(value)]);
const ofCatalog = (name) => name.startsWith("catalog_");

/** `choices` are pairs of a value and its text. */
function selectField(choices, present, open = "Automatic") {
  const element = h("select", {}, option("", open), ...choices.map(([, text]) => option(text)));
  element.selectedIndex = 1 + choices.findIndex(([value]) => value === present);
  return { element, value: () => choices[element.selectedIndex - 1]?.[0] };
}

/** An empty box leaves the option open, unless the offer of empty text, meaning none, was taken. */
function textField(offers, present, { spell = String, parse = (text) => text } = {}) {
  const element = h("input", { type: "text" });
  function set(value) {
    element.value = value === undefined ? "" : spell(value);
    element.placeholder = value === "" ? "none" : "";
  }
  const offer = (value) =>
    h(
      "button.chip",
      { type: "button", onclick: () => set(value) },
      `Use ${spell(value) || "none"}`,
    );
  const value = () => (element.value || element.placeholder ? parse(element.value) : undefined);
  set(present);
  return { element, offers: offers.map(offer), value };
}

function fieldFor({ name, form, choices }, offers, present, columns) {
  const names = offers.length || ofCatalog(name) ? offers : columns;
  if (form === "column" && names.length) {
    const all = new Set([...names, present].filter(Boolean));
    return selectField([...named([...all]), NO_COLUMN], present);
  }
  if (form === "choice") return selectField(named(choices), present);
  if (form === "switch") return selectField([YES, NO], present);
  return textField(offers, present, form === "range" ? RANGE : {});
}

/** A choice of type for each name or code of an event. */
function eventsField(names, present, types) {
  const all = [...new Set([...names.map(String), ...Object.keys(present)])];
  const fields = all.map((name) => [name, selectField(named(types), present[name], "Choose…")]);
  const chosen = () =>
    fields.map(([name, field]) => [name, field.value()]).filter(([, type]) => type);
  return {
    rows: fields.map(([name, field]) => labelled(`The event “${name}” is a`, field.element)),
    value: () => (chosen().length ? Object.fromEntries(chosen()) : undefined),
  };
}

/**
 * `terms` describes the options, and `chosen` has their present values. `found` may have the file's
 * `columns` and `events`, and a question's `options` with the values worth offering for each.
 */
export function optionsForm(terms, chosen, found, onSubmit) {
  const asked = found.options ?? {};
  const columns = Object.keys(asked).some(ofCatalog) ? [] : (found.columns ?? []);

  function build(described) {
    const offers = asked[described.name] ?? [];
    if (described.name === "events") {
      return eventsField(found.events ?? offers, chosen.events ?? {}, terms.events);
    }
    const field = fieldFor(described, offers, chosen[described.name], columns);
    const label = labelled(capitalized(words(described.name)), field.element);
    const chips = h("div.chips", {}, field.offers);
    return {
      rows: h("div.stack.tight", {}, label, chips, hint(described.help)),
      value: field.value,
    };
  }

  function submit(event) {
    event.preventDefault();
    onSubmit(Object.fromEntries([...fields].map(([name, field]) => [name, field.value()])));
  }

  const fields = new Map(terms.options.map((described) => [described.name, build(described)]));
  const group = (names) => h("div.fields", {}, ...names.map((name) => fields.get(name)?.rows));
  const folded = (title, ...parts) =>
    h("details", {}, h("summary.quiet", {}, title), h("div.stack.tight", {}, parts));
  const others = group([...fields.keys()].filter((name) => !(name in asked)));
  const parts = found.options
    ? [
        group(Object.keys(asked)),
        folded("Other options", others),
        h("button.primary", {}, "Continue"),
      ]
    : folded("Change how it is read", others, h("button.primary", {}, "Read it again"));
  return h("form.stack.tight", { onsubmit: submit }, parts);
}

// Trying a shop's rules on a list. The service judges them, and nothing is stored.

import { get } from "../lib/api.js";
import { once } from "../lib/clicks.js";
import { fill, h } from "../lib/dom.js";
import { info } from "../lib/info.js";
import { hint, labelled, nameOf, option } from "./widgets.js";

// `of` is what a rule applies to, and `amount` describes its number.
const KINDS = {
  where: { name: "Only where", of: "Condition", example: "price<=20" },
  boost: {
    name: "Boost",
    of: "Condition",
    example: "brand=Acme",
    amount: { name: "Times", value: 1.5, step: "any" },
  },
  cap: {
    name: "Cap",
    of: "Attribute",
    example: "brand",
    amount: { name: "At most", value: 2, step: 1 },
  },
  pin: { name: "Pin", of: "Item", example: "An id, or search by title" },
  exclude: { name: "Leave out", of: "Item", example: "An id, or search by title" },
};

let forms = 0;

async function suggestions(of, text) {
  if (of !== "Item") return Object.keys(info.attributes).map((name) => option(name));
  const { items } = await get("items", { q: text }).catch(() => ({ items: [] }));
  return items.map((entry) => option(entry.item, nameOf(entry)));
}

/** A form that calls `add({kind, target, amount})`. */
function ruleForm(add) {
  const known = h("datalist", { id: `suggestions-${++forms}` });
  const kinds = Object.entries(KINDS).map(([value, { name }]) => option(value, name));
  const kind = h("select", { onchange: layOut }, kinds);
  const target = h("input", {
    type: "text",
    required: true,
    list: known.id,
    oninput: suggest,
    onfocus: suggest,
  });
  const amount = h("input", { type: "number", required: true, min: 0 });
  const form = h("form.inline", { onsubmit: submit });

  async function suggest() {
    fill(known, await suggestions(KINDS[kind.value].of, target.value));
  }

  function layOut() {
    const rule = KINDS[kind.value];
    target.placeholder = rule.example;
    Object.assign(amount, rule.amount);
    const fields = [
      labelled("Rule", kind),
      labelled(rule.of, target),
      rule.amount && labelled(rule.amount.name, amount),
    ];
    const focused = document.activeElement === kind;
    fill(form, fields, h("button.pill", {}, "Apply"), known);
    if (focused) kind.focus();
  }

  function submit(event) {
    event.preventDefault();
    add({
      kind: kind.value,
      target: target.value.trim(),
      amount: KINDS[kind.value].amount && amount.valueAsNumber,
    });
    target.value = "";
  }

  layOut();
  return form;
}

/** `tools` go in the list's heading, and `element` below it. `value()` gives a request's fields. */
export function listRules(onChange) {
  let rules = [];
  const category = h("select", { "aria-label": "Category", onchange: onChange });
  const chips = h("div.chips");
  const attributes = hint();
  const other = (rule) => (each) => each.kind !== rule.kind || each.target !== rule.target;
  const editor = h(
    "div.well",
    { hidden: true },
    ruleForm((rule) => set([...rules.filter(other(rule)), rule])),
    attributes,
  );
  const toggle = h("button.quiet", { "aria-expanded": "false", onclick: openOrClose }, "Rules");

  function openOrClose() {
    editor.hidden = !editor.hidden;
    toggle.ariaExpanded = !editor.hidden;
  }

  function chip(rule) {
    const { name, amount } = KINDS[rule.kind];
    const much = amount ? `, ${amount.name.toLowerCase()} ${rule.amount}` : "";
    const text = `${name} ${rule.target}${much}`;
    const onclick = once(() => set(rules.filter(other(rule))));
    return h(
      "button.chip.removable",
      { "aria-label": `Remove the rule: ${text}`, "data-control": "rule", onclick },
      text,
    );
  }

  function set(next) {
    rules = next;
    fill(chips, rules.map(chip));
    onChange();
  }

  /** Follow the catalog, which imports and writes may have changed. */
  function update() {
    const chosen = category.value;
    fill(
      category,
      option("", "All categories"),
      info.categories.map((name) => option(name)),
    );
    category.value = info.categories.includes(chosen) ? chosen : "";
    category.hidden = !info.categories.length;
    const names = Object.keys(info.attributes);
    attributes.textContent = names.length
      ? `Attributes: ${names.join(", ")}. Compare with =, !=, < or >, and part alternatives with |.`
      : "The catalog has no attributes, such as a price or a brand, for conditions.";
  }

  function value() {
    const fields = category.value ? { category: category.value } : {};
    for (const { kind, target, amount } of rules) {
      if (KINDS[kind].amount) fields[kind] = { ...fields[kind], [target]: amount };
      else fields[kind] = [...(fields[kind] ?? []), target];
    }
    return fields;
  }

  function clear() {
    category.value = "";
    set([]);
  }

  return {
    tools: h("div.actions", {}, category, toggle),
    parts: [editor, chips],
    update,
    value,
    clear,
  };
}

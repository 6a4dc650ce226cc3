// Building elements. Strings only ever become text nodes, so ids and titles cannot be markup.

/** `h("p.hint", {title: "…", onclick}, ...children)`. False and null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return append(element, children);
}

function append(parent, children) {
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) parent.append(child);
  }
  return parent;
}

/**
 * Replace the children, and keep the focus. Controls say what they do in `data-control`, and to
 * what in `data-for`. If the focused one is gone, the one that took its place gets the focus.
 */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const alike = () => [...element.querySelectorAll(`[data-control="${focused.dataset.control}"]`)];
  const place = focused && alike().indexOf(focused);
  element.replaceChildren(append(new DocumentFragment(), children));
  if (focused) {
    const controls = alike();
    const same = controls.find((control) => control.dataset.for === focused.dataset.for);
    const successor = same ?? controls[place] ?? controls.at(-1) ?? element;
    focus(focused.isConnected ? focused : successor, { preventScroll: true });
  }
  return element;
}

/** Focus any element, a heading or a list too. */
export function focus(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

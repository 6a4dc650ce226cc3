// Building elements. Strings only ever become text nodes, so ids and titles cannot be markup.

/** `h("p.hint", {title: "…", onclick}, ...children)`. False and null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replace the children. If one had the focus, its successor with the same `data-key` gets it. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...children.flat(2).filter((child) => child != null && child !== false));
  if (focused && !focused.isConnected) {
    const same = [...element.querySelectorAll("[data-key]")].find(
      (other) => other.dataset.key === focused.dataset.key,
    );
    if (!same) element.tabIndex = -1;
    (same ?? element).focus({ preventScroll: true });
  }
  return element;
}

/** A function that runs `load` and shows its result, unless a later call has overtaken it. */
export function latest(load, show) {
  let calls = 0;
  return async (...args) => {
    const call = ++calls;
    const result = await load(...args);
    if (call === calls) show(result);
  };
}

export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

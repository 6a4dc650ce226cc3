// Numbers and times as people read them.

/** Whole numbers in full. Others are rounded, and never long. */
export function number(value) {
  if (value !== 0 && Math.abs(value) < 0.001) return value.toExponential(1).replaceAll("-", "−");
  const digits =
    Math.abs(value) < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 };
  return value.toLocaleString("en", digits).replace("-", "−");
}

export function percent(share) {
  const rounded = Math.round(100 * share);
  return rounded === 0 && share !== 0 ? "<1%" : `${number(rounded)}%`;
}

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;
export const people = (count) => counted(count, "person", "people");
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => name.replaceAll("_", " ");
export const megabytes = (bytes) => `${number(Math.ceil(bytes / 2 ** 20))} MB`;

/** Unix seconds, in UTC. */
export const moment = (time) => new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ");

export function duration(seconds) {
  const units = { day: 86400, hour: 3600, minute: 60 };
  const [unit, length] = Object.entries(units).find(([, each]) => seconds >= 2 * each) ?? [
    "second",
    1,
  ];
  return counted(Math.round(seconds / length), unit);
}

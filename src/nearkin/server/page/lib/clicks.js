// A double click makes one change, whatever slides under the pointer between its two halves.

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 12;

let last = null;

/** Wraps the click handler of a control that changes something. */
export const once = (change) => (event) => {
  last = event.detail ? event : null; // Clicks by keyboard have no detail.
  change();
};

// Some touch screens count no double taps, so time and place are checked too.
const follows = (event) =>
  event.timeStamp - last.timeStamp < DOUBLE_MS &&
  Math.hypot(event.pageX - last.pageX, event.pageY - last.pageY) < DOUBLE_PIXELS;

function dropSecondClick(event) {
  if (last && (event.detail > 1 || follows(event))) {
    event.preventDefault();
    event.stopPropagation();
  } else last = null;
}

function dropHeldEnter(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

addEventListener("click", dropSecondClick, true);
addEventListener("keydown", dropHeldEnter, true);
for (const other of ["keydown", "input"]) addEventListener(other, () => (last = null), true);

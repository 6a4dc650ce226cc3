// A place to drop or choose one file.

import { h } from "../lib/dom.js";

// A file that misses its zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(
    name,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

/** Calls `onFile` with the file, or with null when it is taken away. */
export function dropZone(title, about, onFile) {
  const name = h("span.chosen");
  const input = h("input.unseen", { type: "file", onchange: () => take(input.files[0]) });
  const clear = h(
    "button.quiet",
    { hidden: true, "aria-label": `Take away the file: ${title}`, onclick: () => take(null) },
    "Take away",
  );

  function show(file) {
    name.textContent = file ? file.name : "Drop a file here, or choose one";
    clear.hidden = !file;
    input.value = ""; // So that choosing the same file again, once mended, is a change.
  }

  function take(file) {
    show(file);
    onFile(file);
  }

  const ondrop = ({ dataTransfer: { files } }) => files.length && take(files[0]);
  const label = h("label", {}, input, h("strong", {}, title), h("span.hint", {}, about), name);
  show(null);
  return { element: h("div.drop", { ondrop }, label, clear), reset: () => show(null) };
}

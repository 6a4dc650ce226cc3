// The signals in plain words.

import { capitalized, words } from "../lib/text.js";

const VOICES = {
  you: { they: "you", theirs: "yours", their: "your" },
  they: { they: "they", theirs: "theirs", their: "their" },
};

const WORDINGS = {
  votes: ({ theirs }) => `People with tastes like ${theirs}`,
  learned: ({ they }) => `Goes with what ${they} chose`,
  "item votes": ({ they }) => `Similar to what ${they} chose`,
  factors: ({ their }) => `Fits ${their} broad taste`,
  follows: ({ their }) => `Often comes after ${their} latest items`,
  alike: ({ they }) => `Described like what ${they} chose`,
  own: ({ they }) => `${capitalized(they)} showed interest in it`,
  popularity: () => "Popular with everyone",
  boost: () => "A boost in the rules",
};

/** Any other signal goes by its `label`, or else by its name. */
export const inWords = ({ signal, label }, voice) =>
  Object.hasOwn(WORDINGS, signal)
    ? WORDINGS[signal](VOICES[voice])
    : (label ?? capitalized(words(signal)));

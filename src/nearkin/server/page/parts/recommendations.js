// A personal list, with a reason and a Why? for each item.

import { rankedList } from "./list.js";
import { picture } from "./why.js";

const PERSONAL = ["neighbors", "alike", "history"];
const BY_RULE = ["pinned", "boosted", "demoted"];

/**
 * `request(path, subject, fields)` asks about the person, who is addressed in `voice`: as "you",
 * or as "they" where an operator is looking.
 */
export function recommendations(title, { voice, request, control }) {
  function summary(entries) {
    if (entries.some(({ source }) => BY_RULE.includes(source))) return null;
    const personal = entries.filter(({ source }) => PERSONAL.includes(source)).length;
    if (!personal) return "Nothing personal yet: these are popular with everyone.";
    const whose = voice === "you" ? "your" : "their";
    return `${personal} of ${entries.length} follow from ${whose} history.`;
  }

  return rankedList(title, {
    ask: async (subject, rules) =>
      (await request("recommendations", subject, { ...rules, why: true, voice })).items,
    explain: async ({ item }, subject, rules) =>
      picture(await request("explanations", subject, { ...rules, item, voice }), voice),
    none: "Nothing to recommend yet.",
    usual: PERSONAL,
    summary,
    control,
  });
}

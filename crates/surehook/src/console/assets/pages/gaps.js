// Keys under strict order that wait for a missing number, in a source or in an inbox.

import { dangerButton } from "../ui/actions.js";
import { h } from "../ui/dom.js";
import { count, relative } from "../ui/format.js";
import { card, twoLines } from "../ui/layout.js";
import { table } from "../ui/table.js";

/** @typedef {(Api.GapOut | Api.MailboxGap) & Partial<Api.GapOut & Api.MailboxGap>} Gap In a source, or in an inbox. */
/** @typedef {{origin: string, from: bigint, to: bigint}} Missing The numbers that a gap lacks. */

/** @type {(gap: Gap) => Missing} */
const missing = ({ origin, awaited, next }) => ({
  origin: origin ?? "",
  from: BigInt(awaited),
  to: BigInt(next) - 1n,
});

/** @type {(missing: Missing) => string} */
const numbers = ({ from, to }) => (from === to ? `number ${from}` : `numbers ${from} to ${to}`);

/** @type {(gaps: Gap[], skip: (gap: Gap, missing: Missing) => Promise<unknown>) => Child} */
export function gapsCard(gaps, skip) {
  const list = table(gaps, ({ source, key, origin }) => `${source} ${key} ${origin}`, {
    Key: ({ source, key, origin }) =>
      twoLines(h("code", key), [source, origin].filter(Boolean).join(", from ")),
    "Waits for.number": (gap) => numbers(missing(gap)),
    "Behind it.number": ({ waiting, next }) => (waiting ? count(waiting) : `from number ${next}`),
    "Since.number": ({ since }) => relative(since),
    ".buttons": (gap) =>
      dangerButton("Skip", {
        title: `Stop waiting for ${numbers(missing(gap))}?`,
        about: `The later events of ${gap.key} go on with what has come.`,
        action: "Skip gap",
        submit: () => skip(gap, missing(gap)).then(() => "Skipped."),
      }),
  });
  const about = "Each of these keys goes on when its missing event arrives, or when you skip it.";
  return gaps.length > 0 && card({ title: "Gaps", about }, list);
}

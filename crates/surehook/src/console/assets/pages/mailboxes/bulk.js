// Acting on all the rows that match a filter. They are counted first, and only those are touched.

import { can, get, post } from "../../api/client.js";
import { ask, button } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { count, plural } from "../../ui/format.js";

/** The most that the API takes at once. */
const ROWS_PER_REQUEST = 100;

/** @typedef {{api: MailboxPath, side: Api.MailboxSide, filters: RowFilters}} Selection */
/** @typedef {QueryOf<"get", `${MailboxPath}/inbox/count`>} RowFilters */

/** @type {Record<Api.MailboxAction, {verb: string, effect: string, result: string, states: string[]}>} */
const ACTIONS = {
  retry: {
    verb: "Retry",
    effect: "Each is due now, with all its attempts.",
    result: "due now",
    states: ["parked", "retrying"],
  },
  skip: {
    verb: "Skip",
    effect: "Their events are given up, and the later events of their keys go on without them.",
    result: "skipped",
    states: ["parked", "retrying", "blocked", "pending"],
  },
  reprocess: {
    verb: "Reprocess",
    effect: "Each one's handler runs again, even if it has done its work before.",
    result: "due again",
    states: ["handled", "skipped"],
  },
  erase: {
    verb: "Erase",
    effect: "Their payloads and errors go for good. The server's copies of them stay.",
    result: "erased",
    states: ["sent", "handled", "skipped"],
  },
};

/** @param {Api.MailboxAction} action */
export const isAllowed = (action) =>
  can(action === "retry" || action === "skip" ? "RepairMailboxes" : "Administer");

/** What this token can do to a row. @type {(side: Api.MailboxSide, state?: string | null) => Api.MailboxAction[]} */
export function actionsFor(side, state) {
  const all = /** @type {Api.MailboxAction[]} */ (Object.keys(ACTIONS)).filter(isAllowed);
  const possible = all.filter((action) => side === "inbox" || action !== "reprocess");
  return possible.filter((action) => ACTIONS[action].states.includes(state ?? ""));
}

/** None unless the filters name a state. @type {(selection: Selection) => Child} */
export function bulkButtons(selection) {
  return actionsFor(selection.side, selection.filters.state).map((action) =>
    button(`${ACTIONS[action].verb} all`, () => countAndAsk(selection, action)),
  );
}

/** @param {Selection} selection */
async function matchingIds({ api, side, filters }) {
  /** @type {Api.MailboxCountOut} */
  let page = await get(`${api}/${side}/count`, filters);
  const ids = page.ids;
  while (page.next !== null) {
    page = await get(`${api}/${side}/count`, { ...filters, after: page.next });
    ids.push(...page.ids);
  }
  return ids;
}

/** @type {(api: MailboxPath, side: Api.MailboxSide, action: Api.MailboxAction, rows: Api.MailboxRowsIn) => Promise<Api.MailboxRowsChangedOut>} */
export const actOnRows = (api, side, action, rows) =>
  action === "reprocess"
    ? post(`${api}/inbox/reprocess`, rows)
    : post(`${api}/${side}/${action}`, rows);

/** @type {(selection: Selection, action: Api.MailboxAction) => Promise<unknown>} */
async function countAndAsk(selection, action) {
  const { api, side, filters } = selection;
  const { verb, effect, result } = ACTIONS[action];
  const ids = await matchingIds(selection);
  if (ids.length === 0) return { tone: "info", text: "No row matches any more." };

  const bar = h("progress", { "aria-label": "Progress", max: ids.length, value: 0 });
  const words = h("span");
  const progress = h("span", { hidden: true }, " ", bar, " ", words);
  // After an error, another press goes on from here.
  let [sent, changed] = [0, 0];
  /** @type {string[]} */
  const reasons = [];

  async function submit() {
    progress.hidden = false;
    // Closing the dialog stops it.
    while (sent < ids.length && bar.isConnected) {
      words.textContent = `${count(sent)} of ${count(ids.length)}`;
      const next = ids.slice(sent, sent + ROWS_PER_REQUEST);
      const outcome = await actOnRows(api, side, action, { ids: next, state: filters.state });
      sent += next.length;
      changed += outcome.changed;
      reasons.push(...outcome.left.map(({ reason }) => reason));
      bar.value = sent;
    }
    const said = [
      `${plural(changed, "row is", "rows are")} ${result}.`,
      reasons.length > 0 && `${plural(reasons.length, "was", "were")} left: ${reasons[0]}.`,
      sent < ids.length && `It was stopped before the other ${count(ids.length - sent)}.`,
    ].filter(Boolean);
    return { tone: said.length === 1 ? "good" : "warn", text: said.join(" ") };
  }

  return ask({
    title: `${verb} ${plural(ids.length, `${filters.state} ${side} row`)}?`,
    about: [effect, progress],
    action: `${verb} rows`,
    tone: action === "retry" ? "primary" : "danger",
    submit,
  });
}

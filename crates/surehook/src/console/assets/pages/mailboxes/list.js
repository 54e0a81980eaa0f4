// All the rows of an outbox or an inbox, by a filter.

/** @import { Row } from "./rows.js" */
/** @import { RowFilters } from "./bulk.js" */
import { get } from "../../api/client.js";
import { choice, time } from "../../ui/fields.js";
import { plural } from "../../ui/format.js";
import { card, empty, heading } from "../../ui/layout.js";
import { paged, pageOf } from "../../ui/table.js";
import { filterForm, filtersOf, refusedSearch } from "../filter-form.js";
import { bulkButtons } from "./bulk.js";
import { apiOfMailbox, rowsTable, STATES, sideOfPage, trailTo } from "./rows.js";

/** @type {(side: Api.MailboxSide) => Field[]} */
function filterFields(side) {
  const impossible = side === "outbox" ? "handled" : "sent";
  const states = Object.entries(STATES).filter(([state]) => state !== impossible);
  const labels = Object.fromEntries(states.map(([state, { label }]) => [state, label]));
  return [
    { name: "state", label: "State", kind: choice({ "": "Any", ...labels }) },
    { name: "name", label: side === "outbox" ? "Application" : "Source" },
    { name: "event_type", label: "Event type" },
    { name: "event_id", label: "Event id" },
    { name: "key", label: "Key" },
    { name: "cause", label: "Error contains" },
    { name: "since", label: "From", kind: time },
    { name: "until", label: "Until", kind: time },
  ];
}

/** @param {Visit} visit */
export async function rowListPage(visit) {
  const { name } = visit.params;
  const [api, side] = [apiOfMailbox(name), sideOfPage(visit)];
  const fields = filterFields(side);
  /** @type {RowFilters} */
  const filters = filtersOf(visit, fields);

  async function results() {
    /** @type {[List<Row>, Api.MailboxCountOut]} */
    const [list, counted] = await Promise.all([
      get(`${api}/${side}`, { ...filters, ...pageOf(visit) }),
      get(`${api}/${side}/count`, filters),
    ]);
    const matching = plural(counted.count, "row matches", "rows match");
    const about = [
      counted.next === null ? `${matching}.` : `${matching} among the first 5,000 looked at.`,
      !filters.state && " Choose a state to act on them all.",
    ];
    const mayMatch = counted.count > 0 || counted.next !== null;
    const actions = mayMatch && bulkButtons({ api, side, filters });
    const none = empty("search", "No row matches", "In a type or an error, * stands for any text.");
    const rows = paged(visit, list, none, (shown) => rowsTable(name, shown));
    return card({ title: "Rows", about, actions }, rows);
  }

  return [
    heading({ title: side === "outbox" ? "Outbox" : "Inbox", trail: trailTo(name) }),
    card({ title: "Filter" }, filterForm(visit, fields)),
    await results().catch((error) => card({ title: "Rows" }, refusedSearch(error, fields))),
  ];
}

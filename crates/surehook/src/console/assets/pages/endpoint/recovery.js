// What an endpoint has not received, and the tasks that send or cancel it.

/** @import { Subject } from "./index.js" */
import { get, patch, post } from "../../api/client.js";
import { ask, button } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { time, toggle } from "../../ui/fields.js";
import { moment, plural } from "../../ui/format.js";
import { card } from "../../ui/layout.js";
import { paged, pageOf } from "../../ui/table.js";
import { replayNote } from "../mailboxes/event.js";
import { deliverButton, describe, describeEarlier } from "./deliver.js";
import { taskTable } from "./tasks.js";

const TASKS_PER_PAGE = 3;

/** Earlier than any message. */
const ALL_HISTORY = new Date(0).toISOString();

/** @type {Field[]} */
const PERIOD = [
  { name: "since", label: "From", kind: time, hint: "The oldest message, if empty.", half: true },
  { name: "until", label: "Until", kind: time, hint: "Now, if empty.", half: true },
];

/** @type {(subject: Subject, visit: Visit, undelivered: Api.UndeliveredOut) => Promise<Child>} */
export async function recoveryCard(subject, visit, undelivered) {
  const { owner, endpoint, health, may } = subject;
  const page = { ...pageOf(visit, "tasks"), limit: TASKS_PER_PAGE };
  const tasks = await get("/api/v1/task", { ...page, endpoint_id: endpoint.id });
  const { pending, fail, missed } = undelivered;
  const isOwed = fail + missed.count > 0 || (pending > 0 && health.reason !== null);
  const earlier = describeEarlier(undelivered);
  const actions = [
    deliverButton(owner, endpoint.id, { tone: isOwed ? "primary" : "plain" }),
    may("Resend") && [
      button("Recover failed", () => recover(subject)),
      button("Replay missed", () => replay(subject, earlier)),
    ],
    may("ManageEndpoint") &&
      pending > 0 &&
      button("Cancel backlog", () => cancelBacklog(subject), { tone: "danger" }),
  ];
  const about = [describe(undelivered), earlier && ` ${earlier} “Replay missed” can send those.`];
  return card({ title: "Recovery", about, actions }, paged(visit, tasks, null, taskTable, "tasks"));
}

/** @param {Values} values */
const period = ({ since, until }) => ({ since: since ?? ALL_HISTORY, until });

/** @param {Subject} subject */
function recover({ api, endpoint }) {
  ask({
    title: "Recover failed deliveries",
    about: [
      "Messages from this period that failed for good start afresh, under the same ids.",
      replayNote(endpoint),
    ],
    fields: PERIOD,
    action: "Recover",
    submit: (values) =>
      post(`${api}/recover`, period(values)).then(() => "The recovery has started."),
  });
}

/** @type {(subject: Subject, earlier: string) => void} */
function replay({ api, endpoint }, earlier) {
  ask({
    title: "Replay missed messages",
    about: [
      "Sends the messages from this period that match its filters, and that it never got.",
      earlier && ` ${earlier} An empty From includes them.`,
      replayNote(endpoint),
    ],
    fields: PERIOD,
    action: "Replay",
    submit: (values) =>
      post(`${api}/replay-missing`, period(values)).then(() => "The replay has started."),
  });
}

/** Cancels what the dialog names, and nothing that comes while it is open. @param {Subject} subject */
async function cancelBacklog({ api, endpoint }) {
  const { data } = await get(`${api}/msg`, { status: 1, limit: 1, with_content: false });
  if (data.length === 0) return { tone: "info", text: "Nothing is waiting any more." };
  const newest = data[0].timestamp;
  const until = new Date(Date.parse(newest) + 1).toISOString();
  const { pending } = await get(`${api}/stats`, { until });
  return ask({
    title: `Cancel ${plural(pending, "waiting delivery", "waiting deliveries")}?`,
    about: [
      ["The messages up to ", moment(newest), " are not sent to ", h("code", endpoint.url), ". "],
      "“Deliver everything” does not bring them back.",
    ],
    action: "Cancel backlog",
    tone: "danger",
    async submit() {
      const { status, data } = await post(`${api}/cancel-msgs`, { until });
      if (status === "running") return "The backlog is being canceled.";
      return `${plural(data.affected, "delivery was", "deliveries were")} canceled.`;
    },
  });
}

/** @param {Pick<Subject, "api" | "health" | "may">} subject */
export function enable({ api, health: { since }, may }) {
  const offer = { name: "replay", label: "Replay what it missed meanwhile", kind: toggle };
  ask({
    title: "Enable this endpoint",
    about: since && ["It has had no new messages since ", moment(since), "."],
    fields: may("CreateAttempts") ? [offer] : [],
    values: { replay: true },
    action: "Enable endpoint",
    async submit({ replay }) {
      const query = may("CreateAttempts") ? { replay_missed: Boolean(replay) } : {};
      await patch(api, { disabled: false }, query);
      return "Enabled.";
    },
  });
}

// Tasks on many of an endpoint's messages at once, and their progress.

/** @import { Subject } from "./index.js" */
import { get, patch, post } from "../../api/client.js";
import { ask, button, dangerButton } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { time, toggle } from "../../ui/fields.js";
import { count, moment, plural, relative, secondsAgo, sentence } from "../../ui/format.js";
import { badge, card } from "../../ui/layout.js";
import { table } from "../../ui/table.js";

/** @type {Record<string, {label: string, effect: string}>} */
const TASKS = {
  "endpoint.recover": { label: "Recover failed", effect: "queued" },
  "endpoint.replay": { label: "Replay missed", effect: "queued" },
  "endpoint.bulk-replay": { label: "Replay", effect: "queued" },
  "endpoint.cancel": { label: "Cancel backlog", effect: "canceled" },
};

/** @type {Field[]} */
const PERIOD = [
  { name: "since", label: "From", kind: time, required: true, half: true },
  { name: "until", label: "Until", kind: time, hint: "Now, if empty.", half: true },
];

/** @param {Subject} subject */
export async function recoveryCard(subject) {
  const { endpoint, health, api, may } = subject;
  const [tasks, { fail }] = await Promise.all([
    get("/api/v1/task", { endpoint_id: endpoint.id, limit: 3 }),
    get(`${api}/stats`),
  ]);
  const actions = [
    may("CreateAttempts") && [
      button("Recover failed", () => recover(subject), { symbol: "retry" }),
      button("Replay missed", () => replay(subject)),
    ],
    may("ManageEndpoint") && health.backlog > 0 && cancelButton(subject),
  ];
  const failed = fail > 0 ? plural(fail, "delivery has", "deliveries have") : "No delivery has";
  const about = `${failed} failed for good.`;
  return card({ title: "Recovery", about, actions }, tasks.data.length > 0 && progress(tasks.data));
}

/** @param {Api.TaskOut[]} tasks */
function progress(tasks) {
  return table(tasks, ({ id }) => id, {
    Task: ({ task }) => TASKS[task]?.label ?? task,
    State: ({ status }) => {
      if (status === "running") return h("progress", { "aria-label": "Running" });
      return status === "finished" ? badge("good", "Finished") : badge("bad", "Failed");
    },
    Progress: ({ task, status, data: { affected, examined, reached, error } }) => [
      `${count(affected)} ${TASKS[task]?.effect ?? "changed"}, of ${count(examined)} looked at`,
      status === "running" && reached && h("small", "Has reached ", moment(reached)),
      error && h("small", sentence(error)),
    ],
    "Updated.number": ({ updatedAt }) => relative(updatedAt),
  });
}

/** @param {Subject} subject */
function recover({ api, endpoint }) {
  ask({
    title: "Recover failed deliveries",
    about: "Messages from this period that failed for good start afresh, under the same ids.",
    fields: PERIOD,
    values: { since: endpoint.createdAt },
    action: "Recover",
    submit: (period) => post(`${api}/recover`, period).then(() => "The recovery has started."),
  });
}

/** @param {Subject} subject */
function replay({ api }) {
  ask({
    title: "Replay missed messages",
    about: "Sends the messages from this period that match its filters, and that it never got.",
    fields: PERIOD,
    values: { since: secondsAgo(86_400) },
    action: "Replay",
    submit: (period) => post(`${api}/replay-missing`, period).then(() => "The replay has started."),
  });
}

/** @param {Subject} subject */
function cancelButton({ api }) {
  return dangerButton("Cancel backlog", {
    title: "Cancel the backlog?",
    about: "None of the messages that wait for this endpoint is sent.",
    action: "Cancel backlog",
    submit: () => post(`${api}/cancel-msgs`, {}).then(() => "The backlog is being canceled."),
  });
}

/** @param {Subject} subject */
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

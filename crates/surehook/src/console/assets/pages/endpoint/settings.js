/** @import { Subject } from "./index.js" */
import { patch, remove } from "../../api/client.js";
import { button, dangerButton, editor } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { choice, json, names, seconds, whole } from "../../ui/fields.js";
import { plural } from "../../ui/format.js";
import { card } from "../../ui/layout.js";
import { namesFrom } from "../../ui/picker.js";
import { checkUsage, listed, typeNames } from "../catalogue.js";
import {
  deletionCard,
  formerIdField,
  ifUnchanged,
  METADATA,
  NOTIFY_EMAIL,
  UID,
} from "../settings.js";
import { withLimits } from "./limits.js";
import { preview } from "./preview.js";
import { enable } from "./recovery.js";

const NOTICES = [
  "endpoint.failing",
  "endpoint.rejecting",
  "endpoint.recovered",
  "endpoint.disabled",
  "message.attempt.exhausted",
  "source.gap",
  "source.withheld",
  "mailbox.parked",
  "endpoint.created",
  "endpoint.updated",
  "endpoint.enabled",
  "endpoint.deleted",
  "message.attempt.failing",
  "message.attempt.recovered",
  "background_task.finished",
  "mailbox.inbox.parked",
];

const ORDERS = { none: "In any order", fifo: "One at a time, in order", latest: "Only the latest" };
const FORMATS = { raw: "The payload as it is", cloudevents: "In a CloudEvents envelope" };

/** @type {Field} */
const FILTER = {
  name: "filter",
  label: "Filter",
  kind: json(4),
  placeholder: '{"payload": {"amount": {"$gt": 1000}}}',
  hint:
    "Optional. Conditions on eventType, payload, channels, tags and key, which must all hold. " +
    "Operators: $eq $neq $gt $gte $lt $lte $in $nin $startsWith $endsWith $exist $and $or $not.",
};

/** @type {Field[]} */
const FURTHER = [
  { name: "channels", label: "Channels", kind: names, hint: "Separated by commas. All, if empty." },
  { section: "Requests", name: "timeoutSeconds", label: "Timeout", kind: seconds, half: true },
  { name: "format", label: "Body", kind: choice(FORMATS), half: true },
  { name: "throttleRate", label: "Requests a second", kind: whole, hint: "Optional.", half: true },
  { name: "maxConcurrency", label: "Requests at once", kind: whole, half: true },
  { name: "ordering", label: "Messages with the same key", kind: choice(ORDERS), half: true },
  { section: "Other", ...NOTIFY_EMAIL },
  { ...UID, half: true },
  METADATA,
];

/** The event types to pick from. @param {Owner} owner */
async function offer({ kind }) {
  if (kind !== "application") return { names: kind === "notices" ? NOTICES : [], done: true };
  return typeNames();
}

/** @type {(owner: Owner, names: string[]) => Promise<Warning>} */
async function checkAdded(owner, names) {
  if (owner.kind !== "notices") return checkUsage(owner, names);
  const unknown = listed(names.flatMap((name) => (NOTICES.includes(name) ? [] : [{ name }])));
  return unknown && `No notice is called ${unknown}. Pick from those below.`;
}

/** What is asked for a new endpoint. @type {(owner: Owner) => Field[]} */
export const basicFields = (owner) => [
  { name: "url", label: "URL", placeholder: "https://example.com/webhooks", required: true },
  { name: "description", label: "Description" },
  ...subscriptionFields(owner),
];

/** Which messages are wanted. @type {(owner: Owner) => Field[]} */
export function subscriptionFields(owner) {
  const ifEmpty = owner.kind === "notices" ? "Those that need a person" : "All";
  const hint = `Separated by commas. A * is any text, as in invoice.*. ${ifEmpty}, if empty.`;
  /** @type {(names: string[] | null, values: Values, before?: string[]) => Promise<Warning>} */
  const check = (names, _, before) =>
    checkAdded(
      owner,
      (names ?? []).filter((name) => !before?.includes(name) && !name.includes("*")),
    );
  return [
    { name: "eventTypes", label: "Event types", kind: namesFrom(() => offer(owner)), hint, check },
    FILTER,
  ];
}

/** @type {import("./index.js").Tab} */
export async function settingsTab(subject) {
  const { owner, endpoint, api, may } = subject;
  const fields = [...basicFields(owner), ...withLimits(FURTHER), ...formerIdField(endpoint)].map(
    (it) => inOwner(it, subject),
  );
  const save = may("ManageEndpoint") && ((/** @type {Values} */ it) => patch(api, it));
  const waiting = plural(subject.health.backlog, "message waits", "messages wait");
  const loss = `Its pending deliveries are canceled. Just now, ${waiting} for it.`;
  const erase = () => remove(api, ifUnchanged(endpoint));
  const list = `${owner.href}/endpoints`;
  /** @type {FormPlan["tryOut"]} */
  const tryOut = (_, { eventTypes, channels, filter }) =>
    preview(subject, { eventTypes, channels, filter });
  return [
    card({ title: "Settings" }, editor({ fields, values: endpoint, tryOut }, save)),
    save && switchCard(subject),
    save && deletionCard({ noun: "endpoint", name: endpoint.url, loss, erase, list }),
  ];
}

/** Says where a field is not the reader's to decide. @type {(field: Field, subject: Subject) => Field} */
function inOwner(field, { owner, endpoint }) {
  if (field.name === "ordering" && /** @type {Partial<SourceOwner>} */ (owner).source?.ordering) {
    const settings = h("a", { href: `${owner.href}/settings` }, "source's settings");
    return { ...field, fixed: true, hint: ["The order in the ", settings, " decides this."] };
  }
  // All its types are hidden from the reader.
  if (field.name === "eventTypes" && endpoint.eventTypes?.length === 0) {
    return { ...field, hint: "It gets the types that the sender has chosen, and any named here." };
  }
  return field;
}

/** @param {Subject} subject */
function switchCard(subject) {
  const about = "A disabled endpoint gets no new messages. A paused one collects them for later.";
  if (subject.endpoint.disabled) {
    const actions = button("Enable", () => enable(subject));
    return card({ title: "Enable this endpoint", about, actions });
  }
  const actions = dangerButton("Disable", {
    title: `Disable ${subject.endpoint.url}?`,
    about,
    action: "Disable endpoint",
    submit: () => patch(subject.api, { disabled: true }).then(() => "Disabled."),
  });
  return card({ title: "Disable this endpoint", about, actions });
}

import { can, get, patch, post, remove, segment } from "../api/client.js";
import { ask, button, editor, tell } from "../ui/actions.js";
import { copyable, copyButton } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { json, seconds, toggle, whole } from "../ui/fields.js";
import { form } from "../ui/form.js";
import { plural, relative } from "../ui/format.js";
import { card, empty, heading } from "../ui/layout.js";
import { nameFrom } from "../ui/picker.js";
import { go } from "../ui/router.js";
import { paged, pageOf, table, withFilter } from "../ui/table.js";
import { broadcastButton, broadcastsCard } from "./broadcasts.js";
import { checkPublishing, typeNames } from "./catalogue.js";
import { apiOf, hrefOf, tabsUnder } from "./links.js";
import { ownerRoutes } from "./owners.js";
import { pollingRoutes } from "./polling.js";
import {
  deletionCard,
  formerIdField,
  ifUnchanged,
  METADATA,
  NAME,
  NOTIFY_EMAIL,
  UID,
} from "./settings.js";

const kind = "application";
const LIST = { label: "Applications", href: "#/apps" };
const TABS = {
  "": "Endpoints",
  "/polling": "Polling",
  "/messages": "Messages",
  "/settings": "Settings",
};

/** @type {Routes} */
export const applicationRoutes = {
  "/apps": listPage,
  "/apps/:owner/settings": settingsPage,
  ...ownerRoutes("/apps/:owner", load),
  ...pollingRoutes("/apps/:owner", load),
};

/** @param {Visit} visit */
async function listPage(visit) {
  const { q } = visit.query;
  const [list, broadcasts] = await Promise.all([
    get("/api/v1/app", { ...pageOf(visit), q, order: "descending" }),
    broadcastsCard(),
  ]);
  if (q && !list.done && !visit.query.page) {
    const exact = await visit.once("exact", () => named(q));
    if (exact) list.data = [exact, ...list.data.filter(({ id }) => id !== exact.id)];
  }
  const add = () =>
    can("Administer") && button("New application", create, { symbol: "plus", tone: "primary" });
  const next = "Create one for each customer or system that you send webhooks to.";
  const none = q
    ? empty("search", "No application matches", "Try a part of its name, or of your own id.")
    : empty("application", "No applications yet", next, add());
  const rows = paged(visit, list, none, (applications) =>
    table(applications, ({ id }) => id, {
      Name: ({ id, name }) => h("a", { href: hrefOf({ kind, id }) }, name),
      "Your own id": ({ uid }) => uid && h("code", uid),
      Id: ({ id }) => h("code", id),
      "Created.number": ({ createdAt }) => relative(createdAt),
    }),
  );
  const about = "Each has its own endpoints, messages and portal.";
  const any = list.data.length > 0 || Boolean(q);
  return [
    heading({
      title: LIST.label,
      about,
      actions: any && can("Administer") && [broadcastButton(), add()],
    }),
    h("section.card", any && searchForm(q), rows),
    broadcasts,
  ];
}

/** Finds an application by its id or uid, however far a search is from reaching it. @param {string} id */
async function named(id) {
  // A browser would take a name of dots alone for a step up the path.
  if (/^\.+$/.test(id)) return undefined;
  return get(apiOf({ kind, id })).catch((error) => {
    if (![403, 404].includes(error.status)) throw error;
  });
}

/** @param {string} [q] */
function searchForm(q) {
  const search = form({
    fields: [{ name: "q", label: "Name or id" }],
    values: { q },
    action: "Search",
    tone: "plain",
    submit: (values) => go(withFilter(values)),
    beside: q && h("a.button", { href: LIST.href }, "Clear"),
  });
  return h("search", { "data-key": q }, search);
}

function create() {
  ask({
    title: "New application",
    fields: [NAME, UID],
    action: "Create application",
    submit: async (values) => go(hrefOf({ kind, id: (await post("/api/v1/app", values)).id })),
  });
}

/** @type {(visit: Visit) => Promise<Owner & {api: OwnerPaths["application"], application: Api.ApplicationOut}>} */
async function load(visit) {
  const application = await get(apiOf({ kind, id: visit.params.owner }));
  const { id, name } = application;
  const [api, href] = [apiOf({ kind, id }), hrefOf({ kind, id })];
  const actions = can("Administer") && [
    button("Portal link", () => makePortalLink(id), { symbol: "token" }),
    button("Publish", () => publish(api, href), { symbol: "send" }),
  ];
  const about = [h("code", id), copyButton("application's id", id)];
  const top = [
    heading({ title: name, trail: [LIST], about, actions }),
    tabsUnder(href, TABS, visit),
  ];
  return { kind, api, href, trail: [LIST, { label: name, href }], top, application };
}

/** @type {(api: OwnerPaths["application"], href: string) => void} */
function publish(api, href) {
  ask({
    title: "Publish a message",
    about: "It goes to every endpoint that takes its event type.",
    fields: [
      {
        name: "eventType",
        label: "Event type",
        kind: nameFrom(typeNames),
        placeholder: "order.paid",
        required: true,
        check: (name) => checkPublishing(api, name),
      },
      { name: "payload", label: "Payload", kind: json(7), required: true },
      { name: "eventId", label: "Event id", hint: "Optional. A repeat is refused.", half: true },
      { name: "key", label: "Key", hint: "Optional. What it is about.", half: true },
    ],
    action: "Publish message",
    submit: async (values) => go(`${href}/messages/${(await post(`${api}/msg`, values)).id}`),
  });
}

/** @param {string} id */
function makePortalLink(id) {
  ask({
    title: "Make a portal link",
    about: "Whoever has it can manage this application's endpoints and read its messages.",
    fields: [
      { name: "expiry", label: "Expires after", kind: seconds },
      {
        name: "readOnly",
        label: "Read-only",
        kind: toggle,
        hint: "Sees no secret, and changes nothing.",
      },
    ],
    values: { expiry: 7 * 86_400 },
    action: "Make link",
    async submit(values) {
      const { url } = await post(`/api/v1/auth/app-portal-access/${segment(id)}`, values);
      const open = h("a", { href: url, target: "_blank" }, "Open the portal in a new tab");
      tell("Portal link", "It is not shown again.", copyable("link", url), open);
    },
  });
}

/** @param {Api.ApplicationOut} application */
async function expireLinks({ id, name }) {
  const api = /** @type {const} */ (`/api/v1/auth/app/${segment(id)}`);
  const links = await get(`${api}/portal-tokens`);
  if (links.count === 0) return { tone: "info", text: "It has no link that still works." };
  const all = `${links.exact ? "" : "more than "}${plural(links.count, "portal link")}`;
  return ask({
    title: `Expire ${all} of ${name}?`,
    about: "Every link made so far stops working. This cannot be undone.",
    action: "Expire all links",
    tone: "danger",
    submit: () =>
      post(`${api}/expire-all`, {}, ifUnchanged(links)).then(() => "The links have expired."),
  });
}

/** @param {Visit} visit */
async function settingsPage(visit) {
  const { top, api, application } = await load(visit);
  const { name } = application;
  const hint = "Requests a second, for each endpoint that sets none.";
  const rate = { name: "throttleRate", label: "Rate limit", kind: whole, hint, half: true };
  const fields = [
    { ...NAME, half: true },
    { ...UID, half: true },
    NOTIFY_EMAIL,
    rate,
    METADATA,
    ...formerIdField(application),
  ];
  const about = "Every link made so far stops working.";
  const expire = button("Expire all links", () => expireLinks(application), { tone: "danger" });
  const loss = "Its endpoints and all its messages go with it, pending ones too.";
  const erase = () => remove(api, ifUnchanged(application));
  const save = can("Administer") && ((/** @type {Values} */ it) => patch(api, it));
  return [
    top,
    card({ title: "Settings" }, editor({ fields, values: application }, save)),
    save && card({ title: "Portal links", about, actions: expire }),
    save && deletionCard({ noun: "application", name, loss, erase, list: LIST.href }),
  ];
}

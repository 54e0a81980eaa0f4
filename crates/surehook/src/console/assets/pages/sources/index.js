import { ApiError, can, get, post } from "../../api/client.js";
import { ask, button } from "../../ui/actions.js";
import { copyButton } from "../../ui/code.js";
import { h } from "../../ui/dom.js";
import { choice } from "../../ui/fields.js";
import { count, relative } from "../../ui/format.js";
import { badge, empty, heading, twoLines } from "../../ui/layout.js";
import { go } from "../../ui/router.js";
import { paged, pageOf, table } from "../../ui/table.js";
import { apiOf, hrefOf, tabsUnder } from "../links.js";
import { ownerRoutes } from "../owners.js";
import { NAME } from "../settings.js";
import { showSecret } from "./credentials.js";
import { cronFields } from "./cron.js";
import { overviewTab } from "./overview.js";
import {
  credentialFields,
  loadProviders,
  PROVIDERS,
  providerOf,
  randomDigits,
  SECRET,
  takes,
} from "./providers.js";
import { settingsTab } from "./settings.js";
import { withheldTab } from "./withheld.js";

/** @typedef {(owner: SourceOwner, visit: Visit) => Promise<Child>} Tab */

const kind = "source";
const API = "/ingest/api/v1/source";
const LIST = { label: "Sources", href: "#/sources" };
const TABS = {
  "": "Overview",
  "/endpoints": "Endpoints",
  "/messages": "Messages",
  "/withheld": "Withheld",
  "/settings": "Settings",
};

/** @type {(tab: Tab) => Routes[string]} */
const page = (tab) => async (visit) => {
  const owner = await load(visit);
  return [owner.top, await tab(owner, visit)];
};

/** @type {Routes} */
export const sourceRoutes = {
  "/sources": listPage,
  "/sources/:owner": page(overviewTab),
  "/sources/:owner/withheld": page(withheldTab),
  "/sources/:owner/settings": page(settingsTab),
  ...ownerRoutes("/sources/:owner", load),
};

/** @param {Visit} visit */
async function listPage(visit) {
  await loadProviders();
  const list = await get(API, { ...pageOf(visit), order: "descending", with_url: false });
  const add = () =>
    can("Administer") && button("New source", create, { symbol: "plus", tone: "primary" });
  const next =
    "Create one for each provider that sends you webhooks, and give it the source's URL.";
  const rows = paged(visit, list, empty("source", "No sources yet", next, add()), (sources) =>
    table(sources, ({ id }) => id, {
      Name: ({ id, uid, name }) =>
        twoLines(h("a", { href: hrefOf({ kind, id }) }, name), h("code", uid ?? id)),
      Provider: (source) => [providerOf(source).label, " ", unverified(source)],
      "Refused.number": ({ refused }) => count(refused),
      "Duplicates.number": ({ duplicates }) => count(duplicates),
      "Created.number": ({ createdAt }) => relative(createdAt),
    }),
  );
  const about = "Each verifies a provider's webhooks, stores them once, and forwards them to you.";
  const actions = list.data.length > 0 && add();
  return [heading({ title: LIST.label, about, actions }), h("section.card", rows)];
}

/** @param {Api.SourceOut} source */
const unverified = ({ verified, queue }) => !verified && !queue && badge("warn", "Unverified");

function create() {
  const labels = Object.entries(PROVIDERS).map(([name, { label }]) => [name, label]);
  const providers = choice({ "": "Choose one", ...Object.fromEntries(labels) });
  // Some providers give their secret only once they have the URL. Until then, one that nobody knows
  // refuses every request. It is made here, so that a second try sends the same request.
  const digits = randomDigits();
  ask({
    title: "New source",
    fields: [
      { ...NAME, placeholder: "Payments" },
      { name: "provider", label: "Provider", kind: providers },
      ...credentialFields(),
      ...cronFields(true),
    ],
    action: "Create source",
    async submit({ name, provider, config }) {
      const chosen = PROVIDERS[provider];
      if (!chosen) throw new ApiError(422, "is required", "provider");
      const made = takes(chosen, SECRET) && !config.secret && chosen.secretPrefix + digits;
      const body = { name, provider, config: made ? { ...config, secret: made } : config };
      const { id } = await post(API, body);
      await go(hrefOf({ kind, id }));
      if (made && !chosen.issuesSecret) showSecret(made);
    },
  });
}

/** @type {(visit: Visit) => Promise<SourceOwner>} */
async function load(visit) {
  await loadProviders();
  const source = await get(apiOf({ kind, id: visit.params.owner }), { with_url: false });
  const { id, name } = source;
  const [api, href] = [apiOf({ kind, id }), hrefOf({ kind, id })];
  const about = [h("span", providerOf(source).label), h("code", id), copyButton("source's id", id)];
  const top = [
    heading({ title: name, trail: [LIST], status: unverified(source), about }),
    tabsUnder(href, TABS, visit),
  ];
  return { kind, api, href, trail: [LIST, { label: name, href }], top, source };
}

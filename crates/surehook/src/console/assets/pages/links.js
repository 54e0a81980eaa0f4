// The paths of things in the API, and links to their pages.

import { segment } from "../api/client.js";
import { h } from "../ui/dom.js";
import { tabs } from "../ui/layout.js";

/** @typedef {Pick<Api.OwnerOut, "kind" | "id">} OwnerRef */

/** @type {<Kind extends OwnerRef["kind"]>(owner: {kind: Kind, id: string}) => OwnerPaths[Kind]} */
export function apiOf({ kind, id }) {
  /** @type {OwnerPaths} */
  const paths = {
    application: `/api/v1/app/${segment(id)}`,
    source: `/ingest/api/v1/source/${segment(id)}`,
    notices: "/api/v1/operational-webhook",
  };
  return paths[kind];
}

/** @param {OwnerRef} owner */
export function hrefOf({ kind, id }) {
  if (kind === "notices") return "#/notices";
  return kind === "source" ? `#/sources/${segment(id)}` : `#/apps/${segment(id)}`;
}

/** @type {(base: string, id: string, label?: Child) => Child} */
export function messageLink(base, id, label = h("code", id)) {
  return h("a", { href: `${base}/messages/${id}` }, label);
}

/** @type {(base: string, endpoint: {id: string, url: string}) => Child} */
export function endpointLink(base, { id, url }) {
  return h("a.url", { href: `${base}/endpoints/${id}` }, url);
}

/**
 * Tabs, by the last step of their addresses. The first has none.
 * @type {(base: string, labels: Record<string, string>, visit: Visit) => Child}
 */
export function tabsUnder(base, labels, visit) {
  const links = Object.entries(labels).map(([step, label]) => ({ label, href: base + step }));
  const here = Object.keys(labels).findLastIndex((step) => visit.path.endsWith(step));
  return tabs(links.map((link, at) => ({ ...link, current: at === here })));
}

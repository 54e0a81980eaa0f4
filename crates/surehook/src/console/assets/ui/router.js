// A page is a function from its address to its content. It is run again every few seconds, and
// after every action, which is all that keeps the screen up to date.

import { ApiError } from "../api/client.js";
import { h, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { callout, empty, heading } from "./layout.js";

const REFRESH_MS = 3000;

/** @type {Site | undefined} */
let site;
/** @type {Visit} */
let visit;
/** Counts draws, so that a slow one never replaces a later one. */
let draws = 0;
let timer = 0;
/** The address of what is on the screen, unless that is an error. */
let shownAddress = "";

const root = h("div.root");
const warning = h("div.warning", { role: "alert" });

/** @param {Site} chosen */
export function start(chosen) {
  site = chosen;
  root.replaceChildren();
  document.body.prepend(root, warning);
  addEventListener("hashchange", arrive);
  return arrive();
}

/** Puts a screen such as the sign-in form in place of the site. @param {Child} content */
export function stop(content) {
  site = undefined;
  draws += 1;
  closeOverlays();
  warning.remove();
  root.replaceChildren(h("main.gate", content));
  document.body.prepend(root);
}

/** @param {string} href */
export function go(href) {
  if (href !== location.hash) history.pushState(null, "", href);
  return arrive();
}

/**
 * The present address, with some of its query changed.
 * @param {Record<string, string | null | undefined>} changes
 */
export function withQuery(changes) {
  const entries = Object.entries({ ...visit.query, ...changes });
  const query = new URLSearchParams(entries.flatMap(([name, it]) => (it ? [[name, it]] : [])));
  return `#${visit.path}${query.size > 0 ? "?" : ""}${query}`;
}

async function arrive() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const kept = new Map();
  visit = {
    path: path || "/",
    query: Object.fromEntries(new URLSearchParams(query)),
    params: {},
    async once(key, load) {
      if (!kept.has(key)) kept.set(key, await load());
      return kept.get(key);
    },
  };
  closeOverlays();
  document.body.classList.add("loading");
  await refresh();
}

function closeOverlays() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.getElementById("menu")?.hidePopover();
}

export async function refresh() {
  if (!site) return;
  const [draw, address, { routes, frame, name }] = [++draws, location.hash || "#/", site];
  const outcome = await run(routes).then(
    (content) => ({ content, error: undefined }),
    (/** @type {Error} */ error) => ({ content: failure(error), error }),
  );
  if (draw !== draws) return;

  // What was last known is more use than an error, while the server is away for a moment.
  const stale = outcome.error instanceof ApiError && outcome.error.transient;
  const keep = stale && address === shownAddress;
  redraw(warning, keep && "The server is not answering. This page may be out of date.");
  if (!keep) {
    show(frame(h("main", { "data-key": visit.path }, outcome.content), visit.path), name);
    shownAddress = outcome.error ? "" : address;
  }
  document.body.classList.remove("loading");
  schedule();
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden ? schedule() : refresh()), REFRESH_MS);
}

/** @type {(routes: Routes) => Promise<Child>} */
async function run(routes) {
  for (const [pattern, page] of Object.entries(routes)) {
    const match = visit.path.match(`^${pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`);
    if (!match) continue;
    const params = Object.entries(match.groups ?? {});
    visit.params = Object.fromEntries(params.map(([name, it]) => [name, decodeURIComponent(it)]));
    return page(visit);
  }
  throw new ApiError(404, "there is no page at this address");
}

/** @type {(content: Child, siteName: string) => void} */
function show(content, siteName) {
  const [before, focused] = [root.querySelector("main"), document.activeElement];
  redraw(root, content);
  const title = root.querySelector("h1");
  document.title = `${title?.textContent} · ${siteName}`;
  if (before && !before.isConnected) {
    scrollTo(0, 0);
    const tab = root.querySelector("main .tabs [aria-current]");
    tab?.scrollIntoView({ block: "nearest", inline: "center" });
    title?.focus({ preventScroll: true });
  } else if (focused && !focused.isConnected) {
    // A search form is built anew for each search.
    document.getElementsByName(focused.getAttribute("name") ?? "")[0]?.focus();
  }
}

/** @type {(error: Error) => Child} */
function failure(error) {
  if (!(error instanceof ApiError)) console.error(error);
  const cause = sentence(error.message);
  if (error instanceof ApiError && error.status === 404) {
    const home = h("a.button", { href: "#/" }, "Go to the start");
    return [heading({ title: "Not found" }), h("div.card", empty("search", cause, "", home))];
  }
  const title = "This page could not be loaded";
  return [heading({ title }), callout("bad", cause, "It is tried again every few seconds.")];
}

// The portal: the console's pages for one application, for whoever holds a link to it.

import { can, logIn, post } from "./api/client.js";
import { eventTypeRoutes } from "./pages/event-types.js";
import { apiOf } from "./pages/links.js";
import { ownerRoutes } from "./pages/owners.js";
import { button } from "./ui/actions.js";
import { h } from "./ui/dom.js";
import { sentence } from "./ui/format.js";
import { badge, empty, heading, tabs } from "./ui/layout.js";
import { start, stop } from "./ui/router.js";

const STORAGE_KEY = "surehook-portal-token";

/** Takes the token out of the address, and keeps it for a reload of this tab. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  if (given) history.replaceState(null, "", "#/");
  try {
    if (given) sessionStorage.setItem(STORAGE_KEY, given);
    return sessionStorage.getItem(STORAGE_KEY);
  } catch {
    // A browser may deny storage to a frame. The portal then works until it is reloaded.
    return given;
  }
}

/** @type {(application: {id: string, name: string}) => Site} */
function site({ id, name }) {
  const kind = "application";
  const endpoints = { label: "Endpoints", href: "#/" };
  const messages = { label: "Messages", href: "#/messages" };
  const catalogue = { label: "Event catalogue", href: "#/event-types" };

  /** @type {(visit: Visit) => Promise<Owner>} */
  async function owner({ path }) {
    const above = path.startsWith("/messages") ? messages : endpoints;
    const top = heading({ title: above.label });
    return { kind, api: apiOf({ kind, id }), href: "#", trail: [above], top };
  }

  /** @type {Site["frame"]} */
  function frame(main, path) {
    const here = [messages, catalogue].find((it) => `#${path}`.startsWith(it.href)) ?? endpoints;
    const links = [endpoints, messages, catalogue].map((it) => ({ ...it, current: it === here }));
    const changes = can("ManageEndpoint") || can("ManageEndpointSecret") || can("CreateAttempts");
    const brand = h("span.brand", name, !changes && badge("quiet", "Read-only"));
    // In a frame, the site around it decides who is signed in.
    const exit = parent === window && button("Sign out", signOut);
    return h("div.portal", h("header", brand, tabs(links), exit), main);
  }

  return { name, frame, routes: { ...ownerRoutes("", owner), ...eventTypeRoutes } };
}

/** @param {string} title */
function refuse(title, next = "Open the portal again from the site that sent you here.") {
  stop(h("div.card", empty("token", title, next)));
}

async function signOut() {
  await post("/api/v1/auth/logout");
  refuse("You have signed out");
}

async function enter() {
  const token = takeToken();
  if (!token) return refuse("The portal needs a link");
  const expired = () => refuse("This link has expired");
  try {
    const { application } = await logIn({ authorization: `Bearer ${token}` }, expired);
    if (application) await start(site(application));
    else refuse("This is not a link to a portal");
  } catch (/** @type {Values[string]} */ error) {
    if (error.transient) refuse(sentence(error.message), "Reload the page to try again.");
    else expired();
  }
}

// A page that frames the portal may not follow the system's choice of light or dark.
const theme = new URLSearchParams(location.search).get("theme");
if (theme) document.documentElement.style.colorScheme = theme;

// A new link in a tab or frame that is already open changes only the fragment.
addEventListener("hashchange", (event) => {
  if (!location.hash.startsWith("#key=")) return;
  event.stopImmediatePropagation();
  enter();
});
enter();

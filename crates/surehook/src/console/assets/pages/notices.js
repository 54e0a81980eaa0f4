// Notices are the messages of an application that belongs to the operator.

import { heading } from "../ui/layout.js";
import { apiOf, hrefOf, tabsUnder } from "./links.js";
import { ownerRoutes } from "./owners.js";

export const noticeRoutes = ownerRoutes("/notices", async (visit) => {
  const [kind, label] = /** @type {const} */ (["notices", "Notices"]);
  const href = hrefOf({ kind, id: "" });
  const about = "Webhooks to you, when any endpoint fails, recovers or is disabled.";
  const tabs = tabsUnder(href, { "": "Endpoints", "/messages": "Messages" }, visit);
  const top = [heading({ title: label, about }), tabs];
  return { kind, api: apiOf({ kind, id: "" }), href, trail: [{ label, href }], top };
});

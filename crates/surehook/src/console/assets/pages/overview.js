import { get } from "../api/client.js";
import { h } from "../ui/dom.js";
import { plural } from "../ui/format.js";
import { callout, card, heading, steps } from "../ui/layout.js";
import { loadActivity } from "./activity.js";
import { loadAttention } from "./attention.js";

/** @param {Visit} visit */
export async function overviewPage(visit) {
  const [overview, attention, activity] = await Promise.all([
    get("/api/v1/overview"),
    loadAttention(visit),
    loadActivity("/api/v1", visit),
  ]);
  if (overview.endpoints === 0) {
    return [heading({ title: "Overview" }), attention.card, firstSteps()];
  }
  return [
    heading({ title: "Overview", actions: activity.periods }),
    activity.figures(overview),
    attention.isClear ? allClear(overview) : attention.card,
    activity.throughput,
    h("div.pair", activity.failures, activity.latency),
  ];
}

/** @param {Api.OverviewOut} overview */
function allClear({ endpoints, states: { disabled } }) {
  const text = [
    `Surehook is delivering to ${plural(endpoints - disabled, "endpoint")}.`,
    disabled > 0 &&
      ` ${plural(disabled, "other is disabled, and has", "others are disabled, and have")} missed nothing.`,
  ];
  return callout("good", "Nothing needs attention", text);
}

function firstSteps() {
  /** @type {(href: string, label: string) => Child} */
  const begin = (href, label) => h("a.button.primary", { href }, label);
  const sending = steps(
    ["Create an application", h("p", "One for each customer or system that you send to.")],
    ["Add an endpoint", h("p", "The URL that gets the application's messages, signed.")],
    ["Send a message", h("p", "From the console, with curl, or with any of Svix's SDKs.")],
  );
  const receiving = steps(
    ["Create a source", h("p", "One for each provider, such as Stripe, GitHub or Shopify.")],
    ["Give the provider its URL", h("p", "Each request is verified and stored once.")],
    ["Add an endpoint", h("p", "Your own service, which gets each event with retries.")],
  );
  return h(
    "div.pair",
    card({ title: "Send webhooks" }, sending, h("footer", begin("#/apps", "Start sending"))),
    card(
      { title: "Receive webhooks" },
      receiving,
      h("footer", begin("#/sources", "Start receiving")),
    ),
  );
}

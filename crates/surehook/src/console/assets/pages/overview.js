import { get } from "../api/client.js";
import { h } from "../ui/dom.js";
import { count, due, plural, sentence } from "../ui/format.js";
import { callout, card, heading, steps, twoLines } from "../ui/layout.js";
import { table } from "../ui/table.js";
import { loadActivity } from "./activity.js";
import { endpointLink, hrefOf } from "./links.js";
import { healthBadge, wording } from "./states.js";

/** @param {Visit} visit */
export async function overviewPage(visit) {
  const [overview, activity] = await Promise.all([
    get("/api/v1/overview"),
    loadActivity("/api/v1", visit),
  ]);
  if (overview.endpoints === 0) return [heading({ title: "Overview" }), firstSteps()];
  return [
    heading({ title: "Overview", actions: activity.periods }),
    activity.figures(overview),
    attention(overview),
    activity.throughput,
    h("div.pair", activity.failures, activity.latency),
  ];
}

/** @param {Api.OverviewOut} overview */
function attention({ attention, endpoints }) {
  if (attention.length === 0) {
    const all = `Surehook is delivering to ${plural(endpoints, "endpoint")}.`;
    return callout("good", "Nothing needs attention", all);
  }
  const list = table(attention, ({ endpoint }) => endpoint.id, {
    Endpoint: ({ owner, endpoint }) => twoLines(endpointLink(hrefOf(owner), endpoint), owner.name),
    State: ({ health }) => healthBadge(health),
    Cause: ({ health }) => sentence(health.reason ?? wording(health).headline),
    "Backlog.number": ({ health }) => count(health.backlog),
    "Next attempt.number": ({ health }) => (health.nextAttemptAt ? due(health.nextAttemptAt) : "–"),
  });
  return card({ title: "Needs attention" }, list);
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

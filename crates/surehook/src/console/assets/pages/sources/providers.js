// The API names a provider in `type`, or in `verify` for those that Svix's SDKs do not know.
// People choose from one list.

/**
 * @typedef {object} Provider
 * @property {string} label
 * @property {string} where What to do with the URL.
 * @property {string} [theirs] Where to find the secret, if the provider is the one who makes it.
 * @property {boolean} [verify] Whether it goes in `verify`.
 */

export const UNSIGNED = "generic-webhook";

/** @type {Record<string, Provider>} */
export const PROVIDERS = {
  stripe: {
    label: "Stripe",
    where: "In Stripe's dashboard, add a webhook endpoint with this URL.",
    theirs: "Stripe then shows the endpoint's signing secret, which starts with whsec_.",
  },
  github: {
    label: "GitHub",
    where: "In the repository's or organisation's settings, add a webhook with this payload URL.",
  },
  shopify: {
    label: "Shopify",
    where: "Subscribe your Shopify app or store to webhooks, with this URL.",
    theirs: "It is the app's client secret, or the key on the store's page of webhooks.",
  },
  slack: {
    label: "Slack",
    where:
      "Give it as the Slack app's request URL. Slack checks it at once, so set the secret first.",
    theirs: "It is the signing secret in the app's basic information.",
  },
  gitlab: {
    label: "GitLab",
    where: "In the project's or group's settings, add a webhook with this URL.",
    verify: true,
  },
  paddle: {
    label: "Paddle",
    where: "In Paddle's dashboard, add a notification destination with this URL.",
    theirs: "Paddle then shows the destination's secret key.",
    verify: true,
  },
  twilio: {
    label: "Twilio",
    where: "Give it as the webhook of a number or service, exactly as it is: Twilio signs the URL.",
    theirs: "It is the account's auth token.",
    verify: true,
  },
  svix: {
    label: "Standard Webhooks, or Svix",
    where: "Add an endpoint with this URL at the sender.",
    theirs: "The sender then shows the endpoint's signing secret, which starts with whsec_.",
  },
  hmac: {
    label: "Another, with an HMAC",
    where: "Have the sender post to this URL. How it signs is under Settings.",
    verify: true,
  },
  [UNSIGNED]: {
    label: "Another, unsigned",
    where: "Have the sender post to this URL. Nothing else is checked, so keep it secret.",
  },
};

/** @param {Api.SourceOut} source */
export const providerName = ({ type, verify }) => verify?.provider ?? type;

/** @param {Api.SourceOut} source */
export const providerOf = (source) => PROVIDERS[providerName(source)];

/** The fields of a new source that choose its provider. @type {(name: string, secret: string) => Values} */
export function providerFields(name, secret) {
  if (name === UNSIGNED) return { type: name };
  if (PROVIDERS[name].verify) return { type: UNSIGNED, verify: { provider: name, secret } };
  return { type: name, config: { secret } };
}

/** Every provider takes a secret of this form. */
export function randomSecret() {
  return `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(24))))}`;
}

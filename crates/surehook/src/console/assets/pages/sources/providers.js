// The API names a provider in `type`, or in `verify` for those that Svix's SDKs do not know.
// People choose from one list, which is the server's.

import { get } from "../../api/client.js";

/**
 * @typedef {object} Provider
 * @property {string} label
 * @property {string} where What to do with the URL.
 * @property {string} [theirs] Where to find the secret, if the provider is the one who makes it.
 * @property {string} type The `type` of its sources.
 */

export const UNSIGNED = "generic-webhook";

/** By name, in the order to offer them. Empty until `loadProviders`. @type {Record<string, Provider>} */
export const PROVIDERS = {};

/** Call this before a page shows a provider. It asks the server only once. */
export async function loadProviders() {
  if (Object.keys(PROVIDERS).length > 0) return;
  const { data } = await get("/ingest/api/v1/provider");
  for (const { name, label, type, fields, issuesSecret, steps } of data) {
    const help = fields.find((field) => field.name === "config.secret")?.help ?? undefined;
    const theirs = issuesSecret ? help : undefined;
    PROVIDERS[name] = { label, type, where: steps.join(" "), theirs };
  }
}

/** @param {Api.SourceOut} source */
export const providerName = ({ type, verify }) => verify?.provider ?? type;

/**
 * A provider that came with an upgrade after the list was loaded shows by its name.
 * @type {(source: Api.SourceOut) => Provider}
 */
export function providerOf(source) {
  const name = providerName(source);
  return PROVIDERS[name] ?? { label: name, type: source.type, where: "" };
}

/** The fields of a new source that choose its provider. @type {(name: string, secret: string) => Values} */
export function providerFields(name, secret) {
  const { type } = PROVIDERS[name];
  if (name === UNSIGNED) return { type };
  return name === type
    ? { type, config: { secret } }
    : { type, verify: { provider: name, secret } };
}

/** Every provider takes a secret of this form. */
export function randomSecret() {
  return `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(24))))}`;
}

// Everything that the console and the portal know or do goes through the public API.

import { parse, stringify } from "./json.js";

const TIMEOUT_MS = 30_000;

/** The empty pages that one read passes. After them, the reader decides whether to go on. */
const MAX_EMPTY_PAGES = 20;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   * @param {string} [field] The path of the value at fault, such as "retry.capSeconds".
   */
  constructor(status, message, field = "") {
    super(message);
    this.status = status;
    this.field = field;
    /** Whether it may go away by itself. */
    this.passing = status === 0 || status >= 500;
  }
}

/** @typedef {{headers: Record<string, string>, onExpiry?: () => void}} Login */

/** @type {Login} */
let login = { headers: {} };
/** @type {Api.Identity | undefined} */
let identity;

/**
 * Uses these credentials from now on, and says whose they are.
 * @type {(headers: Login["headers"], onExpiry: () => void) => Promise<Api.Identity>}
 */
export async function logIn(headers, onExpiry) {
  login = { headers };
  const found = await get("/api/v1/auth/whoami");
  [identity, login.onExpiry] = [found, onExpiry];
  return found;
}

/** The API decides. This only hides what it would refuse. @param {Api.Capability} capability */
export const can = (capability) => identity?.capabilities.includes(capability) ?? false;

/** What binds a portal token. An admin has no such limits. */
export const portalLimits = () => identity?.limits;

export const isOperator = () => identity?.scope === "admin";

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {Login["headers"]} [headers]
 */
export async function request(method, path, body, headers = login.headers) {
  // Relative, so that it also works behind a proxy that adds a prefix.
  const response = await fetch(`.${path}`, {
    method,
    headers: { "content-type": "application/json", ...headers },
    body: body === undefined ? body : stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, "the server is not answering");
  });
  if (response.ok) return response;
  if (response.status === 401 && headers === login.headers) {
    const { onExpiry } = login;
    login = { headers };
    onExpiry?.();
  }
  throw await refusal(response);
}

/** @param {Response} response */
async function refusal(response) {
  // A proxy's error page is not JSON.
  const { detail = `the server answered ${response.status}` } = await response.json().catch(Object);
  if (!Array.isArray(detail)) return new ApiError(response.status, detail);
  const [{ loc, msg }] = detail;
  return new ApiError(response.status, msg, loc.slice(1).join("."));
}

/** @param {string} method */
function sender(method) {
  return async (/** @type {string} */ path, /** @type {unknown} */ body = undefined) => {
    const text = await (await request(method, path, body)).text();
    return text ? parse(text) : undefined;
  };
}

export const [post, patch, remove] = ["POST", "PATCH", "DELETE"].map(sender);

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * A list's page may be empty and yet not the last, so this goes on to one that has items.
 * @param {string} path
 * @param {Query} [query]
 */
export async function get(path, query = {}) {
  // The server begins each `prevIterator` with a tilde.
  const onward = String(query.iterator).startsWith("~") ? "prevIterator" : "iterator";
  let answer = await getOnce(path, query);
  for (let passed = 0; passed < MAX_EMPTY_PAGES; passed++) {
    if (answer?.done !== false || answer.data?.length !== 0) break;
    answer = await getOnce(path, { ...query, iterator: answer[onward] });
  }
  return answer;
}

/** @type {(path: string, query: Query) => Promise<any>} */
function getOnce(path, query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return sender("GET")(search.size > 0 ? `${path}?${search}` : path);
}

/** A path in which each value is one step, whatever characters it has. */
export function path(/** @type {TemplateStringsArray} */ parts, /** @type {string[]} */ ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

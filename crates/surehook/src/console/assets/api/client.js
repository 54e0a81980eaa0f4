// Everything that the console and the portal know or do goes through the public API.

import { parse, stringify } from "./json.js";

const TIMEOUT_MS = 30_000;

/** How many empty pages one read skips. After that, the user decides whether to go on. */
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
    this.transient = status === 0 || status >= 500;
  }
}

/** @typedef {{headers: Record<string, string>, onExpiry?: () => void}} Login */

/** @type {Login} */
let login = { headers: {} };
/** @type {Api.WhoamiOut | undefined} */
let identity;

/**
 * Uses these credentials from now on, and says whose they are.
 * @type {(headers: Login["headers"], onExpiry: () => void) => Promise<Api.WhoamiOut>}
 */
export async function logIn(headers, onExpiry) {
  login = { headers };
  const found = await get("/api/v1/auth/whoami");
  identity = found;
  login.onExpiry = onExpiry;
  return found;
}

/** Pages use this to hide what the API would refuse. @param {Api.Capability} capability */
export const can = (capability) => identity?.capabilities.includes(capability) ?? false;

/** A portal token's limits. An admin has none. */
export const portalLimits = () => identity?.limits;

export const isOperator = () => identity?.scope === "admin";

/**
 * @param {Method} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {Login["headers"]} [headers]
 */
async function send(method, path, body, headers = login.headers) {
  // Relative, so that it also works behind a proxy that adds a prefix.
  const response = await fetch(`.${path}`, {
    method: method.toUpperCase(),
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

/** @typedef {Record<string, unknown>} Query */

/**
 * The functions below give this its types, from the path and the method.
 * @type {(method: Method, path: string, query?: Query, body?: unknown) => Promise<any>}
 */
async function call(method, path, query = {}, body = undefined) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const response = await send(method, search.size > 0 ? `${path}?${search}` : path, body);
  const text = await response.text();
  return text ? parse(text) : undefined;
}

/**
 * For a request with other credentials than the login's, or a reply that is not JSON.
 * @type {<M extends Method>(method: M, path: PathFor<M>, headers?: Login["headers"]) => Promise<Response>}
 */
export const request = (method, path, headers) => send(method, path, undefined, headers);

/** @type {<P extends PathFor<"post">>(path: P, body?: BodyOf<"post", P>) => Promise<ReplyOf<"post", P>>} */
export const post = (path, body) => call("post", path, {}, body);

/** @type {<P extends PathFor<"patch">>(path: P, body: BodyOf<"patch", P>, query?: QueryOf<"patch", P>) => Promise<ReplyOf<"patch", P>>} */
export const patch = (path, body, query) => call("patch", path, query, body);

/** @type {<P extends PathFor<"delete">>(path: P, query?: QueryOf<"delete", P>) => Promise<unknown>} */
export const remove = (path, query) => call("delete", path, query);

/** @type {<P extends PathFor<"get">>(path: P, query?: QueryOf<"get", P>) => Promise<ReplyOf<"get", P>>} */
export const get = (path, query) => getPastEmptyPages(path, query);

/**
 * A list's page may be empty and yet not the last, so this goes on to one that has items.
 * @type {(path: string, query?: Query) => ReturnType<typeof call>}
 */
async function getPastEmptyPages(path, query = {}) {
  // The server begins each `prevIterator` with a tilde.
  const onward = String(query.iterator).startsWith("~") ? "prevIterator" : "iterator";
  let answer = await call("get", path, query);
  for (let passed = 0; passed < MAX_EMPTY_PAGES; passed++) {
    if (answer?.done !== false || answer.data?.length !== 0) break;
    answer = await call("get", path, { ...query, iterator: answer[onward] });
  }
  return answer;
}

/** Makes a value one step of a path, whatever characters it has. @param {string | number} value */
export const segment = (value) => /** @type {Segment} */ (encodeURIComponent(value));

/** Webhooks into the inbox. */

import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import pg from "pg";
import { type Arrival, store } from "./arrival.js";
import {
  type Connection,
  clientConfig,
  ignoreErrorEvents,
  inTransaction,
  limitTransaction,
  STATEMENT_MS,
} from "./connection.js";
import { BadEnvelope, readWebhook } from "./envelope.js";
import { describe, describeOutage, type Logger, sqlState } from "./log.js";
import { BadSignature, type HeaderLookup, readSecret, verify } from "./signature.js";
import { refuseUnknown, sourceName } from "./values.js";

export interface ReceiverOptions {
  /** The largest body: 36 MiB by default. */
  maxBytes?: number;
  /** 4 by default. */
  maxConnections?: number;
  /** Where faults go: `console` by default. */
  logger?: Logger;
}

/** What to answer a webhook with. The body is JSON. */
export interface Answer {
  status: number;
  body: string;
}

/** What the receiver uses of a Fastify instance. */
interface FastifyScope {
  removeAllContentTypeParsers(): void;
  addContentTypeParser(type: string, parser: () => Promise<void>): void;
  post(
    path: string,
    handler: (
      request: { raw: IncomingMessage },
      reply: { raw: ServerResponse; hijack(): void },
    ) => Promise<void>,
  ): unknown;
}

const JSON_HEADERS = { "content-type": "application/json" };
const PARSED_ALREADY =
  "a body parser has read this request, and its signed bytes are gone: " +
  "add the receiver's route before express.json()";

/**
 * Verifies a webhook's signature, commits it to the inbox, and only then answers. It has
 * connections of its own.
 */
export class Receiver {
  readonly #pool: pg.Pool;
  readonly #source: string;
  readonly #keys: Buffer[];
  readonly #maxBytes: number;
  readonly #logger: Logger;

  /** `secret` is the sender's `whsec_…`, or several of them during a rotation. */
  constructor(
    connection: Connection,
    source: string,
    secret: string | readonly string[],
    { maxBytes = 36 * 2 ** 20, maxConnections = 4, logger, ...rest }: ReceiverOptions = {},
  ) {
    refuseUnknown(rest);
    if (!secret?.length) throw new TypeError("the secret is missing");
    this.#keys = [secret].flat().map(readSecret);
    this.#source = sourceName(source);
    this.#maxBytes = maxBytes;
    this.#logger = logger ?? console;
    this.#pool = new pg.Pool({
      ...clientConfig(connection),
      max: maxConnections,
      query_timeout: STATEMENT_MS,
      allowExitOnIdle: true,
    });
    ignoreErrorEvents(this.#pool);
    this.#pool.on("connect", ignoreErrorEvents);
  }

  /** For any framework. `body` must be the request's bytes, exactly as they came. */
  async receive(headers: Headers | IncomingHttpHeaders, body: Uint8Array): Promise<Answer> {
    if (!(body instanceof Uint8Array)) {
      throw new TypeError("body must be the request's exact bytes, since those are signed");
    }
    if (body.length > this.#maxBytes) {
      return refuse(413, "too_large", `the body may be at most ${this.#maxBytes} bytes`);
    }
    const header = lookup(headers);
    const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
    try {
      const messageId = verify(this.#keys, header, bytes, Date.now());
      const isNew = await this.#commit(readWebhook(messageId, header, bytes));
      return { status: 200, body: JSON.stringify({ duplicate: !isNew }) };
    } catch (error) {
      if (error instanceof BadSignature) return refuse(401, "bad_signature", error.message);
      if (error instanceof BadEnvelope || sqlState(error).startsWith("22")) {
        return refuse(400, "invalid_event", describe(error));
      }
      const cause = describeOutage(error);
      this.#logger.warn(`surehook: cannot store a webhook in source ${this.#source}: ${cause}`);
      return refuse(503, "unavailable", "the event was not stored");
    }
  }

  /** For `app.post("/events", receiver.node)` in Express, or `http.createServer(receiver.node)`. */
  readonly node = async (
    request: IncomingMessage & { body?: unknown },
    response: ServerResponse,
  ): Promise<void> => {
    try {
      const { status, body } = await this.#answerNode(request);
      response.writeHead(status, JSON_HEADERS).end(body);
    } catch {
      // The sender has gone. Neither Express 4 nor node:http would catch a rejection.
      response.destroy();
    }
  };

  /** For the Fetch API's `Request`, as in Next.js and Hono. */
  readonly fetch = async (request: Request): Promise<Response> => {
    const { status, body } = await this.receive(request.headers, await this.#read(request.body));
    return new Response(body, { status, headers: JSON_HEADERS });
  };

  /** For `app.register(receiver.fastify("/events"))`. Other routes keep their body parsers. */
  fastify(path: string): (scope: object) => Promise<void> {
    return async (instance) => {
      const scope = instance as FastifyScope;
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser("*", async () => {});
      scope.post(path, (request, reply) => {
        reply.hijack();
        return this.node(request.raw, reply.raw);
      });
    };
  }

  /** Closes its connections. */
  close(): Promise<void> {
    return this.#pool.end();
  }

  async #answerNode(request: IncomingMessage & { body?: unknown }): Promise<Answer> {
    if (request.body instanceof Uint8Array) return this.receive(request.headers, request.body);
    if (request.readableEnded) {
      this.#logger.error(`surehook: ${PARSED_ALREADY}`);
      return refuse(500, "body_parsed", PARSED_ALREADY);
    }
    const body = await this.#read(request.iterator({ destroyOnReturn: false }));
    request.resume();
    return this.receive(request.headers, body);
  }

  /** It stops once the body is too large. */
  async #read(stream: AsyncIterable<Uint8Array> | null): Promise<Buffer> {
    const chunks: Uint8Array[] = [];
    let length = 0;
    for await (const chunk of stream ?? []) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > this.#maxBytes) break;
    }
    return Buffer.concat(chunks);
  }

  async #commit(arrival: Arrival): Promise<boolean> {
    const client = await this.#pool.connect();
    try {
      const isNew = await inTransaction(client, async () => {
        await limitTransaction(client);
        return store(client, this.#source, arrival);
      });
      client.release();
      return isNew;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }
}

function lookup(headers: Headers | IncomingHttpHeaders): HeaderLookup {
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  const lowered = new Map(entries.map(([name, value]) => [name.toLowerCase(), value?.toString()]));
  return (name) => lowered.get(name);
}

function refuse(status: number, code: string, detail: string): Answer {
  return { status, body: JSON.stringify({ code, detail }) };
}

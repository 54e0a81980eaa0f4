/** Serves a receiver in each framework, for the test that compares them with the Rust crate's. */

import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import express from "express";
import fastify from "fastify";
import { Receiver } from "surehook";

function receiver(source: string): Receiver {
  const { DATABASE_URL = "", SECRETS = "" } = process.env;
  return new Receiver(DATABASE_URL, source, SECRETS.split(" "), { maxBytes: 10_000 });
}

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** As the frameworks that are built on the Fetch API call a route. */
function throughFetch(route: (request: Request) => Promise<Response>): RequestListener {
  return async (incoming, outgoing) => {
    const headers = incoming.headers as Record<string, string>;
    const body = Readable.toWeb(Readable.from(await incoming.toArray()));
    const init = { method: "POST", headers, body, duplex: "half" } as RequestInit;
    const response = await route(new Request("http://127.0.0.1/events", init));
    outgoing.writeHead(response.status).end(await response.text());
  };
}

const expressApp = express()
  .post("/events", receiver("express").node)
  .post("/raw", express.raw({ type: "*/*" }), receiver("express-raw").node)
  .post("/parsed", express.json(), receiver("parsed").node);
const expressUrl = await serve(expressApp);
const fastifyApp = fastify().register(receiver("fastify").fastify("/events"));

console.log(`receiver express ${expressUrl}/events`);
console.log(`receiver express-raw ${expressUrl}/raw`);
console.log(`receiver fastify ${await fastifyApp.listen({ host: "127.0.0.1", port: 0 })}/events`);
console.log(`receiver fetch ${await serve(throughFetch(receiver("fetch").fetch))}/events`);
console.log(`misplaced ${expressUrl}/parsed`);
console.log("all listen");

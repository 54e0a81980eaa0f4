// Looks up a request's types by its path and method.
//
// `Api` is generated from the server's OpenAPI document, by the test that checks these types:
//
//     cargo test --workspace --test it console::the_console_fits

/** Stands for a value in a path. `segment` returns it, so a path's type is a string literal. */
type Segment = "{}";

/** "/app/{app_id}/msg" becomes "/app/{}/msg". */
type Unnamed<Path> = Path extends `${infer Start}{${string}}${infer Rest}`
  ? `${Start}${Segment}${Unnamed<Rest>}`
  : Path;

type Method = "get" | "post" | "put" | "patch" | "delete";

/** The operations that have a method, by path. */
type Operations<M extends Method> = {
  [Path in keyof Api.paths as Api.paths[Path] extends Record<M, object>
    ? Unnamed<Path>
    : never]: Api.paths[Path][M];
};

type PathFor<M extends Method> = keyof Operations<M> & string;

type Json<Message> = Message extends { content: { "application/json": infer Body } }
  ? Body
  : undefined;

/** The body of a success. */
type ReplyOf<M extends Method, P extends PathFor<M>> = Operations<M>[P] extends {
  responses: infer Responses;
}
  ? Json<Responses[keyof Responses & (200 | 201 | 202 | 204)]>
  : never;

/** A parameter that is null or absent is left out. */
type QueryOf<M extends Method, P extends PathFor<M>> = Operations<M>[P] extends {
  parameters: { query?: infer Query };
}
  ? { [Name in keyof Query]?: Query[Name] | null }
  : never;

/**
 * The names and types of a body's fields are checked. Whether a required one is there is left to the
 * server, because most bodies are what someone typed into a form.
 */
type BodyOf<M extends Method, P extends PathFor<M>> = Operations<M>[P] extends {
  requestBody?: infer Request;
}
  ? Partial<WithBigints<Json<Request>>>
  : never;

/** The client reads and writes integers beyond 2^53 as bigints. */
type WithBigints<Body> = {
  [Name in keyof Body]: number extends Body[Name] ? Body[Name] | bigint : Body[Name];
};

/** One page of any list. */
type List<Item> = Pick<Api.List_TokenOut, "done" | "iterator" | "prevIterator"> & { data: Item[] };

/** The base of each kind of owner's routes. */
interface OwnerPaths {
  application: `/api/v1/app/${Segment}`;
  source: `/ingest/api/v1/source/${Segment}`;
  notices: "/api/v1/operational-webhook";
}

type OwnerPath = OwnerPaths[keyof OwnerPaths];
type EndpointPath = `${OwnerPath}/endpoint/${Segment}`;
type MessagePath = `${OwnerPath}/msg/${Segment}`;
type MailboxPath = `/api/v1/mailbox/${Segment}`;
type MailboxRowPath = `${MailboxPath}/${"outbox" | "inbox"}/${Segment}`;

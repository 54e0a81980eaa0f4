/** A transactional outbox and inbox in your own PostgreSQL. */

export { fromKnex, NoTransactionError, type Queryable } from "./database.js";
export { type Event, TIMEOUT } from "./event.js";
export { Park, Retry } from "./failure.js";
export type { Logger } from "./log.js";
export {
  lock,
  type PublishOptions,
  publish,
  type ReplyOptions,
  type RequestOptions,
  reply,
  request,
} from "./outbox.js";
export { type Answer, Receiver, type ReceiverOptions } from "./receiver.js";
export { allowReply, configure, type SourceSettings } from "./sources.js";
export type { Transaction } from "./transaction.js";
export type { Name } from "./values.js";
export { type Handler, Worker, type WorkerOptions } from "./worker.js";

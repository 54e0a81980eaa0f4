/** Calling the mailbox's functions through the caller's own driver. */

/**
 * A `pg` client, a handler's transaction, or an adapter for another driver. The text has the
 * placeholders `$1`, `$2` and so on, each once and in order.
 */
export interface Queryable {
  query(text: string, values: unknown[]): PromiseLike<{ rows: Record<string, unknown>[] }>;
}

/** The call would not commit together with the caller's changes, so it was not made. */
export class NoTransactionError extends Error {
  override name = "NoTransactionError";

  constructor(advice: string) {
    super(
      `there is no transaction: ${advice}. To publish an event that belongs with no other ` +
        "change, pass allowAutocommit: true",
    );
  }
}

/** Adapts a Knex transaction. */
export function fromKnex(transaction: {
  // biome-ignore lint/suspicious/noExplicitAny: Knex's own types are not available here.
  raw(text: string, values: any[]): PromiseLike<any>;
}): Queryable {
  return { query: (text, values) => transaction.raw(text.replace(/\$\d+/g, "?"), values) };
}

/** Each argument's SQL type and value. One whose value is undefined keeps its default. */
export type Arguments = Record<string, [type: string, value: string | Uint8Array | undefined]>;

/** Handlers' transactions, which need no check. */
export const knownTransactions: WeakSet<object> = new WeakSet();

const CURRENT_TRANSACTION = "pg_current_xact_id()::text";

/** Runs a statement whose one value, if it has any, is text in the column `result`. */
export async function result(
  database: Queryable,
  text: string,
  values: unknown[] = [],
): Promise<string | null | undefined> {
  if (typeof database?.query !== "function") {
    throw new TypeError("expected a pg client, or an adapter such as fromKnex(transaction)");
  }
  const { rows } = await database.query(text, values);
  return rows[0]?.result as string | null | undefined;
}

/** Calls a function of the mailbox, and gives its result as text. */
export async function call(
  database: Queryable,
  name: string,
  args: Arguments = {},
): Promise<string | null> {
  const { text, values } = statement(name, args);
  return (await result(database, text, values)) ?? null;
}

/** Like `call`, but it calls nothing outside a transaction. */
export async function callInTransaction(
  database: Queryable,
  name: string,
  args: Arguments,
): Promise<string | null> {
  if (knownTransactions.has(database)) return call(database, name, args);
  // `pool.query("BEGIN")` seems to work, until two requests overlap.
  if (database instanceof Object && "idleCount" in database) {
    throw new NoTransactionError("pass a client from pool.connect(), and not the pool");
  }
  // With any driver, two statements have one transaction's id only if they are in a transaction.
  const id = await result(database, `SELECT ${CURRENT_TRANSACTION} AS result`);
  const { text, values } = statement(name, args);
  const guarded = `${text} WHERE ${CURRENT_TRANSACTION} = $${values.push(id)}`;
  const value = await result(database, guarded, values);
  if (value === undefined) {
    throw new NoTransactionError("await this call between BEGIN and COMMIT");
  }
  return value;
}

function statement(name: string, args: Arguments): { text: string; values: unknown[] } {
  const given = Object.entries(args).filter(([, [, value]]) => value !== undefined);
  const listed = given.map(([argument, [type]], index) => {
    return `${argument} => ${expression(type, `$${index + 1}`)}`;
  });
  return {
    text: `SELECT surehook.${name}(${listed.join(", ")})::text AS result`,
    values: given.map(([, [, value]]) => value),
  };
}

function expression(type: string, placeholder: string): string {
  switch (type) {
    case "text":
    case "bytea":
      return `${placeholder}::${type}`;
    case "interval from now":
      return `clock_timestamp() + ${placeholder}::text::interval`;
    default:
      return `${placeholder}::text::${type}`;
  }
}

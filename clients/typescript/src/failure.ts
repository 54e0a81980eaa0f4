/** How a handler says what should become of its row. Any other error retries it with backoff. */

import { duration } from "./values.js";

/** Trying again cannot help, so the row waits for an operator. */
export class Park extends Error {
  override name = "Park";
}

/** The row is tried again after a wait of your own. The attempt still counts. */
export class Retry extends Error {
  override name = "Retry";
  readonly afterMs: number;

  constructor(message: string, { afterMs }: { afterMs: number }) {
    super(message);
    this.afterMs = afterMs === 0 ? 0 : duration("afterMs", afterMs, 365);
  }
}

// What a request can end in, other than success.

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
    /** The API's name for it. A proxy's error has none. */
    this.code = "";
    /** Whether it may go away by itself. */
    this.transient = [0, 408, 429].includes(status) || status >= 500;
    /** Whether the change that was asked for may have happened all the same. */
    this.uncertain = false;
  }
}

/** The error in an answer that is no success. @param {Response} response */
export async function refusal(response) {
  const { status } = response;
  // A proxy's error page may be anything.
  const { code, detail } = Object(await response.json().catch(() => null));
  if (Array.isArray(detail) && detail[0]?.loc) {
    return new ApiError(status, detail[0].msg, detail[0].loc.slice(1).join("."));
  }
  if (code && typeof detail === "string") {
    return Object.assign(new ApiError(status, detail), { code });
  }
  const busy = "the server is getting too many requests";
  return new ApiError(status, status === 429 ? busy : `the server answered ${status}`);
}

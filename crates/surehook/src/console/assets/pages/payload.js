// A payload is fetched as bytes and never parsed, so what is shown is what is delivered.

import { request } from "../api/client.js";
import { button } from "../ui/actions.js";
import { copyButton, formatted, verbatim } from "../ui/code.js";
import { h } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { card, empty, switcher } from "../ui/layout.js";
import { withQuery } from "../ui/router.js";

/** @type {(messageApi: MessagePath | MailboxRowPath, visit: Visit) => Promise<Child>} */
export async function payloadCard(messageApi, visit) {
  const payload = await visit.once("payload", () => load(messageApi));
  if (!payload) {
    const gone = empty("message", "The payload is erased", "This message cannot be resent.");
    return card({ title: "Payload" }, gone);
  }
  const { bytes, type, text } = payload;
  const exact = Boolean(visit.query.exact);
  const views = switcher("View", [
    { label: "Formatted", href: withQuery({ exact: null }), current: !exact },
    { label: "Exact", href: withQuery({ exact: "1" }), current: exact },
  ]);
  const save = button("Download", () => download(bytes, visit.params.message ?? visit.params.id), {
    symbol: "download",
  });
  const about = `${type}, ${size(bytes.byteLength)}`;
  if (text === undefined) {
    const binary = h("p.hint", "This payload is not UTF-8 text. Download it to see its bytes.");
    return card({ title: "Payload", about, actions: save }, binary);
  }
  const content = h(
    "div.payload",
    exact ? verbatim(text) : formatted(text),
    copyButton("payload", text),
  );
  return card({ title: "Payload", about, actions: [views, save] }, content);
}

/** @param {MessagePath | MailboxRowPath} messageApi */
async function load(messageApi) {
  const response = await request("get", `${messageApi}/payload`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!response) return undefined;
  const bytes = await response.arrayBuffer();
  return { bytes, type: response.headers.get("content-type"), text: decode(bytes) };
}

/** @param {ArrayBuffer} bytes */
function decode(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** @type {(bytes: ArrayBuffer, name: string) => void} */
function download(bytes, name) {
  // Under its own type, a payload of HTML could be opened as a page of this origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// An endpoint's OAuth client, its client certificate and its private authority.

/** @import { Subject } from "./index.js" */
import { get, put, remove } from "../../api/client.js";
import { ask, button, dangerButton } from "../../ui/actions.js";
import { h } from "../../ui/dom.js";
import { choice, json, password, pem, words } from "../../ui/fields.js";
import { moment, secondsSince } from "../../ui/format.js";
import { badge, card, chips, facts } from "../../ui/layout.js";
import { ifUnchanged } from "../settings.js";

/** A certificate is marked for this many seconds before it expires. */
const EXPIRES_SOON = 30 * 86_400;

const AUTH_METHODS = {
  clientSecretBasic: "In the Authorization header",
  clientSecretPost: "In the request's body",
};

/** @type {Field[]} */
const OAUTH_FIELDS = [
  {
    name: "tokenUrl",
    label: "Token URL",
    placeholder: "https://login.example.com/oauth/token",
    required: true,
  },
  { name: "clientId", label: "Client id", required: true, half: true },
  { name: "clientSecret", label: "Client secret", kind: password, required: true, half: true },
  { name: "authMethod", label: "Send the secret", kind: choice(AUTH_METHODS), half: true },
  { name: "scopes", label: "Scopes", kind: words, hint: "Separated by spaces.", half: true },
  {
    name: "extraParams",
    label: "Other parameters",
    kind: json(3),
    hint: 'Optional, such as {"audience": "orders"}.',
  },
];

/** @type {import("./index.js").Tab} */
export async function authenticationTab(subject) {
  if (!/^https?:/i.test(subject.endpoint.url)) {
    const about = "Only an endpoint with an https:// or http:// URL has any.";
    return card({ title: "Authentication", about });
  }
  return Promise.all([oauthCard(subject), certificateCard(subject), authorityCard(subject)]);
}

/** @param {boolean} withheld */
const withheldBadge = (withheld) => withheld && badge("warn", "Not used until it is set again");

/** @param {Subject} subject */
async function oauthCard({ api, endpoint, may }) {
  const client = endpoint.authentication?.includes("oauth") ? await get(`${api}/oauth`) : undefined;
  const params = Object.entries(client?.extraParams ?? {});
  const set = () =>
    ask({
      title: "Send an OAuth token",
      about: "The secret is never shown again, and each change needs it anew.",
      fields: OAUTH_FIELDS,
      values: { ...client, extraParams: params.length > 0 ? client?.extraParams : null },
      action: "Save client",
      submit: (values) => put(`${api}/oauth`, values, ifUnchanged(endpoint)).then(() => "Saved."),
    });
  const actions = may("ManageEndpoint") && [
    button(client ? "Change client" : "Set up OAuth", set),
    client &&
      dangerButton("Remove", {
        title: "Stop sending an OAuth token?",
        about: "Requests go without one from now on, and the secret is forgotten.",
        action: "Remove client",
        submit: () => remove(`${api}/oauth`, ifUnchanged(endpoint)).then(() => "Removed."),
      }),
  ];
  const details =
    client &&
    facts({
      State: withheldBadge(client.withheld),
      "Token URL": h("code", client.tokenUrl),
      "Client id": h("code", client.clientId),
      "Secret is sent": AUTH_METHODS[client.authMethod],
      Scopes: client.scopes.length > 0 && chips(client.scopes),
      "Other parameters": params.length > 0 && chips(params.map((pair) => pair.join("="))),
    });
  const about = client
    ? "Requests carry a token from this server, which is renewed as needed."
    : "For a receiver that wants a token, obtained with client credentials.";
  return card({ title: "OAuth 2", about, actions }, details);
}

/** @param {Subject} subject */
async function certificateCard({ api, endpoint, may }) {
  const own = endpoint.authentication?.includes("mtls") ? await get(`${api}/mtls`) : undefined;
  const hint = "One PEM with the private key, its certificate and any intermediates.";
  const set = () =>
    ask({
      title: "Present a client certificate",
      about: "The private key is never shown again. It must have no passphrase.",
      fields: [
        { name: "identity", label: "Key and certificates", kind: pem, hint, required: true },
      ],
      action: "Save certificate",
      submit: (values) => put(`${api}/mtls`, values, ifUnchanged(endpoint)).then(() => "Saved."),
    });
  const actions = may("ManageEndpoint") && [
    button(own ? "Replace certificate" : "Add a certificate", set),
    own &&
      dangerButton("Remove", {
        title: "Stop presenting this certificate?",
        about: "Requests go without one from now on, and its key is forgotten.",
        action: "Remove certificate",
        submit: () => remove(`${api}/mtls`, ifUnchanged(endpoint)).then(() => "Removed."),
      }),
  ];
  const about = own
    ? "Each connection to the receiver presents it."
    : "For a receiver that demands mutual TLS.";
  return card({ title: "Client certificate", about, actions }, own && describe(own, own.withheld));
}

/** @param {Subject} subject */
async function authorityCard({ api, endpoint, may }) {
  const { cert, certificates } = await get(`${api}/ca`);
  /** @param {Api.CaIn} values */
  const save = (values) => put(`${api}/ca`, values, ifUnchanged(endpoint));
  const hint = "PEM, of an authority or of the receiver itself.";
  const set = () =>
    ask({
      title: "Trust a private authority",
      about: "This endpoint then trusts only these certificates.",
      fields: [{ name: "cert", label: "Certificates", kind: pem, hint, required: true }],
      values: { cert },
      action: "Save authority",
      submit: (values) => save({ cert: values.cert }).then(() => "Saved."),
    });
  const actions = may("ManageEndpoint") && [
    button(cert ? "Change authority" : "Add an authority", set),
    cert &&
      dangerButton("Remove", {
        title: "Trust the usual authorities again?",
        about: "Requests fail if the receiver still has a private certificate.",
        action: "Remove authority",
        submit: () => save({ cert: null }).then(() => "Removed."),
      }),
  ];
  const about = cert
    ? "The receiver's certificate must come from one of these."
    : "The usual authorities are trusted.";
  const each = certificates?.map((certificate) => describe(certificate));
  return card({ title: "Private authority", about, actions }, each);
}

/** @type {(certificate: Api.CertificateOut, withheld?: boolean) => Child} */
function describe({ subject, issuer, expiresAt, fingerprint }, withheld = false) {
  const left = -secondsSince(expiresAt);
  const mark = left <= 0 ? badge("bad", "Expired") : badge("warn", "Soon");
  return facts({
    State: withheldBadge(withheld),
    Subject: subject,
    Issuer: issuer,
    Expires: [moment(expiresAt), left < EXPIRES_SOON && [" ", mark]],
    "SHA-256": h("code", fingerprint),
  });
}

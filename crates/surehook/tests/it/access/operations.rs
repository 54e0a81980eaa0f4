//! Walks every operation of the API against the table in `operations.txt`.

use std::collections::{BTreeMap, BTreeSet};

use aws_lc_rs::hmac;
use serde_json::{Value, json};
use surehook_testkit::{Client, Reply, eventually};

use super::{entries, holder, signed_in, with_token};
use crate::api::openapi::operations;
use crate::api::rig::{Rig, column, text};
use crate::bridge;
use crate::support::{App, Authority, Kind, Receiver};

on_both_stores!(every_change_is_recorded_and_no_secret_is_shown);

const APPLICATION: &str = "/app/{app_id}";
const SOURCE: &str = "/ingest/source/{source_id}";
const NOTICES: &str = "/operational-webhook";

/// The only requests other than a GET that the audit log leaves out.
const NOT_RECORDED: [&str; 6] = [
    "/in/{source_id}/{token}",
    "/msg",
    "/msg/batch",
    "/msg/precheck/active",
    "/preview",
    "/retry/explain",
];

struct Row {
    method: &'static str,
    /// As in the table, with its owner spelt out.
    route: String,
    who: Vec<&'static str>,
    action: Option<&'static str>,
    body: &'static str,
}

impl Row {
    /// As in the OpenAPI document.
    fn path(&self) -> String {
        match self.route.strip_prefix("/ingest") {
            Some(rest) => format!("/ingest/api/v1{rest}"),
            None if self.route == "/metrics" || self.route.starts_with("/in/") => {
                self.route.clone()
            }
            None => format!("/api/v1{}", self.route),
        }
    }

    fn names(&self, word: &str) -> bool {
        self.who.contains(&word)
    }

    fn is_operators(&self) -> bool {
        self.route.starts_with(SOURCE) || self.route.starts_with(NOTICES)
    }
}

fn table() -> Vec<Row> {
    let lines = include_str!("operations.txt").lines();
    let mut rows = Vec::new();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let cells: Vec<_> = line.splitn(4, '|').map(str::trim).collect();
        let (method, route) = cells[0].split_once(' ').unwrap();
        let route = (route.trim().replace("ENDPOINT", "OWNER/endpoint/{endpoint_id}"))
            .replace("MESSAGE", "OWNER/msg/{msg_id}")
            .replace("MAILBOX", "/mailbox/{mailbox}")
            .replace("SOURCE", SOURCE);
        let mut routes =
            [APPLICATION, SOURCE, NOTICES].map(|it| route.replace("OWNER", it)).to_vec();
        routes.dedup();
        rows.extend(routes.into_iter().map(|route| Row {
            method,
            route,
            who: cells[1].split(' ').collect(),
            action: cells.get(2).copied().filter(|action| *action != "-"),
            body: cells.get(3).unwrap_or(&"{}"),
        }));
    }
    rows
}

#[derive(Clone, Copy, Debug)]
enum Caller {
    Stranger,
    Operator {
        scope: &'static str,
        is_confined: bool,
        is_session: bool,
    },
    /// It has the capabilities that are named, apart from `ViewBase`, and those that they imply.
    Portal(&'static [&'static str]),
    Poller,
}

impl Caller {
    /// `is_own` is whether the application in the path is the one that the caller is confined to.
    fn may(self, row: &Row, is_own: bool) -> bool {
        let reaches = !row.is_operators() && (is_own || !row.route.contains("{app_id}"));
        let any_of = |words: &[&str]| words.iter().any(|word| row.names(word));
        match self {
            _ if row.names("anyone") => true,
            Self::Stranger => false,
            _ if row.names("any-token") => true,
            Self::Portal(capabilities) => {
                reaches && (row.names("ViewBase") || any_of(capabilities))
            }
            Self::Poller => reaches && row.names("poller"),
            Self::Operator { is_session: true, .. } if row.names("no-session") => false,
            Self::Operator { is_session: false, .. } if row.names("only-session") => false,
            Self::Operator { scope, is_confined, .. } => {
                let (anywhere, unconfined): (&[_], &[_]) = match scope {
                    "admin" => return row.who != ["ViewBase"],
                    "support" => (&["read", "support"], &["read-all", "support-all", "metrics"]),
                    "read" => (&["read"], &["read-all", "metrics"]),
                    _ => return row.names(scope) && (reaches || !is_confined),
                };
                match is_confined {
                    true => reaches && any_of(anywhere),
                    false => any_of(anywhere) || any_of(unconfined),
                }
            }
        }
    }

    async fn client(self, rig: &Rig) -> Client {
        match self {
            Self::Stranger => rig.bearing("surehook_0"),
            Self::Operator { scope, is_confined, is_session } => {
                let apps = is_confined.then(|| [rig.app.id()]);
                let client = with_token(&rig.api, json!({"scope": scope, "apps": apps})).await;
                if is_session { signed_in(&client).await } else { client }
            }
            Self::Portal(capabilities) => {
                let given = ["ViewBase", capabilities.first().unwrap_or(&"ViewBase")];
                rig.portal(json!({"capabilities": given})).await.api
            }
            Self::Poller => {
                let destination = json!({"type": "pollingEndpoint", "uid": "destination_id"});
                rig.app.post("/destination", destination).await.expect(201);
                let path = format!("/auth{}/poller/destination_id/token/rotate", rig.app.path);
                holder(&rig.api, &rig.api.post(&path, json!({})).await.expect(200))
            }
        }
    }
}

fn callers() -> Vec<Caller> {
    let mut all = vec![Caller::Stranger, Caller::Poller];
    for scope in ["admin", "support", "read", "publish", "metrics"] {
        for (is_confined, is_session) in
            [(false, false), (true, false), (false, true), (true, true)]
        {
            let cannot_be = is_confined && ["admin", "metrics"].contains(&scope)
                || is_session && ["publish", "metrics"].contains(&scope);
            all.extend((!cannot_be).then_some(Caller::Operator { scope, is_confined, is_session }));
        }
    }
    all.extend(
        [
            &[][..],
            &["ViewEndpointSecret"],
            &["ManageEndpointSecret", "ViewEndpointSecret"],
            &["ManageEndpoint", "ManageEndpointSecret", "ViewEndpointSecret"],
            &["ManageTransformations"],
            &["CreateAttempts"],
        ]
        .map(Caller::Portal),
    );
    all
}

#[tokio::test]
async fn every_kind_of_token_may_do_what_the_table_says_and_no_more() {
    let (rig, mut rows) = (Rig::new(Kind::Sqlite).await, table());
    let document = rig.api.get("/openapi.json").await.expect(200);
    let served: BTreeSet<_> = operations(&document)
        .map(|(path, method, _)| (method.to_uppercase(), path.clone()))
        .collect();
    let listed: BTreeSet<_> = rows.iter().map(|row| (row.method.to_owned(), row.path())).collect();
    let odd: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(odd.is_empty(), "tests/it/access/operations.txt must have each operation: {odd:#?}");

    // These end the caller's own access, and so come last.
    let last = ["/auth/session", "/auth/logout"];
    rows.sort_by_key(|row| last.contains(&row.route.as_str()));
    let (other, mut wrong) = (App::create(&rig.api).await, Vec::new());
    for caller in callers() {
        let client = caller.client(&rig).await;
        let refusal = if matches!(caller, Caller::Stranger) { 401 } else { 403 };
        let mut has_left = false;
        for row in &rows {
            for (app, is_own) in [(&rig.app, true), (&other, false)] {
                if has_left || !is_own && !row.route.contains("{app_id}") {
                    continue;
                }
                // A request that is let through fails on this body or query, and changes nothing.
                let path = row.path().replace("{app_id}", app.id()).replace(['{', '}'], "");
                let path = format!("{path}?if_updated_at=never");
                let body = if row.method.starts_with('P') { "?" } else { "" };
                let status = client.try_at_root(row.method, &path, body).await.unwrap().status;
                if (status != refusal) != caller.may(row, is_own) || status == 401 && refusal == 403
                {
                    wrong.push(format!("{caller:?} got {status} for {} {path}", row.method));
                }
                has_left = status == 204 && last.contains(&row.route.as_str());
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// A server on which every row of the table can succeed.
struct Stage {
    api: Client,
    /// What the table's capital words and the routes' parameters stand for. An owner's own come
    /// under that owner's route.
    values: BTreeMap<(&'static str, &'static str), String>,
    withheld: Vec<String>,
    _parts: (bridge::rig::Rig, Receiver),
}

const MAILBOX_ROWS: &str = "SELECT surehook.configure('s', 'strict');
    SELECT surehook.receive('s', n::text, 't', '{}', 'k', n) FROM unnest('{1,3}'::int[]) n;
    SELECT surehook.publish('nobody', 't', '{}')";

impl Stage {
    async fn new(kind: Kind) -> Self {
        let next_key = format!("--next-master-key={}=", "A".repeat(43));
        let rig = bridge::rig::Rig::new(kind, &[&next_key]).await;
        let (api, receiver) = (rig.server.api.clone(), Receiver::answering(200).await);
        rig.shop.query(MAILBOX_ROWS).await;
        let made =
            async |owner: &App, path, body| text(&owner.post(path, body).await.expect(201)["id"]);
        let root = App { api: api.clone(), path: String::new() };

        let ordering = json!({"mode": "strict", "key": "/key", "sequence": "/n"});
        let config = json!({"secret": "HIDDEN"});
        let source =
            json!({"name": "Bank", "type": "github", "config": config, "ordering": ordering});
        let ingest = api.under("/ingest/api/v1");
        let source = ingest.post("/source", source).await.expect(201);
        let (source_id, url) = (text(&source["id"]), text(&source["ingestUrl"]));
        let source = App { api: ingest, path: format!("/source/{source_id}") };
        let authority = Authority::new("Clients");
        let (certificate, key) = authority.certify("client.test");
        let host = receiver.url.trim_start_matches("http://").trim_end_matches('/');

        let destination = json!({"type": "pollingEndpoint"});
        let mut values = BTreeMap::from(
            [
                ("{app_id}", text(&rig.app.get("").await.expect(200)["id"])),
                ("{source_id}", source_id),
                ("{token}", url.rsplit('/').next().unwrap().to_owned()),
                ("{token_id}", made(&root, "/token", json!({"name": "Old"})).await),
                ("{destination_id}", made(&rig.app, "/destination", destination).await),
                ("{consumer_id}", "worker".into()),
                ("{event_type_name}", "order.paid".into()),
                ("{mailbox}", "shop".into()),
                ("{row_id}", "1".into()),
                ("URL", format!("https://ann:HIDDEN@{host}/?key=HIDDEN")),
                ("RECEIVER", host.to_owned()),
                (
                    "AUTHORITY",
                    json!(std::fs::read_to_string(authority.file()).unwrap()).to_string(),
                ),
                ("IDENTITY", json!(key.serialize_pem() + &certificate.pem()).to_string()),
            ]
            .map(|(name, value)| (("", name), value)),
        );

        let notices = App { api: api.clone(), path: NOTICES.into() };
        for (route, owner) in [(APPLICATION, &rig.app), (SOURCE, &source), (NOTICES, &notices)] {
            let settings = json!({"url": format!("http://{host}/?key=HIDDEN"), "ordering": "fifo"});
            let endpoint = made(owner, "/endpoint", settings).await;
            let example = json!({"eventType": "surehook.ping"});
            let sent = owner.post(&format!("/endpoint/{endpoint}/send-example"), example).await;
            let message = text(&sent.expect(202)["id"]);
            let attempt = text(&owner.attempts(&message, 1).await[0]["id"]);
            for (name, value) in
                [("{endpoint_id}", endpoint), ("{msg_id}", message), ("{attempt_id}", attempt)]
            {
                values.insert((route, name), value);
            }
        }
        // This raises a notice, which has the URL.
        let spare = json!({"url": format!("http://{host}/?key=HIDDEN")});
        let spare = format!("/endpoint/{}", made(&rig.app, "/endpoint", spare).await);
        rig.app.send("PATCH", &spare, json!({"disabled": true})).await.expect(200);
        let task = rig.app.post(&format!("{spare}/cancel-msgs"), json!({})).await.expect(202);
        values.insert(("", "{task_id}"), text(&task["id"]));

        // A gap, a duplicate, and two events that are withheld for having the same body.
        let event = json!({"key": "gap", "n": 3});
        let key = hmac::Key::new(hmac::HMAC_SHA256, b"HIDDEN");
        let tag = hmac::sign(&key, event.to_string().as_bytes());
        let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let github = api.under("").with("x-hub-signature-256", &format!("sha256={hex}"));
        for query in ["token=HIDDEN", "token=HIDDEN", "a", "b"] {
            let path = format!("{}?{query}", &url[url.find("/in/").unwrap()..]);
            github.with("x-github-event", "push").post(&path, event.clone()).await.expect(200);
        }
        let duplicate = eventually("the duplicate", async || source.list("/duplicate").await.pop());
        values.insert(("", "{duplicate_id}"), text(&duplicate.await["id"]));
        let withheld = column(&source.list("/withheld").await[1..], "id");
        Self { api, values, withheld, _parts: (rig, receiver) }
    }

    async fn call(&mut self, client: &Client, row: &Row) -> Reply {
        let (mut path, mut body) = (row.path(), row.body.to_owned());
        if row.route.contains("/withheld/") {
            path = path.replace("{msg_id}", &self.withheld.pop().unwrap());
        }
        for ((_, name), value) in self.values.iter().filter(|(it, _)| row.route.starts_with(it.0)) {
            path = path.replace(name, value);
            body = body.replace(&format!("\"{name}\""), &format!("\"{value}\""));
            if ["RECEIVER", "IDENTITY", "AUTHORITY"].contains(name) {
                body = body.replace(name, value);
            }
        }
        if let Some(delivery) = path.strip_suffix("/cancel") {
            // The skip before has ended it.
            self.api.under("").post(&format!("{delivery}/resend"), json!({})).await.expect(202);
        }
        client.try_at_root(row.method, &path, body).await.unwrap()
    }
}

async fn every_change_is_recorded_and_no_secret_is_shown(kind: Kind) {
    let mut stage = Stage::new(kind).await;
    let (api, url_token) = (stage.api.clone(), stage.values[&("", "{token}")].clone());
    let reader = with_token(&api, json!({"scope": "read"})).await;
    let (session, portal) =
        (signed_in(&api).await, api.post("/auth/app-portal-access/shop", json!({})));
    let portal = holder(&api, &portal.await.expect(200));
    let is_secret = |text: &str| {
        // Help texts name the prefix alone.
        let is_key = |rest: &str| rest.bytes().take(20).all(|byte| !b" `\"".contains(&byte));
        ["HIDDEN", "PRIVATE KEY", &url_token].iter().any(|it| text.contains(it))
            || text.split("whsec_").skip(1).any(is_key)
    };

    let (mut newest, mut wrong) =
        (entries(&api, "limit=1").await.remove(0)["id"].take(), Vec::new());
    for row in &table() {
        let name = format!("{} {}", row.method, row.route);
        let is_exempt = row.method == "GET" || NOT_RECORDED.iter().any(|it| name.ends_with(it));
        assert!(row.action.is_some() || is_exempt, "{name} must be recorded");
        if row.method == "GET" && is_secret(&stage.call(&reader, row).await.text()) {
            wrong.push(format!("{name} shows a secret to a read token"));
        }

        let client = match (row.method, row.route.as_str()) {
            ("DELETE", "/auth/session") => &session,
            (_, "/auth/logout") => &portal,
            _ => &api,
        };
        let reply = stage.call(client, row).await;
        let made = entries(&api, &format!("order=ascending&iterator={}", text(&newest))).await;
        let mut expected = Vec::from_iter(row.action.map(String::from));
        if row.route.ends_with("/cancel") {
            expected.insert(0, "message.endpoint.resend".into());
        }
        if row.action.is_some() && reply.status >= 300 {
            // A mailbox's command is recorded before it is tried. It may find its row in any state.
            expected.push(format!("{}.refused", expected[0]));
        }
        let log = json!(made).to_string();
        if column(&made, "action") != expected || is_secret(&log) || log.contains("PERSONAL") {
            wrong.push(format!("{name} got {} {}, and {log}", reply.status, reply.text()));
        }
        let is_owned = [APPLICATION, SOURCE, NOTICES].iter().any(|it| row.route.contains(it));
        if is_owned && made.iter().any(|entry| entry["appId"].is_null()) {
            wrong.push(format!("{name} is recorded without its owner"));
        }
        newest = made.last().map_or(newest, |entry: &Value| entry["id"].clone());
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

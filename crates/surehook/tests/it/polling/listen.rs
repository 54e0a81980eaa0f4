//! `surehook listen --source`.

use std::collections::BTreeMap;

use serde_json::json;
use surehook_testkit::{Process, Server, free_port};

use crate::api::rig::{assert_says, signature, text};
use crate::inbound::order::{event, ordered};
use crate::inbound::rig::Rig;
use crate::operator::shell::{command, printed, surehook};
use crate::support::{Kind, Received, Receiver, Respond, Storage};

on_both_stores!(
    the_program_gets_what_an_endpoint_gets_and_nothing_is_left_on_the_server,
    withheld_events_are_forwarded_in_order_once_they_are_released,
);

fn line(rig: &Rig, url: &str, flags: &str) -> String {
    format!("listen --source {} --forward-to {url} {flags}", rig.source.id()).trim().into()
}

async fn listen(rig: &Rig, url: &str, flags: &str) -> Process {
    let process = Process::spawn(&mut command(&rig.server.api, &line(rig, url, flags)), "KILL");
    printed(&process, "Forwarding the events").await;
    process
}

fn secret_in(output: &str) -> &str {
    output.split_whitespace().find(|word| word.starts_with("whsec_")).unwrap()
}

fn ids(requests: &[Received]) -> Vec<String> {
    requests.iter().map(|request| request.id.clone()).collect()
}

/// Without the values that differ from one request to the next.
fn headers(request: &Received) -> BTreeMap<&str, &str> {
    let varies = |name: &str| {
        ["host", "signature", "timestamp", "attempt"].iter().any(|part| name.contains(part))
    };
    let names = request.headers.keys().map(|name| name.as_str());
    names.map(|name| (name, if varies(name) { "" } else { request.header(name) })).collect()
}

async fn the_program_gets_what_an_endpoint_gets_and_nothing_is_left_on_the_server(kind: Kind) {
    let rig = Rig::new(kind, json!({"type": "github"})).await;
    rig.provider.github("ping", "earlier", "{}").await.expect(200);
    let program = Receiver::start(|_| {
        Respond::With(http::Response::builder().status(422).body("no such order".into()).unwrap())
    })
    .await;
    let mut listener = listen(&rig, &format!("{}/hooks", program.url), "").await;

    let form = rig.provider.with("content-type", "application/x-www-form-urlencoded").asking("a=1");
    let id = text(&form.github("push", "new", b"payload=%7B%7D\r\n\xff").await.expect(200)["id"]);
    let output = printed(&listener, "< no such order").await;
    assert_says(&output, &format!("{id}  push  answered 422"));
    let [local] = program.received().try_into().unwrap();
    let forwarded = rig.receiver.wait_for(2).await.into_iter().find(|it| it.id == id).unwrap();
    assert_eq!((&local.body, headers(&local)), (&forwarded.body, headers(&forwarded)));
    assert_eq!(local.target, "/hooks");
    assert_eq!(local.header("webhook-signature"), signature(secret_in(&output), &local));

    listener.signal("KILL");
    listener.wait().await;
    for (table, count) in
        [("endpoints", "1"), ("deliveries", "2"), ("tokens", "0"), ("pollers", "0")]
    {
        let rows = rig.storage.sql(&format!("SELECT CAST(count(*) AS text) FROM {table}")).await;
        assert_eq!(rows, [[count]], "{table}");
    }
    assert_eq!(secret_in(&listen(&rig, &program.url, "").await.output()), secret_in(&output));
}

async fn withheld_events_are_forwarded_in_order_once_they_are_released(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    let program = Receiver::answering(200).await;
    let third = rig.post(event("a", 3)).await;
    let listener = listen(&rig, &program.url, "").await;

    let second = rig.post(event("a", 2)).await;
    printed(&listener, &format!("{second}  order.updated  not forwarded")).await;
    assert!(program.received().is_empty());
    let first = rig.post(event("a", 1)).await;
    assert_eq!(ids(&program.wait_for(3).await), [first, second, third]);
}

#[tokio::test]
async fn it_goes_on_after_losing_the_server_or_the_program() {
    let storage = Storage::new(Kind::Sqlite).await;
    let address = format!("127.0.0.1:{}", free_port());
    let serve = async |storage: &Storage| {
        Server::start(storage.command().env("SUREHOOK_LISTEN", &address)).await
    };
    let server = serve(&storage).await;
    let mut rig = Rig::around(storage, server, json!({})).await;
    let local = format!("127.0.0.1:{}", free_port());
    let listener = listen(&rig, &local, "").await;

    let first = rig.post(event("a", 1)).await;
    printed(&listener, "waits for the program").await;
    let program = Receiver::on(&local, |_| Respond::Status(200)).await;
    program.wait_for(1).await;

    rig.server.process.signal("KILL");
    rig.server.process.wait().await;
    rig.server = serve(&rig.storage).await;
    rig.provider = rig.provider.through(&rig.server.api);
    let second = rig.post(event("a", 2)).await;
    assert_eq!(ids(&program.wait_for(2).await), [first, second]);
}

#[tokio::test]
async fn a_read_token_is_refused_before_anything_is_printed() {
    let rig = Rig::new(Kind::Sqlite, json!({})).await;
    let settings = json!({"name": "Ann", "scope": "read"});
    let made = rig.server.api.post("/token", settings).await.expect(201);
    let listen = line(&rig, &rig.receiver.url, &format!("--token={}", text(&made["token"])));
    surehook(&rig.server.api, &listen).await.fails(4, "403");
}

#[tokio::test]
async fn earlier_events_are_replayed() {
    let rig = Rig::new(Kind::Sqlite, json!({})).await;
    let mut all = Vec::new();
    for number in 1..=3 {
        all.push(rig.post(event("a", number)).await);
    }
    for (flags, wanted) in [("--last 2", &all[1..]), ("--since 1h", &all[..])] {
        let program = Receiver::answering(200).await;
        let _listener = listen(&rig, &program.url, flags).await;
        assert_eq!(ids(&program.wait_for(wanted.len()).await), wanted, "{flags}");
    }

    let program = Receiver::answering(200).await;
    let secret = "whsec_MTIzNDU2Nzg5MDEyMzQ1Njc4";
    let replay = line(&rig, &program.url, &format!("--replay a2 --secret {secret}"));
    surehook(&rig.server.api, &replay).await.ok();
    let [request] = program.received().try_into().unwrap();
    assert_eq!(request.id, all[1]);
    assert_eq!(request.header("webhook-signature"), signature(secret, &request));

    program.switch_to(|_| Respond::Status(500));
    let refused = surehook(&rig.server.api, &replay).await;
    assert!(refused.code != 0 && refused.err.contains("did not take 1 of 1"), "{refused:?}");
    surehook(&rig.server.api, "listen --source any").await.fails(2, "--forward-to");
}

//! A 2xx follows the commit, and anything else makes the provider try again.

use std::collections::BTreeSet;

use serde_json::json;
use surehook_testkit::Server;
use tokio::task::JoinSet;

use super::rig::Rig;
use crate::cluster::proxy::{Fault, Proxy};
use crate::support::{BINARY, Kind, Storage};

on_both_stores!(every_event_is_there_once_after_a_kill_under_load);

const EVENT: &str = r#"{"id": "evt_marked", "type": "charge.succeeded"}"#;

async fn behind_a_proxy() -> (Rig, Proxy) {
    let storage = Storage::new(Kind::Postgres).await;
    let Storage::Postgres(database) = &storage else { unreachable!() };
    let proxy = Proxy::start(database).await;
    let server = Server::start(&mut Server::command(BINARY, &proxy.url)).await;
    (Rig::around(storage, server, json!({})).await, proxy)
}

#[tokio::test]
async fn killed_between_the_commit_and_the_answer_the_retry_gets_200_and_there_is_one_event() {
    let (mut rig, proxy) = behind_a_proxy().await;
    let other = rig.storage.serve(&[]).await;
    let (source, provider) =
        (rig.source.through(&other.api.under("/ingest/api/v1")), rig.provider.signing(EVENT));

    proxy.arm("evt_marked", Fault::SilentAfterCommit);
    let first =
        tokio::spawn(async move { provider.client.try_send("POST", &provider.path, EVENT).await });
    source.until("/msg", |page| page["data"][0].is_object()).await;
    rig.server.process.signal("KILL");
    assert!(first.await.unwrap().is_err());

    assert_eq!(rig.provider.through(&other.api).stripe(EVENT).await.expect(200)["duplicate"], true);
    assert_eq!(source.ended("evt_marked").await["reason"], "delivered");
    // The node that was killed may have been sending it, and then it comes again under the same id.
    let ids: BTreeSet<_> = rig.receiver.received().into_iter().map(|request| request.id).collect();
    assert_eq!((source.list("/msg").await.len(), ids.len()), (1, 1));
}

#[tokio::test]
async fn a_failed_commit_is_a_503() {
    let (rig, proxy) = behind_a_proxy().await;
    proxy.arm("evt_marked", Fault::CommitLost);
    rig.provider.stripe(EVENT).await.expect(503);
    assert_eq!(rig.provider.stripe(EVENT).await.expect(200)["duplicate"], false);
}

async fn every_event_is_there_once_after_a_kill_under_load(kind: Kind) {
    let mut rig = Rig::new(kind, json!({})).await;
    let bodies: Vec<_> =
        (0..120).map(|number| json!({"id": format!("evt_{number}")}).to_string()).collect();
    let post = |body: &String| {
        let (provider, body) = (rig.provider.signing(body), body.clone());
        async move { provider.client.try_send("POST", &provider.path, body.clone()).await.map(|_| body) }
    };
    let mut posts: JoinSet<_> = bodies.iter().map(post).collect();
    let mut answered = BTreeSet::from([posts.join_next().await.unwrap().unwrap().unwrap()]);
    rig.server.process.signal("KILL");
    rig.server.process.wait().await;
    answered.extend(posts.join_all().await.into_iter().flatten());

    let server = rig.storage.serve(&[]).await;
    let provider = rig.provider.through(&server.api);
    for body in &bodies {
        let receipt = provider.stripe(body).await.expect(200);
        assert!(receipt["duplicate"] == true || !answered.contains(body), "{body} was lost");
    }
    let distinct = |log: &[crate::support::Received]| {
        log.iter().map(|it| (it.id.clone(), it.body.clone())).collect::<BTreeSet<_>>()
    };
    rig.receiver.wait_until(|log| distinct(log).len() >= bodies.len()).await;
    let source = rig.source.through(&server.api.under("/ingest/api/v1"));
    source
        .until("/msg?limit=250", |page| page["data"].as_array().unwrap().len() == bodies.len())
        .await;
}

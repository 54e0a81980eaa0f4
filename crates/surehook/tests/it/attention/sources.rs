use serde_json::{Value, json};
use surehook_mailbox::rabbitmq::Broker;
use surehook_testkit::RabbitMq;

use super::{assert_all_agree, root, until_kinds, until_says};
use crate::api::rig::{assert_has, assert_says, text};
use crate::inbound::rig::{Rig, create_source};
use crate::operator::shell::surehook;
use crate::support::{Kind, Storage};

on_both_stores!(
    a_source_is_refusing_until_it_accepts_a_request_even_a_duplicate,
    gaps_and_withheld_events_are_listed_until_each_is_settled,
    a_source_is_listed_while_its_events_have_no_endpoint,
);

async fn a_source_is_refusing_until_it_accepts_a_request_even_a_duplicate(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let api = &rig.server.api;
    let refuse = async || rig.provider.signing("another body").send("{}").await.expect(401);
    let items = async || root(api).list("/attention/item").await;
    let event = json!({"id": "evt_1", "type": "charge.paid"});

    refuse().await;
    let first = until_says(api, "1 request was refused").await;
    assert_has(&first, json!({"kind": "source_refusing", "cause": "a wrong signature"}));
    assert_eq!(first["owner"]["id"], rig.source.id());
    // More than are kept.
    for _ in 0..24 {
        refuse().await;
    }
    let later = until_says(api, "25 requests in a row were refused").await;
    assert_eq!(later["since"], first["since"]);
    assert_all_agree(api).await;

    // A test event does not come from the provider.
    let example = format!("/endpoint/{}/send-example", rig.endpoint);
    let sent = rig.source.post(&example, json!({"eventType": "surehook.ping"})).await.expect(202);
    rig.source.ended(&text(&sent["id"])).await;
    assert_eq!(items().await.len(), 1);

    // The first is new, and the second is its duplicate.
    for _ in 0..2 {
        rig.post(event.clone()).await;
        assert_eq!(items().await, [] as [Value; 0]);
        refuse().await;
        assert_says(&text(&items().await[0]["detail"]), "1 request was refused");
    }
    surehook(api, &format!("source dismiss-refusals {}", rig.source.id())).await.ok();
    assert_eq!(items().await, [] as [Value; 0]);
    refuse().await;
    until_says(api, "1 request was refused").await;
}

async fn gaps_and_withheld_events_are_listed_until_each_is_settled(kind: Kind) {
    let ordering = json!({"mode": "strict", "key": "/order", "sequence": "/n"});
    let rig = Rig::new(kind, json!({"ordering": ordering})).await;
    let api = &rig.server.api;
    for key in ["a", "b"] {
        rig.post(json!({"id": key, "type": "t", "order": key, "n": 3})).await;
    }
    let unnumbered = rig.post(json!({"id": "c", "type": "t", "order": "c"})).await;
    until_says(api, "2 keys have a gap").await;
    let groups = until_kinds(api, &["gaps", "events_withheld"]).await;
    assert_eq!(groups[1]["items"][0]["detail"], "1 event waits for a decision");
    assert_all_agree(api).await;

    let (other, _) = create_source(api, json!({})).await;
    for (source, groups) in [(&rig.source, 2), (&other, 0)] {
        assert_eq!(
            root(api).list(&format!("/attention?owner={}", source.id())).await.len(),
            groups
        );
    }

    rig.source.post(&format!("/withheld/{unnumbered}/release"), json!({})).await.expect(204);
    rig.source.post("/gap/skip", json!({"key": "a"})).await.expect(204);
    until_kinds(api, &["gaps"]).await;
    until_says(api, "1 key has a gap").await;
    rig.source.send("DELETE", "", Value::Null).await.expect(204);
    assert_eq!(root(api).list("/attention").await, [] as [Value; 0]);
}

async fn a_source_is_listed_while_its_events_have_no_endpoint(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    let api = &rig.server.api;
    rig.post(json!({"id": "forwarded"})).await;
    let endpoint = format!("/endpoint/{}", rig.endpoint);
    rig.source.send("DELETE", &endpoint, Value::Null).await.expect(204);
    assert_eq!(root(api).list("/attention").await, [] as [Value; 0]);

    for id in ["a", "b"] {
        rig.post(json!({"id": id})).await;
    }
    let item = until_says(api, "it has no endpoint, so 2 events are only stored").await;
    assert_has(&item, json!({"kind": "source_without_endpoint", "severity": "warning"}));
    assert_all_agree(api).await;

    let command = format!("endpoint create --source {} --to", rig.source.id());
    assert_says(&surehook(api, "doctor").await.out, &command);
    surehook(api, &format!("{command} {}", rig.receiver.url)).await.ok();
    until_kinds(api, &[]).await;
}

#[tokio::test]
async fn a_queue_is_listed_while_it_cannot_be_read() {
    let (storage, url) = (Storage::new(Kind::Sqlite).await, RabbitMq::shared().url());
    let server = storage.serve(&["--broker", &format!("bus={url}")]).await;
    let name = format!("test-{}", fastrand::u64(..));
    let queue = format!("broker://bus/{name}");
    create_source(&server.api, json!({"type": "generic-webhook", "config": {}, "queue": queue}))
        .await;

    let groups = until_kinds(&server.api, &["queue_unread"]).await;
    assert_says(&text(&groups[0]["cause"]), &name);
    assert_all_agree(&server.api).await;
    Broker::new(&url).unwrap().declare(&name, &name, "#").await.unwrap();
    until_kinds(&server.api, &[]).await;
}

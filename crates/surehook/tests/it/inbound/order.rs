use serde_json::{Value, json};
use surehook_testkit::eventually;
use tokio::task::JoinSet;

use super::rig::Rig;
use crate::api::rig::{assert_has, assert_says, column, text};
use crate::operator::shell::surehook;
use crate::support::{App, Kind, Receiver, Respond, Storage};

on_both_stores!(
    strict_forwards_shuffled_events_in_order,
    a_gap_is_shown_told_of_and_can_be_skipped,
    a_skip_that_names_its_numbers_is_refused_once_the_gap_is_another,
    latest_drops_what_is_older_than_the_newest_seen,
    fifo_sends_the_lowest_first_and_waits_for_none,
    an_event_that_lacks_something_is_kept_and_shown_with_the_reason,
    what_is_withheld_outlives_retention_and_goes_when_the_order_is_lifted,
);

pub fn ordered(mode: &str) -> Value {
    json!({"ordering": {"mode": mode, "key": "/data/order", "sequence": "/data/version"}})
}

pub fn event(key: &str, number: i64) -> Value {
    json!({"id": format!("{key}{number}"), "type": "order.updated", "data": {"order": key, "version": number}})
}

pub async fn operator(rig: &Rig) -> Receiver {
    let receiver = Receiver::answering(200).await;
    let notices = App { api: rig.server.api.clone(), path: "/operational-webhook".into() };
    notices.endpoint(&receiver.url, json!({})).await;
    receiver
}

async fn summary(rig: &Rig, message: &str) -> String {
    text(&rig.source.get(&format!("/msg/{message}/explain")).await.expect(200)["summary"])
}

async fn strict_forwards_shuffled_events_in_order(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    let other = if kind == Kind::Postgres { Some(rig.storage.serve(&[]).await) } else { None };
    let providers =
        [rig.provider.clone(), rig.provider.through(&other.as_ref().unwrap_or(&rig.server).api)];

    // The last event frees more than one review takes.
    let mut events: Vec<_> =
        (2..=80).flat_map(|number| [event("a", number), event("b", number - 1)]).collect();
    fastrand::Rng::with_seed(5).shuffle(&mut events);
    let post = async |(provider, event): (super::rig::Provider, Value)| {
        provider.stripe(&event.to_string()).await.expect(200)
    };
    JoinSet::from_iter(providers.into_iter().cycle().zip(events).map(post)).join_all().await;
    rig.post(event("a", 1)).await;

    let forwarded = rig.forwarded(159).await;
    for (key, last) in [("a", 80), ("b", 79)] {
        let own: Vec<_> = forwarded.iter().filter(|id| id.starts_with(key)).cloned().collect();
        assert_eq!(own, (1..=last).map(|number| format!("{key}{number}")).collect::<Vec<_>>());
    }
    assert!(
        rig.source.list("/gap").await.is_empty() && rig.source.list("/withheld").await.is_empty()
    );
}

async fn a_gap_is_shown_told_of_and_can_be_skipped(kind: Kind) {
    let mut settings = ordered("strict");
    settings["ordering"]["gapNoticeSeconds"] = 0.1.into();
    let rig = Rig::new(kind, settings).await;
    let operator = operator(&rig).await;
    for (key, number) in [("~a", 1), ("~a", 4), ("~a", 3), ("b", 1), ("~b", 2)] {
        rig.post(event(key, number)).await;
    }
    let page = rig.source.get("/gap?limit=1").await.expect(200);
    assert_has(&page["data"][0], json!({"key": "~a", "awaited": 2, "waiting": 2}));
    assert_eq!(
        column(
            &rig.source.list(&format!("/gap?iterator={}", text(&page["iterator"]))).await,
            "key"
        ),
        ["~b"]
    );
    let notices = operator.wait_for(2).await;
    let notice: Value = serde_json::from_slice(&notices[0].body).unwrap();
    assert_eq!((&notice["type"], notice["data"]["key"].is_string()), (&json!("source.gap"), true));

    assert_says(&summary(&rig, "~a3").await, "the gap is skipped");
    // Nothing else lets an event past the gap.
    rig.source
        .post(&format!("/msg/~a3/endpoint/{}/resend", rig.endpoint), json!({}))
        .await
        .expect(409);
    assert_says(&rig.source.post("/withheld/~a3/release", json!({})).await.text(), "skip the gap");
    rig.source.post("/gap/skip", json!({"key": "b"})).await.expect(409);
    assert_eq!(rig.forwarded(2).await.len(), 2);

    rig.source.post("/gap/skip", json!({"key": "~a"})).await.expect(204);
    assert_eq!(rig.forwarded(4).await[2..], ["~a3", "~a4"]);

    rig.post(event("~a", 2)).await;
    assert_eq!(rig.source.get("/msg/~a2").await.expect(200)["problem"]["reason"], "too-late");
    assert_says(str::from_utf8(&operator.wait_for(3).await[2].body).unwrap(), "source.withheld");
    assert_says(&summary(&rig, "~a2").await, "Withheld until someone releases");
    rig.source.post("/withheld/~a2/release", json!({})).await.expect(204);
    assert_eq!(rig.forwarded(5).await[4], "~a2");
}

async fn a_skip_that_names_its_numbers_is_refused_once_the_gap_is_another(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    for number in [1, 3, 6, 9] {
        rig.post(event("a", number)).await;
    }
    assert_has(&rig.source.list("/gap").await[0], json!({"awaited": 2, "next": 3}));
    rig.post(event("a", 2)).await;
    assert_eq!(rig.forwarded(3).await, ["a1", "a2", "a3"]);

    for mut stale in [json!({"from": 2, "to": 2}), json!({"from": 2}), json!({"to": 4})] {
        stale["key"] = "a".into();
        let error = rig.source.post("/gap/skip", stale).await.expect(409);
        assert_says(&text(&error["detail"]), "from 4 to 5");
    }
    let skip = format!("source skip-gap {} a", rig.source.id());
    surehook(&rig.server.api, &format!("{skip} --from 2")).await.fails(5, "from 4 to 5");
    assert_has(&rig.source.list("/gap?key=a").await[0], json!({"awaited": 4, "next": 6}));

    assert_says(&surehook(&rig.server.api, &skip).await.err, "Skipped the numbers 4 to 5.");
    rig.source.post("/gap/skip", json!({"key": "a", "from": 7, "to": 8})).await.expect(204);
    assert_eq!(rig.forwarded(5).await[3..], ["a6", "a9"]);
    surehook(&rig.server.api, &skip).await.fails(5, "no gap");
}

async fn latest_drops_what_is_older_than_the_newest_seen(kind: Kind) {
    let rig = Rig::new(kind, ordered("latest")).await;
    let path = format!("/endpoint/{}", rig.endpoint);
    let patched = rig
        .source
        .send("PATCH", &path, json!({"eventTypes": ["order.updated"], "ordering": "none"}))
        .await;
    assert_eq!(patched.expect(200)["ordering"], "latest");

    // The endpoint's filter passes over the newest, and the older one is dropped all the same.
    let mut deleted = event("a", 5);
    deleted["type"] = "order.deleted".into();
    for event in [deleted, event("a", 4), event("b", 7)] {
        rig.post(event).await;
    }
    assert_eq!(rig.source.ended("a4").await["reason"], "superseded");
    assert_eq!(rig.forwarded(1).await, ["b7"]);
}

async fn fifo_sends_the_lowest_first_and_waits_for_none(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    rig.source.send("PATCH", "", ordered("fifo")).await.expect(200);
    rig.receiver.switch_to(|_| Respond::Hold);
    rig.post(event("a", 2)).await;
    rig.receiver.wait_for(1).await;
    for number in [9, 5, 7] {
        rig.post(event("a", number)).await;
    }
    rig.receiver.heal();
    assert_eq!(rig.forwarded(4).await, ["a2", "a5", "a7", "a9"]);
}

async fn an_event_that_lacks_something_is_kept_and_shown_with_the_reason(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    rig.post(event("a", 1)).await;
    let mut withheld = Vec::new();
    for (body, reason, detail, is_forwarded) in [
        (json!({"data": {"order": "a", "version": 2}}), "no-event-id", "/id", true),
        (
            json!({"id": "x".repeat(5_000), "data": {"order": "a", "version": 3}}),
            "no-event-id",
            "256",
            true,
        ),
        (json!({"id": "1", "data": {"version": 1}}), "no-key", "/data/order", true),
        (json!({"id": "2", "data": {"order": "a\0"}}), "no-key", "/data/order", true),
        (json!({"id": "3", "data": {"order": "a"}}), "no-sequence", "/data/version", false),
        (
            json!({"id": "4", "data": {"order": "a", "version": 1}}),
            "sequence-taken",
            "number",
            false,
        ),
    ] {
        let provider = rig.provider.signing(&body.to_string());
        let post = async || text(&provider.send(body.to_string()).await.expect(200)["id"]);
        let id = post().await;
        assert_eq!(post().await, id);
        let message = rig.source.get(&format!("/msg/{id}")).await.expect(200);
        assert_eq!((&message["payload"], &message["problem"]["reason"]), (&body, &json!(reason)));
        assert_says(&text(&message["problem"]["detail"]), detail);
        match is_forwarded {
            true => assert_eq!(rig.source.ended(&id).await["reason"], "delivered"),
            false => withheld.push(id),
        }
    }
    rig.source
        .until("/withheld", |page| column(page["data"].as_array().unwrap(), "id") == withheld)
        .await;
    rig.source.send("DELETE", "/withheld/4", json!({})).await.expect(204);
    rig.source.post("/withheld/4/release", json!({})).await.expect(409);
    rig.source.post("/withheld/3/release", json!({})).await.expect(204);
    assert_eq!(rig.source.ended("3").await["reason"], "delivered");
    assert!(rig.source.list("/msg/4/endpoint").await.is_empty());
}

async fn what_is_withheld_outlives_retention_and_goes_when_the_order_is_lifted(kind: Kind) {
    let storage = Storage::new(kind).await;
    let server = storage.serve(&["--retention", "1s"]).await;
    let rig = Rig::around(storage, server, ordered("strict")).await;
    for event in [event("a", 3), event("a", 2), event("b", 1)] {
        rig.post(event).await;
    }
    eventually("retention", async || (rig.source.get("/msg/b1").await.status == 404).then_some(()))
        .await;
    rig.source.send("PATCH", "", json!({"ordering": null})).await.expect(200);
    assert_eq!(rig.forwarded(3).await, ["b1", "a2", "a3"]);
}

#[tokio::test]
async fn one_surehooks_envelopes_order_anothers_source_with_no_pointers() {
    let secret = "whsec_BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH";
    let settings =
        json!({"type": "svix", "config": {"secret": secret}, "ordering": {"mode": "strict"}});
    let rig = Rig::new(Kind::Sqlite, settings).await;
    let (sender, url) = (App::create(&rig.server.api).await, rig.source.get("").await.expect(200));
    sender
        .endpoint(&text(&url["ingestUrl"]), json!({"secret": secret, "format": "cloudevents"}))
        .await;
    for number in [3, 2, 1] {
        let id = sender
            .publish(json!({"eventId": format!("e{number}"), "key": "k", "sequence": number}))
            .await;
        sender.ended(&id).await;
    }
    assert_eq!(rig.forwarded(3).await, ["e1", "e2", "e3"]);
}

//! A source whose ordering is changed while its keys are in use.

use serde_json::{Value, json};

use super::order::{event, ordered};
use super::rig::Rig;
use crate::api::rig::{assert_has, column};
use crate::support::Kind;

on_both_stores!(
    keys_go_on_when_a_source_gains_a_sequence_and_loses_it_again,
    a_key_in_use_goes_on_under_strict_and_a_new_one_waits_for_its_first_number,
    strict_knows_what_went_through_under_fifo,
    strict_sees_no_gap_in_what_went_through_with_no_order,
    numbers_of_an_earlier_pointer_cancel_nothing_and_are_free_again,
    events_behind_a_gap_go_when_the_pointer_changes,
);

async fn reorder(rig: &Rig, ordering: Value) {
    rig.source.send("PATCH", "", json!({"ordering": ordering})).await.expect(200);
}

/// Posts each event of the key `a`, and waits until it has been delivered.
async fn deliver(rig: &Rig, numbers: &[i64]) {
    for &number in numbers {
        let id = rig.post(event("a", number)).await;
        assert_eq!(rig.source.list("/withheld").await, [] as [Value; 0]);
        assert_eq!(rig.source.ended(&id).await["reason"], "delivered");
    }
}

fn by_arrival() -> Value {
    json!({"ordering": {"mode": "fifo", "key": "/data/order"}})
}

async fn keys_go_on_when_a_source_gains_a_sequence_and_loses_it_again(kind: Kind) {
    let rig = Rig::new(kind, by_arrival()).await;
    deliver(&rig, &[10, 11]).await;
    reorder(&rig, json!({"sequence": "/data/version"})).await;
    deliver(&rig, &[12, 13]).await;
    reorder(&rig, json!({"sequence": null})).await;
    deliver(&rig, &[5]).await;
    // It comes after all that the provider numbered, so it could overtake none of those.
    assert_eq!(rig.source.get("/msg/a5").await.expect(200)["sequence"], 14);
}

async fn a_key_in_use_goes_on_under_strict_and_a_new_one_waits_for_its_first_number(kind: Kind) {
    let rig = Rig::new(kind, by_arrival()).await;
    deliver(&rig, &[10, 11]).await;
    reorder(&rig, json!({"mode": "strict", "sequence": "/data/version"})).await;
    deliver(&rig, &[12]).await;
    rig.post(event("a", 14)).await;
    rig.post(event("b", 2)).await;
    let gaps = rig.source.list("/gap").await;
    assert_has(&gaps[0], json!({"key": "a", "awaited": 13}));
    assert_has(&gaps[1], json!({"key": "b", "awaited": 1}));
}

async fn strict_knows_what_went_through_under_fifo(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    deliver(&rig, &[1, 2]).await;
    reorder(&rig, json!({"mode": "fifo"})).await;
    deliver(&rig, &[3, 4]).await;
    reorder(&rig, json!({"mode": "strict"})).await;
    rig.post(event("a", 6)).await;
    assert_has(&rig.source.list("/gap").await[0], json!({"awaited": 5, "next": 6}));
    rig.post(event("a", 5)).await;
    assert_eq!(rig.forwarded(6).await[4..], ["a5", "a6"]);
}

async fn strict_sees_no_gap_in_what_went_through_with_no_order(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    deliver(&rig, &[1]).await;
    reorder(&rig, Value::Null).await;
    deliver(&rig, &[2, 3]).await;
    reorder(&rig, ordered("strict")["ordering"].take()).await;
    deliver(&rig, &[4, 5]).await;
}

async fn numbers_of_an_earlier_pointer_cancel_nothing_and_are_free_again(kind: Kind) {
    let rig = Rig::new(kind, ordered("latest")).await;
    deliver(&rig, &[1, 900]).await;
    reorder(&rig, json!({"sequence": "/revision"})).await;
    for (id, revision, reason) in
        [("b", 1, "delivered"), ("c", 3, "delivered"), ("d", 2, "superseded")]
    {
        rig.post(json!({"id": id, "revision": revision, "data": {"order": "a"}})).await;
        assert_eq!(rig.source.ended(id).await["reason"], reason);
    }
}

async fn events_behind_a_gap_go_when_the_pointer_changes(kind: Kind) {
    let rig = Rig::new(kind, ordered("strict")).await;
    for number in [700, 500] {
        rig.post(event("a", number)).await;
    }
    assert_eq!(column(&rig.source.list("/gap").await, "key"), ["a"]);
    reorder(&rig, json!({"sequence": "/revision"})).await;
    assert_eq!(rig.forwarded(2).await, ["a500", "a700"]);
    rig.post(json!({"id": "next", "revision": 3, "data": {"order": "a"}})).await;
    assert_eq!(rig.forwarded(3).await[2], "next");
    assert!(rig.source.list("/gap").await.is_empty());
}

//! Work that is too large for one transaction, from outside.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::rig::Rig;
use crate::support::Kind;

on_both_stores!(
    a_large_fan_out_survives_a_crash_and_keeps_its_order,
    a_large_erasure_and_deletion_are_done_when_they_are_answered,
);

async fn a_large_fan_out_survives_a_crash_and_keeps_its_order(kind: Kind) {
    // Four of the endpoints collect their deliveries, and send none.
    let mut rig = Rig::new(kind, json!({"ordering": "fifo"})).await;
    for _ in 0..4 {
        let id = rig.app.endpoint(&rig.receiver.url, json!({})).await;
        rig.app.post(&format!("/endpoint/{id}/pause"), json!({})).await.expect(204);
    }
    let event = |number: usize| json!({"key": format!("k{}", number % 100)});

    let mut ids = rig.app.publish_all((0..900).map(event)).await;
    rig.crash_and_restart().await;
    ids.extend(rig.app.publish_all((900..1_000).map(event)).await);

    let requests = rig.drained().await;
    let numbers: HashMap<_, _> = ids.iter().zip(0_usize..).collect();
    let (mut seen, mut latest) = (HashSet::new(), HashMap::new());
    for request in requests.iter().filter(|request| seen.insert(&request.id)) {
        let number = numbers[&request.id];
        assert!(latest.insert(number % 100, number) < Some(number), "{number} came late");
    }
    rig.until_empty(&["fan_outs"]).await;
    assert_eq!((seen.len(), rig.rows(&["pending"]).await), (1_000, vec![4_000]));
    let explained = rig.app.get(&format!("/msg/{}/explain", ids[0])).await.expect(200);
    assert_eq!(explained["fanningOut"], false);
}

async fn a_large_erasure_and_deletion_are_done_when_they_are_answered(kind: Kind) {
    let rig = Rig::new(kind, json!({})).await;
    for _ in 0..110 {
        rig.app.endpoint(&rig.receiver.url, json!({})).await;
    }
    let later = json!({"deliverAt": super::rig::in_seconds(3_600)});
    let ids = rig.app.publish_all(vec![later; 30]).await;

    rig.app.post("/msg/bulk-expunge", json!({"ids": ids})).await.expect(200);
    assert_eq!(rig.rows(&["pending", "deliveries WHERE canceled"]).await, [0, 30 * 111]);

    rig.app.send("DELETE", "", json!({})).await.expect(204);
    rig.app.get(&rig.endpoint).await.expect(404);
    rig.until_empty(&["endpoints", "lanes", "messages", "deliveries", "chores"]).await;
    assert!(rig.receiver.received().is_empty());
}

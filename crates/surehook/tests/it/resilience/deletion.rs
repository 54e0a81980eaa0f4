//! What is left of a deleted endpoint or application.

use serde_json::json;

use super::rig::Rig;
use crate::support::Kind;

on_both_stores!(
    a_deleted_endpoint_leaves_only_its_messages_history,
    a_deleted_application_leaves_no_rows,
);

const OF_ENDPOINTS: [&str; 7] =
    ["endpoints", "lanes", "pending", "blocked_keys", "latest_numbers", "tallies", "emails"];
const OF_MESSAGES: [&str; 6] =
    ["messages", "deliveries", "attempts", "event_ids", "key_counters", "key_numbers"];

/// An endpoint with rows in every table, and more pending deliveries than one step takes.
async fn well_used(kind: Kind) -> Rig {
    let settings =
        json!({"ordering": "latest", "retry": {"maxAttempts": 1}, "notifyEmail": "o@example.com"});
    let rig = Rig::new(kind, settings).await;
    rig.ending(&rig.app.publish(json!({"key": "a", "sequence": 5, "eventId": "e"})).await).await;
    rig.configure(json!({"ordering": "fifo"})).await;
    rig.ending(&rig.app.publish(json!({"key": "b", "payload": {"answer": 500}})).await).await;
    rig.app.publish_all(vec![json!({"key": "b"}); 600]).await;
    rig.until_empty(&["deferred_tallies"]).await;
    for tables in [&OF_ENDPOINTS[..], &OF_MESSAGES] {
        assert!(!rig.rows(tables).await.contains(&0));
    }
    rig
}

async fn a_deleted_endpoint_leaves_only_its_messages_history(kind: Kind) {
    let rig = well_used(kind).await;
    rig.app.send("DELETE", &rig.endpoint, json!({})).await.expect(204);

    rig.until_empty(&["tasks WHERE NOT finished"]).await;
    assert_eq!(rig.rows(&OF_ENDPOINTS).await, [0; 7]);
    assert_eq!(rig.rows(&["messages", "deliveries WHERE canceled"]).await, [602, 600]);
    assert_eq!(rig.receiver.received().len(), 2);
}

async fn a_deleted_application_leaves_no_rows(kind: Kind) {
    let rig = well_used(kind).await;
    rig.app.send("DELETE", "", json!({})).await.expect(204);

    rig.until_empty(&["tasks WHERE NOT finished"]).await;
    assert_eq!(rig.rows(&OF_ENDPOINTS).await, [0; 7]);
    assert_eq!(rig.rows(&OF_MESSAGES).await, [0; 6]);
    assert_eq!(rig.receiver.received().len(), 2);
}

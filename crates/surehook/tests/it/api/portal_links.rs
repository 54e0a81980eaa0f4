//! Ending an application's portal links, and going on under a new one.

use serde_json::json;

use super::rig::{Rig, assert_has, text};
use crate::support::{App, Kind};

on_both_stores!(
    expire_all_ends_only_the_links_that_its_caller_knew_of,
    a_pages_idempotency_key_outlasts_its_link_but_not_a_change_of_rights,
);

async fn expire_all_ends_only_the_links_that_its_caller_knew_of(kind: Kind) {
    let rig = Rig::new(kind).await;
    let works = async |portal: &App| portal.get("/endpoint").await.status == 200;
    let count = async || rig.api.get(&format!("/auth{}/portal-tokens", rig.app.path)).await;
    let keyed = rig.api.with("idempotency-key", "one-press");
    let expire = async |updated_at: &str| {
        let path = format!("/auth{}/expire-all?if_updated_at={updated_at}", rig.app.path);
        keyed.post(&path, json!({})).await
    };

    let first = rig.portal(json!({})).await;
    let stale = count().await.expect(200);
    assert_has(&stale, json!({"count": 1, "exact": true}));
    let second = rig.portal(json!({})).await;
    assert_eq!(expire(&text(&stale["updatedAt"])).await.expect(409)["code"], "changed");
    assert!(works(&first).await);

    let seen = text(&count().await.expect(200)["updatedAt"]);
    expire(&seen).await.expect(204);
    assert_eq!((works(&first).await, works(&second).await), (false, false));

    // A repeat is neither refused for a later link, nor ends it.
    let later = rig.portal(json!({})).await;
    expire(&seen).await.expect(204);
    assert!(works(&later).await);
}

async fn a_pages_idempotency_key_outlasts_its_link_but_not_a_change_of_rights(kind: Kind) {
    let rig = Rig::new(kind).await;
    let add_under_a_new_link = async |access, from_a_page: bool| {
        let portal = rig.portal(access).await;
        let mut api = portal.api.with("idempotency-key", "one-press");
        if from_a_page {
            api = api.with("x-surehook-console", "1");
        }
        portal.through(&api).post("/endpoint", json!({"url": rig.receiver.url})).await.expect(201);
        rig.app.list("/endpoint").await.len()
    };
    let fewer_rights = json!({"capabilities": ["ViewBase", "ManageEndpoint"]});
    for (access, from_a_page, endpoints) in [
        (json!({}), true, 1),
        (json!({}), true, 1),
        (fewer_rights, true, 2),
        (json!({"sessionId": "another"}), true, 3),
        (json!({}), false, 4),
        (json!({}), false, 5),
    ] {
        assert_eq!(add_under_a_new_link(access, from_a_page).await, endpoints);
    }
}

use std::time::Duration;

use serde_json::json;
use surehook_core::model::notice::{Notice, Subject, Trouble};
use surehook_core::report::attention::{Stuck, WorkKind};
use surehook_types::id::{AppId, EndpointId, Id};
use surehook_types::name::Email;

use crate::lane::EXHAUSTED;
use crate::world::{World, create_endpoint, event};

on_every_store!(
    failures_within_the_hour_become_one_more_email,
    an_email_is_claimed_by_one_node_and_retried_if_it_fails,
    a_failure_recorded_twice_makes_one_notice,
    a_recipient_and_an_application_have_only_their_share_under_way,
);

async fn failures_within_the_hour_become_one_more_email(world: World) {
    let settings = json!({"notifyEmail": "ops@example.com"});
    let (lane, [first, second, third]) = world.lane(settings, [event(), event(), event()]).await;
    lane.attempt(first, 500, EXHAUSTED).await;
    let email = world.store.claim_email(&[]).await.unwrap().unwrap();
    assert_eq!((email.recipient.as_str(), email.notices), ("ops@example.com", 1));

    lane.attempt(second, 500, EXHAUSTED).await;
    world.store.settle_email(email, None).await.unwrap();
    lane.attempt(third, 500, EXHAUSTED).await;

    assert!(world.store.claim_email(&[]).await.unwrap().is_none());
    world.sql("UPDATE emails SET due_at = due_at - 3600000000").await;
    assert_eq!(world.store.claim_email(&[]).await.unwrap().unwrap().notices, 2);
}

async fn an_email_is_claimed_by_one_node_and_retried_if_it_fails(world: World) {
    let (lane, [id]) = world.lane(json!({"notifyEmail": "ops@example.com"}), [event()]).await;
    lane.attempt(id, 500, EXHAUSTED).await;
    let other = world.other_store().await;

    let (here, there) = tokio::join!(world.store.claim_email(&[]), other.claim_email(&[]));

    let email = here.unwrap().xor(there.unwrap()).expect("just one of them has it");
    world.store.settle_email(email, Some(Duration::ZERO)).await.unwrap();
    assert_eq!(other.claim_email(&[]).await.unwrap().unwrap().notices, 1);
}

async fn a_failure_recorded_twice_makes_one_notice(world: World) {
    let operator = create_endpoint(&world.store, AppId::SYSTEM, json!({})).await;
    let (lane, [id]) = world.lane(json!({"notifyEmail": "ops@example.com"}), [event()]).await;
    let failure = lane.entry(id, Some(500), EXHAUSTED).await;

    lane.save(&failure, false).await;
    lane.save(&failure, true).await;

    assert_eq!(world.counts(operator.id).await.pending, 1);
    assert_eq!(world.store.claim_email(&[]).await.unwrap().unwrap().notices, 1);
}

async fn a_recipient_and_an_application_have_only_their_share_under_way(world: World) {
    for name in ["a", "a", "b", "c", "d", "e"] {
        raise_notice(&world, world.app, world.endpoint(json!({})).await.id, name).await;
    }
    raise_notice(&world, AppId::from_bits(7), EndpointId::from_bits(7), "other").await;

    let mut sending = Vec::new();
    while let Some(email) = world.store.claim_email(&sending).await.unwrap() {
        sending.push(email);
    }
    let names: Vec<_> = sending.iter().map(|it| it.recipient.replace("@example.com", "")).collect();
    assert_eq!(names, ["a", "b", "c", "d", "other"]);

    // The two that wait for their application's turn are not stuck, unless it never comes.
    world.sql("UPDATE emails SET due_at = 1 WHERE tried_at IS NULL").await;
    let stuck_emails = async || {
        let stuck = run!(world.store.read, |tx| tx.attention().stuck_work(true)).unwrap();
        Stuck::count_in(&stuck, WorkKind::Emails)
    };
    assert_eq!(stuck_emails().await, 0);
    world.sql("UPDATE emails SET tried_at = NULL").await;
    assert_eq!(stuck_emails().await, 2);
}

async fn raise_notice(world: &World, app_id: AppId, endpoint_id: EndpointId, name: &str) {
    let subject =
        Subject { app_id, app_uid: None, endpoint_id, endpoint_uid: None, url: String::new() };
    let trouble =
        Trouble { subject, cause: "a test".into(), fail_since: None, backlog: 0, trigger: None };
    let recipient = Email::try_from(format!("{name}@example.com")).unwrap();
    let notices = [Notice::Failing(trouble)];
    run!(world.store.write, |tx| tx.notices().raise(Some(&recipient), &notices)).unwrap();
}

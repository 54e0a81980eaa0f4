//! Looking at a lane's deliveries, and recording what became of them.

use std::time::Duration;

use serde_json::json;
use surehook_core::dispatch::lane::{DueBatch, Wanted};
use surehook_core::model::delivery::{Ending, Next, Status};
use surehook_store::{DeliveryFilter, EndpointCounts, Error, Result};
use surehook_types::id::{Id, MessageId};
use surehook_types::message::Event;
use surehook_types::time::{HOUR, MINUTE, Timestamp};

use crate::lane::{DELIVERED, EXHAUSTED, Lane};
use crate::world::{World, event, first};

on_every_store!(
    a_fetch_gives_the_longest_due_and_the_next_time,
    a_probe_fetches_the_least_tried,
    a_fetch_finds_what_is_overdue,
    a_fetch_brings_news_of_the_endpoint,
    recording_again_saves_each_attempt_once,
    a_result_does_not_revive_a_canceled_delivery,
    two_resends_make_two_requests,
    a_resend_outlives_the_request_in_flight,
    statistics_count_each_delivery_once,
    a_delivery_is_a_success_only_once_it_is_delivered,
);

fn ids(batch: &DueBatch) -> Vec<MessageId> {
    batch.deliveries.iter().map(|fetched| fetched.delivery.message_id).collect()
}

pub async fn resend(lane: &Lane, id: MessageId) -> Result<()> {
    let endpoint = lane.endpoint.clone();
    run!(lane.store.write, |tx| tx.deliveries().resend(&endpoint, id))
}

async fn a_fetch_gives_the_longest_due_and_the_next_time(world: World) {
    let later = world.now() + HOUR;
    let scheduled = Event { deliver_at: Some(later), ..event() };
    let (lane, [fresh, retried, _]) = world.lane(json!({}), [event(), event(), scheduled]).await;
    lane.attempt(retried, 500, Next::Retry(world.now() - MINUTE)).await;

    assert_eq!(ids(&lane.fetch_due(Wanted::Due, 1).await), [retried]);
    let batch = lane.fetch_due(Wanted::Due, 10).await;
    assert_eq!((ids(&batch), batch.next_at), (vec![retried, fresh], Some(later)));
}

async fn a_probe_fetches_the_least_tried(world: World) {
    let (lane, [twice, once, never]) = world.lane(json!({}), [event(), event(), event()]).await;
    for (id, ago) in [(twice, HOUR), (twice, HOUR), (once, MINUTE)] {
        lane.attempt(id, 500, Next::Retry(world.now() - ago)).await;
    }

    assert_eq!(ids(&lane.fetch_due(Wanted::LeastTried, 1).await), [never]);
    assert_eq!(ids(&lane.fetch_due(Wanted::LeastTried, 10).await), [never, once, twice]);
}

async fn a_fetch_finds_what_is_overdue(world: World) {
    let expiring = |at| Event { expires_at: Some(at), ..event() };
    let later = world.now() + HOUR;
    let (lane, [expired, lasting]) =
        world.lane(json!({}), [expiring(world.now()), expiring(later)]).await;

    let batch = lane.fetch_due(Wanted::Overdue { deadline: None }, 10).await;
    assert_eq!((ids(&batch), batch.next_at), (vec![expired], Some(later)));
    let batch = lane.fetch_due(Wanted::Overdue { deadline: Some(Duration::ZERO) }, 10).await;
    assert!(ids(&batch).contains(&lasting));
}

async fn a_fetch_brings_news_of_the_endpoint(world: World) {
    let (lane, _) = world.lane(json!({}), [event()]).await;
    let (app, id) = (world.app, lane.endpoint.id);
    assert!(lane.fetch_due(Wanted::Due, 0).await.endpoint.is_none());

    run!(world.store.write, |tx| tx.endpoints().update(app, id, |endpoint| {
        endpoint.settings.max_concurrency = 3;
        Ok(())
    }))
    .unwrap();
    assert_eq!(lane.fetch_due(Wanted::Due, 0).await.endpoint.unwrap().settings.max_concurrency, 3);

    run!(world.store.write, |tx| tx.endpoints().delete(app, id)).unwrap();
    let batches = world.store.fetch_due(vec![lane.fetch_request(Wanted::Due, 1)]).await.unwrap();
    assert!(matches!(batches[..], [Err(Error::NotFound("endpoint"))]));
}

async fn recording_again_saves_each_attempt_once(world: World) {
    let (lane, ids) = world.lane(json!({}), [event(), event(), event(), event()]).await;
    let entries = [
        lane.entry(ids[0], Some(200), DELIVERED).await,
        lane.entry(ids[1], Some(500), Next::Retry(world.now() + HOUR)).await,
        lane.entry(ids[2], None, Next::End(Ending::Expired)).await,
        lane.entry(ids[3], Some(200), DELIVERED).await,
    ];
    world.store.record(entries[..3].into(), false).await.unwrap();

    let again = || world.store.record(entries.clone().into(), true);
    let (one, other) = tokio::join!(again(), again());

    assert!([one.unwrap(), other.unwrap()].concat().iter().all(|result| !result.fenced));
    assert_eq!(world.attempts(ids[0]).await[0].attempt, entries[0].attempt.clone().unwrap());
    assert_eq!((world.count("attempts").await, world.delivery(ids[1]).await.attempts), (3, 1));
    let expected = EndpointCounts {
        pending: 1,
        succeeded: 2,
        failed: 1,
        canceled: 0,
        attempts_succeeded: 2,
        attempts_failed: 1,
    };
    assert_eq!(world.counts(lane.endpoint.id).await, expected);
}

async fn a_result_does_not_revive_a_canceled_delivery(world: World) {
    let (lane, [id]) = world.lane(json!({}), [event()]).await;
    let (endpoint, entry) = (lane.endpoint.id, lane.entry(id, Some(500), Next::Retry(world.now())));
    let entry = entry.await;
    run!(world.store.write, |tx| tx.deliveries().cancel(endpoint, id)).unwrap();

    assert_eq!(lane.save(&entry, false).await.due_at, None);

    assert_eq!(world.delivery(id).await.ending, Some(Ending::Canceled));
    assert_eq!((lane.due().await, world.attempts(id).await.len()), (vec![], 1));
}

async fn two_resends_make_two_requests(world: World) {
    let (lane, [id]) = world.lane(json!({}), [event()]).await;
    lane.attempt(id, 200, DELIVERED).await;
    resend(&lane, id).await.unwrap();
    resend(&lane, id).await.unwrap();

    assert!(lane.attempt(id, 200, DELIVERED).await.due_at.is_some());
    assert!(lane.attempt(id, 200, DELIVERED).await.due_at.is_none());

    let manual: Vec<_> = world.attempts(id).await.iter().map(|it| it.attempt.manual).collect();
    assert_eq!((manual, lane.due().await), (vec![false, true, true], vec![]));
    let app = world.app;
    run!(world.store.write, |tx| async { tx.erasure().expunge(app, &[id]).await }).unwrap();
    assert!(matches!(resend(&lane, id).await, Err(Error::Conflict(_))), "its payload is gone");
}

async fn a_resend_outlives_the_request_in_flight(world: World) {
    let (lane, [id]) = world.lane(json!({}), [event()]).await;
    let in_flight = lane.entry(id, Some(200), DELIVERED).await;
    resend(&lane, id).await.unwrap();

    lane.save(&in_flight, false).await;

    assert_eq!(lane.due().await, [(id, false)]);
}

async fn statistics_count_each_delivery_once(world: World) {
    let (lane, [revived, failed]) = world.lane(json!({}), [event(), event()]).await;
    let ([canceled, _], id) = (world.publish([event(), event()]).await, lane.endpoint.id);
    lane.attempt(revived, 500, EXHAUSTED).await;
    lane.attempt(failed, 500, EXHAUSTED).await;
    resend(&lane, revived).await.unwrap();
    lane.attempt(revived, 200, DELIVERED).await;
    run!(world.store.write, |tx| tx.deliveries().cancel(id, canceled)).unwrap();

    let counts = |it: EndpointCounts| [it.pending, it.succeeded, it.failed, it.canceled];
    assert_eq!(counts(world.counts(id).await), [1, 1, 1, 1]);
    let later =
        run!(world.store.read, |tx| tx.counts().of_endpoint(id, canceled.time(), Timestamp::MAX));
    assert_eq!(counts(later.unwrap()), [1, 0, 0, 1], "a range may cut through an hour");
}

async fn a_delivery_is_a_success_only_once_it_is_delivered(world: World) {
    let (lane, ids) = world.lane(json!({}), [(); 5].map(|()| event())).await;
    let ([prompt, retried, resent, _waiting, failed], id) = (ids, lane.endpoint.id);
    lane.attempt(retried, 500, Next::Retry(world.now())).await;
    lane.attempt(failed, 500, EXHAUSTED).await;
    for message in [prompt, retried, resent] {
        lane.attempt(message, 200, DELIVERED).await;
    }
    resend(&lane, resent).await.unwrap();

    let filter = DeliveryFilter { status: Some(Status::Success), ..Default::default() };
    let page = run!(world.store.read, |tx| tx.deliveries().list_for_endpoint(
        id,
        &filter,
        false,
        first(9)
    ));
    let listed = page.unwrap().items.into_iter().map(|(message, it)| (message.id, it.attempts));
    assert_eq!(listed.collect::<Vec<_>>(), [(prompt, 1), (retried, 2)]);
    let counts =
        run!(world.store.read, |tx| tx.counts().of_endpoint(id, prompt.time(), Timestamp::MAX));
    assert_eq!(counts.map(|it| [it.succeeded, it.pending, it.failed]).unwrap(), [2, 2, 1]);
}

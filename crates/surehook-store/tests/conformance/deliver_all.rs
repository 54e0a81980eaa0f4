//! When a lane may send, while a task delivers everything to its endpoint.

use serde_json::json;
use surehook_core::dispatch::lane::Wanted;
use surehook_store::{MessageFilter, Work};
use surehook_types::time::Timestamp;

use crate::world::{World, event};

on_every_store!(
    a_backlog_leaves_before_history_has_been_walked,
    an_ordered_endpoint_waits_until_all_that_it_missed_is_queued,
);

const MISSED: usize = 600;

/// Delivers everything to an endpoint that has one pending delivery, and has missed several steps'
/// worth. Gives how many had been queued when its lane first got any.
async fn queued_when_the_lane_may_send(world: &World, ordering: &str) -> usize {
    world.judge(vec![event(); MISSED]).await;
    let (lane, _) = world.lane(json!({"ordering": ordering}), [event()]).await;
    let (app, endpoint) = (world.app, lane.endpoint.id);
    let all = MessageFilter { since: Some(Timestamp::MIN), ..Default::default() };
    let work = Work::DeliverAll(all);
    let id = run!(world.store.write, |tx| tx.tasks().start(app, Some(endpoint), work)).unwrap().id;

    let mut queued = None;
    loop {
        let task = run!(world.store.read, |tx| tx.tasks().get(id)).unwrap();
        let batch = lane.fetch_due(Wanted::Due, 10).await;
        assert_eq!(batch.is_queueing, !task.finished);
        if !batch.deliveries.is_empty() {
            queued.get_or_insert(task.affected);
        }
        if task.finished {
            assert_eq!(task.counts.unwrap().pending as usize, MISSED + 1);
            return queued.unwrap();
        }
        world.store.run_task_step().await.unwrap();
    }
}

async fn a_backlog_leaves_before_history_has_been_walked(world: World) {
    assert_eq!(queued_when_the_lane_may_send(&world, "none").await, 1);
}

async fn an_ordered_endpoint_waits_until_all_that_it_missed_is_queued(world: World) {
    assert_eq!(queued_when_the_lane_may_send(&world, "fifo").await, MISSED + 1);
}

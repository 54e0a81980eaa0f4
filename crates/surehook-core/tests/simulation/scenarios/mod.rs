//! One kind of trouble at a time, with the figures that it should lead to.

mod isolation;
mod neighbours;
mod order;
mod outages;

use std::time::Duration;

use surehook_core::dispatch::lane::{Backlog, HealthState};
use surehook_core::model::endpoint::EndpointSettings;

use crate::log::{arrivals, requests};
use crate::world::{Publish, World, default_settings};

const SECOND: Duration = Duration::from_secs(1);

fn world_with(configure: impl FnOnce(&mut EndpointSettings)) -> World {
    let (mut world, mut settings) = (World::new(1, 2, 4_096), default_settings());
    configure(&mut settings);
    world.add_endpoint(settings);
    world
}

fn publish(world: &mut World, count: usize) {
    world.publish_many(0, count, Publish::default());
}

fn keyed(key: u8) -> Publish {
    Publish { key: Some(key), ..Publish::default() }
}

fn sent(world: &World) -> usize {
    requests(world.log(0)).count()
}

fn arrived(world: &World) -> Vec<usize> {
    arrivals(world.log(0)).into_iter().map(|(_, message)| message).collect()
}

fn health(world: &World) -> HealthState {
    let store = &world.lanes[0].store;
    store.state().health(&store.endpoint, Backlog::default(), world.now).state
}

#[track_caller]
fn assert_rules_kept(mut world: World) {
    world.settle();
    assert_eq!(world.violations(), []);
    assert!(world.events_left > 0, "the run never came to rest");
}

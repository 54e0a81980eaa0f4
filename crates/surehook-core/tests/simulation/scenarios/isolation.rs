//! Many endpoints that hang, beside one that is well.

use std::time::Duration;

use surehook_types::time::Timestamp;

use super::SECOND;
use crate::log::{arrivals, requests};
use crate::receiver::Mood;
use crate::world::{Action, Publish, World, default_settings};

fn crowd(slots: usize, count: usize) -> World {
    let mut world = World::new(1, 1, slots);
    for _ in 0..count {
        world.add_endpoint(default_settings());
    }
    world
}

fn hang_all(world: &mut World) {
    for lane in 0..world.lanes.len() {
        world.act(Action::Mood(lane, Mood::Hanging));
        world.publish_many(lane, 40, Publish::default());
    }
}

/// The longest that a new endpoint's messages wait, at ten a second.
fn longest_wait(world: &mut World, seconds: usize) -> Duration {
    let healthy = world.add_endpoint(default_settings());
    let published: Vec<Timestamp> = (0..seconds * 10)
        .map(|_| {
            world.run_for(SECOND / 10);
            world.act(Action::Publish(healthy, Publish::default()));
            world.now
        })
        .collect();
    world.run_for(SECOND);
    let arrived = arrivals(world.log(healthy));
    assert_eq!(arrived.len(), published.len());
    arrived.into_iter().map(|(at, message)| at - published[message]).max().unwrap()
}

/// The fewest requests that any of the first `count` endpoints has had.
fn fewest_turns(world: &World, count: usize) -> usize {
    (0..count).map(|lane| requests(world.log(lane)).count()).min().unwrap()
}

#[test]
fn a_thousand_hanging_endpoints_do_not_delay_a_healthy_one_and_each_gets_turns() {
    let mut world = crowd(4_096, 1_000);
    hang_all(&mut world);
    let (wait, turns) = (longest_wait(&mut world, 32), fewest_turns(&world, 1_000));
    println!("the longest wait was {wait:?}, and each hanging endpoint had {turns} turns or more");
    assert!(wait < Duration::from_millis(20), "{wait:?}");
    assert!(turns >= 3, "one in each timeout, but only {turns}");
    assert_eq!(world.violations(), []);
}

#[test]
fn a_thousand_prompt_endpoints_that_hang_at_once_do_not_delay_a_healthy_one() {
    let mut world = crowd(4_096, 1_000);
    (0..1_000).for_each(|lane| world.act(Action::Publish(lane, Publish::default())));
    world.run_for(5 * SECOND);
    hang_all(&mut world);
    let wait = longest_wait(&mut world, 3);
    assert!(wait < Duration::from_millis(20), "{wait:?}");
}

#[test]
fn hanging_endpoints_take_turns_when_they_outnumber_the_slots() {
    let mut world = crowd(64, 100);
    hang_all(&mut world);
    // Until each has timed out once, nothing tells them from a new endpoint.
    world.run_for(60 * SECOND);
    let wait = longest_wait(&mut world, 150);
    assert!(wait < Duration::from_millis(20), "{wait:?}");
    assert!(fewest_turns(&world, 100) >= 3, "{}", fewest_turns(&world, 100));
}

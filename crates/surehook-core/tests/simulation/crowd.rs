//! Crowded stories: applications with thousands of endpoints and large payloads, beside a bystander.

use std::time::Duration;

use fastrand::Rng;
use surehook_core::model::endpoint::Format;
use surehook_types::time::Seconds;

use crate::receiver::Mood;
use crate::world::{Action, Publish, World, default_settings};

pub const MIB: u32 = 1 << 20;

/// Adds an application's endpoints, and gives each the same messages.
pub fn add_crowd(world: &mut World, app: u128, endpoints: usize, mood: Mood, payloads: &[u32]) {
    for _ in 0..endpoints {
        let lane = world.add_endpoint_to(app, default_settings());
        world.act(Action::Mood(lane, mood));
        publish_each(world, lane, payloads);
    }
}

fn publish_each(world: &mut World, lane: usize, payloads: &[u32]) {
    for &payload_bytes in payloads {
        world.act(Action::Publish(lane, Publish { payload_bytes, ..Publish::default() }));
    }
}

/// Publishes to a lane ten times a second.
pub fn publish_steadily(world: &mut World, lane: usize, seconds: usize, payload_bytes: u32) {
    for _ in 0..seconds * 10 {
        publish_each(world, lane, &[payload_bytes]);
        world.run_for(Duration::from_millis(100));
    }
}

/// Plays a seed in which up to four applications arrive one after another.
pub fn play(seed: u64) -> World {
    let mut rng = Rng::with_seed(seed);
    let mut world = World::new(rng.u64(..), rng.usize(1..=2), 4_096);
    let bystander = world.add_bystander();
    for app in 0..rng.u128(2..=4) {
        let (endpoints, messages) = rng.choice([(3, 40), (30, 40), (200, 10), (2_500, 1)]).unwrap();
        let mut size = || rng.choice([500, 500, 100_000, MIB, 24 * MIB]).unwrap();
        let payloads: Vec<_> = (0..messages).map(|_| size()).collect();
        let moods = [Mood::Hanging, Mood::Hanging, Mood::Slow, Mood::Erratic];
        let (mood, mut settings) = (rng.choice(moods).unwrap(), default_settings());
        settings.format = rng.choice([Format::Raw, Format::CloudEvents]).unwrap();
        settings.timeout_seconds = Seconds(rng.choice([2.0, 15.0]).unwrap());
        for _ in 0..endpoints {
            let lane = world.add_endpoint_to(app, settings.clone());
            world.act(Action::Mood(lane, mood));
            publish_each(&mut world, lane, &payloads);
        }
        let payload_bytes = rng.choice([500, 100_000]).unwrap();
        publish_steadily(&mut world, bystander, rng.usize(1..=3), payload_bytes);
    }
    world.run_for(Duration::from_secs(2));
    world
}

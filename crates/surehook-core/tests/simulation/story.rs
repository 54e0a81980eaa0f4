//! A seed's story: a few crowded scenes, with anything from moments to days between them.
//!
//! Faults are placed inside the scenes, since one that meets no work proves nothing.

use std::time::Duration;

use fastrand::Rng;
use surehook_core::model::endpoint::{EndpointSettings, Ordering};
use surehook_core::model::retry::WhileHeld;
use surehook_types::time::Seconds;

use crate::receiver::Mood;
use crate::world::{Action, Publish, Trouble, World, default_settings};

struct Story {
    rng: Rng,
    /// Waits, deadlines and outages take days rather than minutes.
    long: bool,
    nodes: usize,
    /// For each endpoint.
    published: Vec<usize>,
    keys: u8,
}

/// Plays a seed to its end, after `tamper` has had the world.
pub fn play(seed: u64, tamper: impl FnOnce(&mut World)) -> World {
    let mut rng = Rng::with_seed(seed);
    let (long, nodes, keys) = (rng.u8(..3) == 0, rng.usize(1..=3), [1, 3, 8, 80][rng.usize(..4)]);
    let published = vec![0; rng.usize(1..=3)];
    let mut story = Story { rng, long, nodes, published, keys };

    let mut world = World::new(story.rng.u64(..), nodes, story.pick([16, 64, 4_096]));
    for lane in 0..story.published.len() {
        world.add_endpoint_to(lane as u128 % 2, story.settings());
    }
    tamper(&mut world);
    for _ in 0..story.rng.u8(2..6) {
        let pace = story.pick([0.02, 0.3, 2.0]);
        for _ in 0..story.rng.u8(10..50) {
            story.step(&mut world);
            world.run_for(story.up_to(pace));
        }
        let gap = if long { story.pick([60.0, 7_200.0, 200_000.0]) } else { 90.0 };
        world.run_for(story.up_to(gap));
    }
    world.settle();
    world
}

impl Story {
    fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.rng.usize(..N)]
    }

    fn up_to(&mut self, seconds: f64) -> Duration {
        Duration::from_secs_f64(seconds * self.rng.f64())
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    fn settings(&mut self) -> EndpointSettings {
        let mut settings = default_settings();
        settings.ordering = self.pick([Ordering::None, Ordering::Fifo, Ordering::Latest]);
        settings.max_concurrency = self.pick([1, 2, 5, 32, 100]);
        settings.throttle_rate = self.pick([None, None, Some(1), Some(5), Some(50)]);
        settings.timeout_seconds = Seconds(self.pick([2.0, 15.0, 30.0]));

        let EndpointSettings { retry, breaker, .. } = &mut settings;
        retry.deadline_while_held = self.pick([WhileHeld::Runs, WhileHeld::Stops]);
        retry.max_attempts = self.pick([None, None, Some(4)]);
        breaker.consecutive_failures = self.pick([1, 3, 20]);
        if self.one_in(4) {
            (breaker.window_failures, breaker.window_seconds) = (Some(5), Some(Seconds(20.0)));
        }
        if self.long {
            (retry.base_seconds, retry.cap_seconds) = (Seconds(20.0), Seconds(40_000.0));
            retry.deadline_seconds = Seconds(self.pick([3_600.0, 86_400.0, 259_200.0]));
            breaker.max_pause_seconds = Seconds(self.pick([600.0, 7_200.0]));
        } else {
            (retry.base_seconds, retry.cap_seconds) =
                (Seconds(self.pick([0.1, 2.0])), Seconds(30.0));
            retry.deadline_seconds = Seconds(self.pick([10.0, 60.0, 3_600.0]));
            retry.rejection_grace_seconds = Seconds(self.pick([0.0, 30.0]));
            breaker.pause_seconds = Seconds(self.pick([0.5, 10.0]));
            breaker.max_pause_seconds = Seconds(20.0);
        }
        settings
    }

    fn step(&mut self, world: &mut World) {
        let (lane, node) = (self.rng.usize(..self.published.len()), self.rng.usize(..self.nodes));
        // The latest messages are the likeliest to be in flight.
        let recent = self.published[lane].saturating_sub(self.rng.usize(1..6));
        let action = match self.rng.u8(..40) {
            0..16 => {
                // A flood overflows the window that a lane keeps in memory.
                let flood = !self.long && self.one_in(150);
                for _ in 0..if flood { 400 } else { self.pick([1, 1, 1, 1, 2, 3, 5, 20]) } {
                    self.published[lane] += 1;
                    world.act(Action::Publish(lane, self.publish()));
                }
                return;
            }
            16..21 => Action::Mood(lane, self.mood()),
            21 => Action::Pause(lane),
            22..25 => Action::Resume(lane),
            25 => Action::Edit(lane),
            26..29 => Action::Resend(lane, recent),
            29 | 30 => Action::Cancel(lane, recent),
            31 => Action::SkipBlockers(lane),
            32 => Action::Shed(node, self.rng.usize(1..3)),
            33 => Action::Crash(node),
            _ => Action::Trouble(node, self.trouble(), self.up_to(25.0)),
        };
        world.act(action);
    }

    fn publish(&mut self) -> Publish {
        Publish {
            key: (!self.one_in(5)).then(|| self.rng.u8(..self.keys)),
            poison: self.one_in(30),
            payload_bytes: match self.rng.u8(..40) {
                0 => 24 << 20,
                1 => 900_000,
                2 => 50_000,
                _ => 500,
            },
            delay: if self.one_in(20) { self.up_to(20.0) } else { Duration::ZERO },
            lifetime: self.one_in(15).then(|| self.up_to(40.0)),
        }
    }

    fn mood(&mut self) -> Mood {
        let longest = if self.long { self.pick([600.0, 150_000.0]) } else { 40.0 };
        let wait = Some(self.up_to(longest));
        self.pick([
            Mood::Healthy,
            Mood::Healthy,
            Mood::Slow,
            Mood::Down,
            Mood::Down,
            Mood::Hanging,
            Mood::Forgetful,
            Mood::Erratic,
            Mood::Erratic,
            Mood::Refusing(429, None),
            Mood::Refusing(429, wait),
            Mood::Refusing(503, wait),
            Mood::Refusing(404, None),
            Mood::Refusing(410, None),
        ])
    }

    fn trouble(&mut self) -> Trouble {
        use Trouble::*;
        self.pick([Frozen, CutOff, SlowReads, FailingReads, SlowWrites, LostWakeups, LateWakeups])
    }
}

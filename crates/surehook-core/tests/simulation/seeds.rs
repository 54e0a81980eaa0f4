//! Random stories, each of which must keep every rule.

use std::fmt::Write;
use std::panic::catch_unwind;

use crate::log::requests;
use crate::story::play;
use crate::world::World;

const DEFAULT_SEEDS: u64 = 150;

/// A crowded story costs about as much as this many others.
const SEEDS_A_CROWD: u64 = 15;
const MAX_FAILURES: usize = 10;

/// The events shown before a violation, unless one seed is replayed: then all are.
const CONTEXT: usize = 25;

fn variable(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn failure(world: &World, context: usize) -> Option<String> {
    let Some((lane, violation)) = world.violations().into_iter().next() else {
        return (world.events_left == 0).then(|| "The run never came to rest.".to_owned());
    };
    let settings = &world.lanes[lane].store.endpoint.settings;
    let mut text = format!("{}\n", serde_json::to_string(settings).unwrap());
    let events = &world.log(lane)[violation.position.saturating_sub(context)..=violation.position];
    events.iter().for_each(|(at, event)| writeln!(text, "{at} {event:?}").unwrap());
    Some(format!("{text}The last event breaks {:?} for endpoint {lane}.", violation.rule))
}

#[test]
fn every_story_keeps_every_rule() {
    assert_rules_kept("every_story", 1, |seed| play(seed, |_| {}));
}

#[test]
fn every_crowded_story_keeps_every_rule() {
    assert_rules_kept("every_crowded_story", SEEDS_A_CROWD, crate::crowd::play);
}

fn assert_rules_kept(test: &str, cost: u64, play: fn(u64) -> World) {
    let (seeds, context) = match variable("SUREHOOK_SEED") {
        Some(seed) => (seed..=seed, usize::MAX),
        None => (1..=variable("SUREHOOK_SEEDS").unwrap_or(DEFAULT_SEEDS).div_ceil(cost), CONTEXT),
    };
    let try_seed = |seed| {
        let failure = catch_unwind(|| failure(&play(seed), context));
        Some((seed, failure.unwrap_or_else(|_| Some("The run panicked.".to_owned()))?))
    };
    let failures: Vec<_> = seeds.filter_map(try_seed).take(MAX_FAILURES).collect();
    let mut report = failures.first().map(|(_, text)| format!("{text}\n\n")).unwrap_or_default();
    for (seed, text) in &failures {
        let replay = format!("cargo test -p surehook-core --test simulation {test}");
        let verdict = text.lines().last().unwrap();
        writeln!(report, "{verdict} Replay: SUREHOOK_SEED={seed} {replay}").unwrap();
    }
    assert!(failures.is_empty(), "{report}");
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 1..=3 {
        let [first, second] = [(); 2].map(|()| play(seed, |_| {}));
        assert!(requests(first.log(0)).next().is_some());
        assert!((0..first.lanes.len()).all(|lane| first.log(lane) == second.log(lane)));
    }
}

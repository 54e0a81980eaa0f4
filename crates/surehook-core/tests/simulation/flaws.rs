//! The checker is only worth its catches, so each rule is broken here on purpose.

use surehook_core::model::endpoint::{EndpointSettings, Ordering};
use surehook_core::model::retry::WhileHeld;
use surehook_types::time::Seconds;

use crate::checker::Rule;
use crate::crowd::{MIB, add_crowd, publish_steadily};
use crate::receiver::Mood;
use crate::store::{Flaw, Store};
use crate::story::play;
use crate::world::World;

const SEEDS: u64 = 60;

#[track_caller]
fn assert_caught(rule: Rule, tamper: impl Fn(&mut Store)) {
    let catches = |seed| {
        let world = play(seed, |world| {
            // Some flaws make loops, and their start is evidence enough.
            world.events_left = 10_000;
            world.lanes.iter_mut().for_each(|lane| tamper(&mut lane.store));
        });
        world.violations().iter().any(|(_, violation)| violation.rule == rule)
    };
    assert!((1..=SEEDS).any(catches), "no story broke {rule:?}");
}

/// The lane gets other settings than the checker is told of.
fn loosened(loosen: impl Fn(&mut EndpointSettings)) -> impl Fn(&mut Store) {
    move |store| loosen(&mut store.endpoint.settings)
}

fn flawed(flaw: Flaw) -> impl Fn(&mut Store) {
    move |store| store.flaw = Some(flaw)
}

#[test]
fn a_dropped_delivery_is_caught() {
    assert_caught(Rule::NothingLost, flawed(Flaw::DropsRetries));
}

#[test]
fn giving_up_early_is_caught() {
    assert_caught(Rule::NothingLost, loosened(|s| s.retry.deadline_seconds.0 /= 2.0));
}

#[test]
fn a_repeat_after_a_success_is_caught() {
    assert_caught(Rule::NoDuplicate, flawed(Flaw::IgnoresSuccess));
}

#[test]
fn two_holders_at_once_are_caught() {
    assert_caught(Rule::OneHolder, flawed(Flaw::EndsLeasesEarly));
}

#[test]
fn one_request_over_the_cap_is_caught() {
    assert_caught(Rule::Concurrency, loosened(|s| s.max_concurrency += 1));
}

#[test]
fn one_request_over_the_rate_is_caught() {
    assert_caught(Rule::Rate, loosened(|s| s.throttle_rate = s.throttle_rate.map(|rate| rate + 1)));
}

#[test]
fn a_breaker_that_opens_late_or_is_forgotten_is_caught() {
    assert_caught(Rule::SingleProbe, loosened(|s| s.breaker.consecutive_failures += 5));
    assert_caught(Rule::SingleProbe, flawed(Flaw::ForgetsState));
}

#[test]
fn either_order_being_ignored_is_caught() {
    for ignored in [Ordering::Fifo, Ordering::Latest] {
        let ignore = |settings: &mut EndpointSettings| {
            if settings.ordering == ignored {
                settings.ordering = Ordering::None;
            }
        };
        assert_caught(Rule::Order, loosened(ignore));
    }
}

#[test]
fn a_request_before_retry_after_is_caught_for_a_delivery_and_for_its_lane() {
    assert_caught(Rule::RetryAfter, flawed(Flaw::RetriesAtOnce));
    let halve = |settings: &mut EndpointSettings| settings.breaker.max_pause_seconds.0 /= 2.0;
    assert_caught(Rule::RetryAfter, loosened(halve));
}

#[test]
fn a_late_attempt_is_caught_whether_the_deadline_runs_or_stops() {
    for mode in [WhileHeld::Runs, WhileHeld::Stops] {
        let extend = |settings: &mut EndpointSettings| {
            if settings.retry.deadline_while_held == mode {
                settings.retry.deadline_seconds = Seconds(settings.retry.deadline_seconds.0 * 2.0);
            }
        };
        assert_caught(Rule::Deadline, loosened(extend));
    }
}

#[test]
fn a_request_to_a_paused_endpoint_is_caught() {
    assert_caught(Rule::Pause, flawed(Flaw::HidesPauses));
}

#[test]
fn a_stall_is_caught() {
    assert_caught(Rule::NoStall, flawed(Flaw::SleepsTooLong));
}

#[test]
fn a_spin_is_caught() {
    assert_caught(Rule::NoSpin, flawed(Flaw::ExpectsMore));
}

#[test]
fn a_bystander_that_is_counted_with_its_neighbour_is_caught() {
    let mut world = World::new(1, 1, 4_096);
    add_crowd(&mut world, 1, 3, Mood::Hanging, &[24 * MIB; 3]);
    let bystander = world.add_bystander();
    world.lanes[bystander].store.endpoint.app_id = world.lanes[0].store.endpoint.app_id;
    publish_steadily(&mut world, bystander, 3, 24 * MIB);
    assert!(world.violations().iter().any(|(_, violation)| violation.rule == Rule::Fairness));
}

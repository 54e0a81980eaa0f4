//! An endpoint that is held, and its way back.

use std::time::Duration;

use surehook_core::dispatch::lane::HealthState;
use surehook_core::model::delivery::Ending;
use surehook_core::model::endpoint::Ordering;
use surehook_core::model::retry::WhileHeld;
use surehook_types::time::{DAY, HOUR, MINUTE, Seconds};

use super::{SECOND, arrived, assert_rules_kept, health, keyed, publish, sent, world_with};
use crate::log::{Event, arrivals, endings};
use crate::receiver::Mood;
use crate::world::{Action, Publish, Trouble, World};

#[track_caller]
fn assert_starts_slow_and_grows(world: &World) {
    let arrivals = arrivals(world.log(0));
    let in_second =
        |n| arrivals.iter().filter(|(at, _)| (*at - arrivals[0].0).as_secs() == n).count();
    let counts = [0, 1, 2, 3].map(in_second);
    println!("requests in the first seconds: {counts:?}");
    assert!(counts[0] <= 20 && counts.is_sorted() && counts[3] >= 4 * counts[0], "{counts:?}");
}

#[test]
fn an_endpoint_dead_for_a_day_gets_under_500_requests_and_then_all_1000_events() {
    for (name, gap) in [("at once", Duration::ZERO), ("through the day", DAY / 1_000)] {
        let mut world = world_with(|_| {});
        world.act(Action::Mood(0, Mood::Down));
        for _ in 0..1_000 {
            publish(&mut world, 1);
            world.run_for(gap);
        }
        world.run_for(DAY - 1_000 * gap);
        println!("dead for a day, with 1,000 events {name}: {} requests", sent(&world));
        assert!(sent(&world) < 500);

        world.act(Action::Mood(0, Mood::Healthy));
        world.run_for(11 * MINUTE);
        assert_eq!(endings(world.log(0)), [Ending::Delivered; 1_000]);
        assert_starts_slow_and_grows(&world);
        assert_rules_kept(world);
    }
}

#[test]
fn a_backlog_starts_slow_and_grows_after_a_resume() {
    for ordering in [Ordering::None, Ordering::Fifo] {
        let mut world = world_with(|settings| settings.ordering = ordering);
        world.act(Action::Pause(0));
        (0..400).for_each(|number| world.act(Action::Publish(0, keyed((number % 8) as u8))));
        world.run_for(HOUR);
        assert_eq!(sent(&world), 0);
        world.act(Action::Resume(0));
        world.run_for(10 * SECOND);
        assert_eq!(arrived(&world).len(), 400);
        assert_starts_slow_and_grows(&world);
        assert!(world.lanes[0].store.states_saved < 40, "the pace is saved with every success");
        assert_rules_kept(world);
    }
}

#[test]
fn one_fifo_key_stays_slow_at_first_though_only_its_head_is_ever_ready() {
    let mut world = world_with(|settings| settings.ordering = Ordering::Fifo);
    world.act(Action::Pause(0));
    world.publish_many(0, 100, keyed(1));
    world.run_for(HOUR);
    world.act(Action::Resume(0));
    world.run_for(SECOND);
    assert!((5..=20).contains(&sent(&world)), "{}", sent(&world));
    assert_rules_kept(world);
}

#[test]
fn a_recovery_goes_on_at_its_rate_after_a_takeover() {
    let mut world = world_with(|_| {});
    world.act(Action::Pause(0));
    publish(&mut world, 1_000);
    world.run_for(HOUR);
    world.act(Action::Resume(0));
    world.run_for(3 * SECOND);
    world.act(Action::Crash(world.holder(0).unwrap()));
    let before = sent(&world);
    world.run_for(MINUTE);
    let after = &arrivals(world.log(0))[before..];
    let in_first_second = after.iter().filter(|(at, _)| *at - after[0].0 < SECOND).count();
    assert!((80..160).contains(&in_first_second), "{in_first_second}");
    assert_rules_kept(world);
}

#[test]
fn a_429_without_retry_after_slows_the_lane_and_leaves_the_breaker_closed() {
    let mut world = world_with(|_| {});
    world.act(Action::Mood(0, Mood::Refusing(429, None)));
    publish(&mut world, 500);
    world.run_for(MINUTE);
    assert!((60..150).contains(&sent(&world)), "{}", sent(&world));
    assert_eq!(health(&world), HealthState::Throttled);
    world.act(Action::Mood(0, Mood::Healthy));
    world.run_for(MINUTE);
    assert_eq!((arrived(&world).len(), health(&world)), (500, HealthState::Healthy));
    assert_rules_kept(world);
}

#[test]
fn a_poison_message_does_not_keep_a_healthy_endpoints_breaker_open() {
    let mut world = world_with(|_| {});
    world.act(Action::Publish(0, Publish { poison: true, ..Publish::default() }));
    world.run_for(12 * HOUR);
    assert_eq!(health(&world), HealthState::Open, "alone, it looks like an outage");

    publish(&mut world, 1);
    world.run_for(10 * MINUTE + SECOND);
    assert_eq!(arrived(&world), [1]);
    let before = sent(&world);
    world.run_for(2 * DAY);
    assert!(sent(&world) > before + 20, "enough failures in a row to open it");
    assert_eq!(health(&world), HealthState::Healthy);
    publish(&mut world, 1);
    world.run_for(SECOND / 10);
    assert_eq!(arrived(&world), [1, 2]);
    assert_rules_kept(world);
}

#[test]
fn held_deliveries_use_no_attempts() {
    for mood in [Mood::Down, Mood::Refusing(429, Some(10 * MINUTE))] {
        let mut world = world_with(|settings| {
            (settings.retry.max_attempts, settings.max_concurrency) = (Some(2), 1);
            settings.breaker.consecutive_failures = 1;
        });
        world.act(Action::Mood(0, mood));
        publish(&mut world, 100);
        world.run_for(5 * HOUR);
        assert!(sent(&world) < 40, "{}", sent(&world));
        world.act(Action::Mood(0, Mood::Healthy));
        world.run_for(HOUR);
        assert_eq!(endings(world.log(0)), [Ending::Delivered; 100]);
        assert_rules_kept(world);
    }
}

#[test]
fn a_deadline_runs_or_stops_through_a_pause_and_an_outage() {
    let holds = [
        (Action::Pause(0), Action::Resume(0)),
        (Action::Mood(0, Mood::Down), Action::Mood(0, Mood::Healthy)),
    ];
    for (hold, free) in holds {
        for mode in [WhileHeld::Runs, WhileHeld::Stops] {
            let mut world = world_with(|settings| {
                settings.retry.deadline_seconds = Seconds(3_600.0);
                settings.retry.deadline_while_held = mode;
            });
            world.act(hold);
            publish(&mut world, 50);
            world.run_for(HOUR + SECOND);
            assert_eq!(endings(world.log(0)).len(), if mode == WhileHeld::Runs { 50 } else { 0 });
            world.run_for(DAY);
            world.act(free);
            world.run_for(HOUR);
            let ending = if mode == WhileHeld::Runs { Ending::Deadline } else { Ending::Delivered };
            assert_eq!(endings(world.log(0)), [ending; 50]);
            assert_rules_kept(world);
        }
    }
}

#[test]
fn failure_counts_and_an_open_breaker_survive_a_takeover_and_a_quiet_week() {
    let mut world = world_with(|settings| settings.retry.max_attempts = Some(1));
    let crash_and_rest = |world: &mut World| {
        world.act(Action::Crash(world.holder(0).unwrap()));
        world.run_for(7 * DAY);
    };
    world.act(Action::Mood(0, Mood::Down));
    publish(&mut world, 19);
    world.run_for(SECOND);
    crash_and_rest(&mut world);
    assert_eq!(health(&world), HealthState::Healthy);

    publish(&mut world, 1);
    world.run_for(SECOND);
    assert_eq!(health(&world), HealthState::Open);
    crash_and_rest(&mut world);

    // The first probe goes at once, and the second after a doubled pause.
    publish(&mut world, 10);
    world.run_for(19 * SECOND);
    assert_eq!(sent(&world), 21);
    world.run_for(2 * SECOND);
    assert_eq!(sent(&world), 22);
    assert_rules_kept(world);
}

#[test]
fn a_frozen_holder_repeats_only_what_it_had_in_flight() {
    let mut world = world_with(|settings| settings.max_concurrency = 4);
    publish(&mut world, 200);
    world.run_for(SECOND / 4);
    world.act(Action::Trouble(world.holder(0).unwrap(), Trouble::Frozen, MINUTE));
    world.run_for(13 * SECOND);
    assert_eq!(endings(world.log(0)), [Ending::Delivered; 200]);
    world.run_for(HOUR);
    assert!((201..=208).contains(&sent(&world)), "{}", sent(&world));
    assert_rules_kept(world);
}

#[test]
fn two_resends_in_a_row_make_two_requests() {
    let mut world = world_with(|_| {});
    publish(&mut world, 1);
    world.run_for(SECOND);
    world.act(Action::Resend(0, 0));
    world.act(Action::Resend(0, 0));
    world.run_for(SECOND);
    assert_eq!(arrived(&world), [0; 3]);
    assert_rules_kept(world);
}

#[test]
fn a_lane_that_can_do_nothing_gives_up_its_lease_and_costs_no_reads() {
    let causes = [Action::Pause(0), Action::Mood(0, Mood::Refusing(410, None))];
    for cause in causes {
        let mut world = world_with(|_| {});
        world.act(cause);
        publish(&mut world, 1_000);
        world.run_for(2 * DAY);
        let fetches = world.log(0).iter().filter(|(_, event)| *event == Event::Fetched).count();
        assert!(fetches < 40 && sent(&world) <= 32, "{fetches} fetches, {} requests", sent(&world));
        assert_eq!((world.holder(0), world.lanes[0].store.backlog()), (None, 1_000));
        assert_rules_kept(world);
    }
}

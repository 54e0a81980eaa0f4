//! Applications that want more lanes, slots or memory than a node has, beside one that wants little.

use std::ops::Range;

use super::SECOND;
use crate::crowd::{MIB, add_crowd, publish_steadily};
use crate::log::{Event, arrivals, requests};
use crate::receiver::Mood;
use crate::world::{Action, Publish, World, default_settings};

const SLOTS: usize = 4_096;
const TWO_SECONDS: Mood = Mood::Takes(std::time::Duration::from_secs(2));

fn world() -> World {
    World::new(1, 1, SLOTS)
}

#[track_caller]
fn assert_bystander_is_served(world: &mut World, seconds: usize, payload_bytes: u32) {
    let bystander = world.add_bystander();
    publish_steadily(world, bystander, seconds, payload_bytes);
    assert_eq!(arrivals(world.log(bystander)).len(), seconds * 10);
    assert_eq!(world.violations(), []);
}

fn sent(world: &World, lanes: Range<usize>) -> usize {
    lanes.map(|lane| requests(world.log(lane)).count()).sum()
}

fn in_flight(world: &World, lanes: Range<usize>) -> usize {
    let events = lanes.clone().flat_map(|lane| world.log(lane));
    sent(world, lanes) - events.filter(|(_, event)| matches!(event, Event::Answered { .. })).count()
}

#[test]
fn six_thousand_hanging_endpoints_delay_no_other_application_and_each_gets_its_turn() {
    let mut world = world();
    add_crowd(&mut world, 1, 6_000, Mood::Hanging, &[500]);
    world.run_for(SECOND / 10);
    assert_bystander_is_served(&mut world, 20, 500);

    (0..6_000).for_each(|lane| world.act(Action::Mood(lane, Mood::Healthy)));
    world.run_for(30 * SECOND);
    assert!((0..6_000).all(|lane| arrivals(world.log(lane)).len() == 1));
}

#[test]
fn five_such_applications_in_a_row_leave_another_many_requests_at_once() {
    let mut world = world();
    for app in 1..=5 {
        add_crowd(&mut world, app, if app == 1 { 4_000 } else { 500 }, Mood::Hanging, &[500]);
        world.run_for(SECOND / 10);
    }
    let bystander = world.add_bystander();
    world.act(Action::Mood(bystander, Mood::Takes(SECOND / 2)));
    publish_steadily(&mut world, bystander, 4, 500);
    assert_eq!(world.violations(), []);
}

#[test]
fn a_thousand_applications_that_hang_delay_no_other() {
    let mut world = world();
    (1..=1_000).for_each(|app| add_crowd(&mut world, app, 1, Mood::Hanging, &[500; 32]));
    world.run_for(SECOND / 10);
    assert_bystander_is_served(&mut world, 3, 500);
}

#[test]
fn a_large_payload_counts_once_for_all_its_endpoints() {
    for endpoints in [3, 30] {
        let mut world = world();
        add_crowd(&mut world, 1, endpoints, Mood::Hanging, &[24 * MIB]);
        world.run_for(SECOND / 10);
        assert_eq!(in_flight(&world, 0..endpoints), endpoints);
        assert_bystander_is_served(&mut world, 2, 500);
        assert_bystander_is_served(&mut world, 2, 24 * MIB);
    }
}

#[test]
fn one_application_s_many_payloads_stay_in_their_budget_and_delay_no_other() {
    for (bytes, budget) in [(24 * MIB, 88), (2 * MIB, 88), (MIB / 2, 48)] {
        let mut world = world();
        for messages in 1..=30 {
            // Each endpoint begins with another message, since its earlier ones are not due.
            add_crowd(&mut world, 1, 1, Mood::Hanging, &[]);
            let later = Publish { delay: 1_000 * SECOND, ..Publish::default() };
            world.publish_many(messages - 1, messages * 10, later);
            world.publish_many(
                messages - 1,
                10,
                Publish { payload_bytes: bytes, ..Publish::default() },
            );
        }
        world.run_for(SECOND / 10);
        assert!(world.peak_payload_bytes >= 20 << 20);
        assert_bystander_is_served(&mut world, 20, bytes);
        assert!(world.peak_payload_bytes <= budget << 20);
    }
}

#[test]
fn applications_take_turns_when_their_large_payloads_do_not_fit_together() {
    let mut world = world();
    (1..=6).for_each(|app| add_crowd(&mut world, app, 1, Mood::Hanging, &[24 * MIB; 5]));
    assert_bystander_is_served(&mut world, 40, MIB);
    assert!((0..6).all(|lane| sent(&world, lane..lane + 1) > 0));
    assert!(world.peak_payload_bytes <= 89 << 20);
}

#[test]
fn a_hanging_endpoint_leaves_memory_for_a_healthy_one_of_its_application() {
    let mut world = world();
    add_crowd(&mut world, 1, 1, Mood::Hanging, &[24 * MIB; 5]);
    world.run_for(SECOND);
    add_crowd(&mut world, 1, 1, Mood::Healthy, &[24 * MIB; 5]);
    world.run_for(SECOND);
    assert_eq!(arrivals(world.log(1)).len(), 5);
}

#[test]
fn slow_endpoints_use_the_slots_that_nobody_else_wants() {
    for (endpoints, messages) in [(100, 200), (1_000, 40)] {
        let mut world = world();
        add_crowd(&mut world, 1, endpoints, TWO_SECONDS, &vec![500; messages]);
        world.run_for(5 * SECOND);
        let before = sent(&world, 0..endpoints);

        assert_bystander_is_served(&mut world, 2, 500);
        let own_newcomer = world.add_endpoint(default_settings());
        world.act(Action::Publish(own_newcomer, Publish::default()));
        world.run_for(SECOND / 50);
        assert_eq!(arrivals(world.log(own_newcomer)).len(), 1);
        world.run_for(2 * SECOND);

        // In four seconds, each slot that is used all the time makes two requests.
        let (concurrency, allowed) =
            ((sent(&world, 0..endpoints) - before) / 2, SLOTS.min(endpoints * 32));
        assert!(concurrency * 100 >= allowed * 85, "{concurrency} of {allowed}");
    }
}

#[test]
fn two_applications_with_slow_endpoints_come_to_share_the_slots() {
    let mut world = world();
    add_crowd(&mut world, 1, 400, TWO_SECONDS, &[500; 100]);
    world.run_for(5 * SECOND);
    add_crowd(&mut world, 2, 100, TWO_SECONDS, &[500; 150]);
    world.run_for(7 * SECOND);
    let (first, second) = (in_flight(&world, 0..400), in_flight(&world, 400..500));
    assert!(
        first.abs_diff(second) < SLOTS / 8 && first + second > SLOTS * 85 / 100,
        "{first} and {second}"
    );
}

//! Keys under `fifo` and `latest`.

use surehook_core::model::endpoint::Ordering;
use surehook_types::time::{DAY, HOUR, MINUTE, Seconds};

use super::{SECOND, arrived, assert_rules_kept, keyed, sent, world_with};
use crate::log::{arrivals, requests};
use crate::receiver::Mood;
use crate::world::{Action, Publish, Trouble};

#[test]
fn a_failing_fifo_head_holds_only_its_key_and_its_followers_go_at_once_after_it() {
    let mut world = world_with(|settings| settings.ordering = Ordering::Fifo);
    world.act(Action::Publish(0, Publish { poison: true, ..keyed(1) }));
    world.publish_many(0, 3, keyed(1));
    world.publish_many(0, 3, keyed(2));
    world.run_for(SECOND / 4);
    assert_eq!(arrived(&world), [4, 5, 6]);
    world.run_for(HOUR);
    assert!(requests(world.log(0)).all(|(_, request)| !(1..4).contains(&request.message)));

    world.settle();
    assert_eq!(arrived(&world), [4, 5, 6, 0, 1, 2, 3]);
    let arrivals = arrivals(world.log(0));
    assert!(arrivals[6].0 - arrivals[3].0 < SECOND / 4);
    assert_eq!(world.violations(), []);
}

#[test]
fn a_fifo_head_that_fails_for_good_blocks_its_key_until_a_resend_or_a_skip() {
    for (remedy, expected) in [(Action::Resend(0, 0), &[0, 1][..]), (Action::SkipBlockers(0), &[1])]
    {
        let mut world = world_with(|settings| {
            (settings.ordering, settings.retry.max_attempts) = (Ordering::Fifo, Some(2));
        });
        world.act(Action::Mood(0, Mood::Down));
        world.publish_many(0, 2, keyed(1));
        world.run_for(MINUTE);
        world.act(Action::Mood(0, Mood::Healthy));
        world.run_for(7 * DAY);
        assert_eq!(sent(&world), 2);
        world.act(remedy);
        world.run_for(SECOND);
        assert_eq!(arrived(&world), expected);
        assert_rules_kept(world);
    }
}

#[test]
fn latest_sends_only_the_highest_number_of_a_backlog() {
    let mut world = world_with(|settings| settings.ordering = Ordering::Latest);
    world.publish_many(0, 600, keyed(1));
    world.run_for(SECOND);
    assert_eq!((arrived(&world), world.lanes[0].store.backlog()), (vec![599], 0));
    assert_rules_kept(world);
}

#[test]
fn newer_numbers_that_wait_for_busy_keys_neither_spin_the_lane_nor_hide_other_keys() {
    let mut world = world_with(|settings| {
        (settings.ordering, settings.max_concurrency) = (Ordering::Latest, 50);
    });
    world.act(Action::Mood(0, Mood::Hanging));
    for _ in 0..2 {
        (0..40).for_each(|key| world.act(Action::Publish(0, keyed(key))));
        world.run_for(2 * SECOND);
    }
    world.act(Action::Publish(0, keyed(40)));
    world.run_for(SECOND);
    assert_eq!(sent(&world), 41);
    assert_rules_kept(world);
}

#[test]
fn a_slow_read_does_not_let_an_older_number_follow_a_canceled_newer_one() {
    // The read must span the newer one's answer, so it is started at many moments.
    for moment in 1..40 {
        let mut world = world_with(|settings| {
            (settings.ordering, settings.timeout_seconds) = (Ordering::Latest, Seconds(4.5));
        });
        world.act(Action::Mood(0, Mood::Hanging));
        world.publish_many(0, 2, keyed(1));
        world.run_for(moment * SECOND / 10);
        world.act(Action::Trouble(world.holder(0).unwrap(), Trouble::SlowReads, MINUTE));
        world.act(Action::Cancel(0, 1));
        world.act(Action::Resend(0, 0));
        world.run_for(MINUTE);
        assert_eq!(sent(&world), 1);
        assert_rules_kept(world);
    }
}

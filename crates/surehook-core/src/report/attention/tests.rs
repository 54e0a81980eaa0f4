use serde_json::json;
use surehook_types::id::Id;
use surehook_types::time::{DAY, HOUR};

use super::*;
use crate::dispatch::lane::LaneState;

fn now() -> Timestamp {
    Timestamp::MIN + DAY
}

fn ago(age: Duration) -> Option<Timestamp> {
    Some(now() - age)
}

fn idle(number: u128) -> EndpointFacts {
    EndpointFacts {
        owner: AppId::from_bits(1),
        id: EndpointId::from_bits(number),
        mailbox: None,
        lane: LaneState::default(),
        paused_at: None,
        disabled_at: None,
        gone: false,
        has_later_messages: false,
        waiting_since: None,
        blocked_since: None,
        failed_since: None,
        needs_newer_node: false,
    }
}

/// Its attempts have failed for this many minutes, and a delivery has waited for as long.
fn retrying(number: u128, cause: &str, minutes: u32) -> EndpointFacts {
    let since = ago(MINUTE * minutes);
    let episode = json!({"failing_since": since, "cause": cause, "told_failing": false});
    let lane = serde_json::from_value(json!({"episode": episode})).unwrap();
    EndpointFacts { lane, waiting_since: since, ..idle(number) }
}

fn kinds(facts: Facts) -> Vec<Kind> {
    facts.items(now()).iter().map(|item| item.group.kind).collect()
}

#[test]
fn an_endpoint_is_one_item_at_most_and_none_while_all_is_as_intended() {
    let recently = ago(MINUTE);
    for (endpoint, kind) in [
        (idle(1), None),
        (EndpointFacts { waiting_since: ago(MINUTE * 59), ..idle(1) }, None),
        (EndpointFacts { waiting_since: Some(now() + DAY), ..idle(1) }, None),
        (EndpointFacts { disabled_at: recently, ..idle(1) }, None),
        (EndpointFacts { waiting_since: None, ..retrying(1, "HTTP 500", 1) }, None),
        (EndpointFacts { needs_newer_node: true, ..idle(1) }, None),
        (
            EndpointFacts { needs_newer_node: true, waiting_since: recently, ..idle(1) },
            Some(Kind::EndpointNeedsNewerNode),
        ),
        (retrying(1, "HTTP 500", 1), Some(Kind::EndpointRetrying)),
        (retrying(1, "HTTP 500", 60), Some(Kind::EndpointBehind)),
        (EndpointFacts { waiting_since: ago(HOUR), ..idle(1) }, Some(Kind::EndpointBehind)),
        (EndpointFacts { failed_since: recently, ..idle(1) }, Some(Kind::DeliveriesFailed)),
        (
            EndpointFacts { failed_since: recently, blocked_since: recently, ..idle(1) },
            Some(Kind::KeysBlocked),
        ),
        (EndpointFacts { paused_at: recently, ..idle(1) }, Some(Kind::EndpointPaused)),
        (EndpointFacts { disabled_at: recently, gone: true, ..idle(1) }, Some(Kind::EndpointGone)),
        (
            EndpointFacts { disabled_at: recently, has_later_messages: true, ..idle(1) },
            Some(Kind::EndpointDisabled),
        ),
    ] {
        let facts = Facts { endpoints: vec![endpoint.clone()], ..Facts::default() };
        assert_eq!(kinds(facts), Vec::from_iter(kind), "{endpoint:?}");
    }
}

#[test]
fn items_with_one_cause_are_a_group_that_is_as_old_as_its_oldest() {
    let endpoints =
        vec![retrying(1, "a timeout", 2), retrying(2, "HTTP 500", 3), retrying(3, "a timeout", 9)];
    let groups = grouped(Facts { endpoints, ..Facts::default() }.items(now()));
    let summary =
        |group: &Group| (group.key.cause.clone().unwrap(), group.items.len(), group.since);
    assert_eq!(
        groups.iter().map(summary).collect::<Vec<_>>(),
        [("HTTP 500".into(), 1, now() - MINUTE * 3), ("a timeout".into(), 2, now() - MINUTE * 9)]
    );
}

#[test]
fn endpoints_that_fail_because_their_mailbox_is_away_are_in_its_group() {
    let name: Uid = "shop".parse().unwrap();
    let state = MailboxState::Unusable { cause: "no route".into(), since: now() };
    let to_shop = |endpoint| EndpointFacts { mailbox: Some(name.clone()), ..endpoint };
    let facts = Facts {
        endpoints: vec![to_shop(retrying(1, "a transient failure", 1)), to_shop(idle(2))],
        mailboxes: vec![MailboxFacts { name, state }],
        ..Facts::default()
    };
    let [group] = &grouped(facts.items(now()))[..] else { panic!("{facts:?}") };
    assert!(matches!(group.items[0].subject, Subject::Mailbox { .. }));
    assert_eq!(group.items.len(), 2);
}

#[test]
fn a_mailboxs_rows_and_timeouts_may_wait_for_a_minute() {
    let after = |seconds| {
        let since = now() - Duration::from_secs(seconds);
        let part = MailboxPart::Inbox("orders".into());
        let due = Some(Waiting { count: 1, since });
        let boxes = vec![BoxFacts { part, due, retrying: 0, parked: None, gaps: None }];
        let state = MailboxState::Usable { boxes, unhandled_deadline: Some(since) };
        let mailboxes = vec![MailboxFacts { name: "shop".parse().unwrap(), state }];
        kinds(Facts { mailboxes, ..Facts::default() })
    };
    assert_eq!(after(59), []);
    assert_eq!(after(60), [Kind::MailboxLagging, Kind::RequestsOverdue]);
}

#[test]
fn a_list_that_was_cut_short_is_never_empty() {
    assert_eq!(kinds(Facts::default()), []);
    assert_eq!(kinds(Facts { incomplete: true, ..Facts::default() }), [Kind::ListIncomplete]);
}

#[test]
fn a_count_that_stopped_at_its_limit_says_so() {
    let undelivered = Undelivered { pending: 1, failed: MAX_COUNT, ..Undelivered::default() };
    assert_eq!(
        undelivered.after("it is paused"),
        "it is paused: 1 delivery waits, at least 1000 deliveries have failed for good"
    );
}

#[test]
fn every_kind_is_listed_in_the_order_of_its_severity() {
    let error = serde_json::from_value::<Kind>(json!("?")).unwrap_err().to_string();
    let known: Vec<_> = error.split('`').skip(3).step_by(2).collect();
    assert_eq!(json!(Kind::ALL), json!(known));
    assert!(Kind::ALL.map(|kind| kind.severity() as u8).is_sorted());
}

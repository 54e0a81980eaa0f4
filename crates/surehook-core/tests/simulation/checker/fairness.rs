//! What other applications do delays no delivery of a healthy one by more than a second.

use std::collections::BTreeMap;
use std::time::Duration;

use surehook_types::time::Timestamp;

use super::{Rule, Violation};
use crate::log::{Event, Log, requests};

const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Judges a log that ends at `end`, of a healthy endpoint that is alone in its application, in a
/// world whose nodes have no faults.
pub fn check_fairness(log: &Log, end: Timestamp) -> Vec<Violation> {
    let mut first_requests = BTreeMap::new();
    for (at, request) in requests(log) {
        first_requests.entry(request.message).or_insert(at);
    }
    let waited_too_long = |event| match event {
        Event::Published { message, start, .. } => {
            *first_requests.get(&message).unwrap_or(&end) - start > LONGEST_WAIT
        }
        _ => false,
    };
    let late = log.iter().enumerate().filter(|&(_, &(_, event))| waited_too_long(event));
    late.map(|(position, _)| Violation { rule: Rule::Fairness, position }).collect()
}

//! What happened to one endpoint, in order.

use surehook_core::model::delivery::Ending;
use surehook_types::answer::Answer;
use surehook_types::time::Timestamp;

pub type Log = Vec<(Timestamp, Event)>;

/// Messages and requests are numbered from 0 for each endpoint. A message's number is also its
/// sequence number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Published {
        message: usize,
        key: Option<u8>,
        start: Timestamp,
        expiry: Option<Timestamp>,
    },
    Requested(Request),
    /// The sender has learnt the result.
    Answered {
        request: usize,
        answer: Answer,
    },
    Recorded {
        request: usize,
    },
    Ended {
        message: usize,
        ending: Ending,
    },
    /// Its deadline runs from now: it was unblocked, or resent after it had ended.
    Restarted {
        message: usize,
    },
    Resent {
        message: usize,
    },
    /// The endpoint was paused or disabled, or is no longer either.
    Stopped(bool),
    /// With `takeover`, the previous holder's lease had expired.
    Acquired {
        epoch: i64,
        takeover: bool,
    },
    Fetched,
    /// A node, or its way to the store, is in trouble.
    Fault {
        until: Timestamp,
    },
    /// The run is over, and the store still has this many deliveries pending.
    Closed {
        pending: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    pub number: usize,
    pub message: usize,
    pub epoch: i64,
    /// Of the endpoint's settings.
    pub version: i64,
    pub probe: bool,
    /// The receiver processed it, whether or not its answer got back.
    pub taken: bool,
}

pub fn requests(log: &Log) -> impl Iterator<Item = (Timestamp, Request)> {
    log.iter().filter_map(|&(at, event)| match event {
        Event::Requested(request) => Some((at, request)),
        _ => None,
    })
}

/// When the receiver took which message.
pub fn arrivals(log: &Log) -> Vec<(Timestamp, usize)> {
    let taken = requests(log).filter(|(_, request)| request.taken);
    taken.map(|(at, request)| (at, request.message)).collect()
}

pub fn endings(log: &Log) -> Vec<Ending> {
    let ending = |&(_, event)| match event {
        Event::Ended { ending, .. } => Some(ending),
        _ => None,
    };
    log.iter().filter_map(ending).collect()
}

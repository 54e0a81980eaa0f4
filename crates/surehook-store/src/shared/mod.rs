//! What a process keeps in memory between transactions. Nothing here runs a statement.

pub(crate) mod activity;
pub(crate) mod background;
pub(crate) mod declined_lanes;
pub(crate) mod filter_results;
pub(crate) mod polled;
pub(crate) mod published_types;
pub(crate) mod routes;
pub(crate) mod scan_starts;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use surehook_types::id::{EndpointId, NodeId, TokenId};
use surehook_types::origin::ScopedKey;
use surehook_types::time::Timestamp;
use tokio::sync::mpsc;

use self::activity::UnsavedActivity;
use self::background::Background;
use self::declined_lanes::DeclinedLanes;
use self::filter_results::FilterResults;
use self::polled::PolledApplications;
use self::published_types::NotedTypes;
use self::routes::RouteCache;
use self::scan_starts::ScanStarts;
use crate::clock::Clock;
use crate::keyring::Keyring;
use crate::sql::Observer;
use crate::wakeup::Wakeup;

/// What every transaction can reach.
pub(crate) struct Shared {
    /// Whether other nodes may be using the database.
    pub clustered: bool,
    pub clock: Clock,
    pub keyring: Keyring,
    pub routes: RouteCache,
    pub filter_results: FilterResults,
    pub polled: PolledApplications,
    pub background: Background,
    pub activity: UnsavedActivity,
    pub published_types: NotedTypes,
    /// When each token was used, until that is saved. In sorted order, so that two nodes'
    /// transactions cannot deadlock.
    pub token_uses: Mutex<BTreeMap<TokenId, Timestamp>>,
    /// This process, once it has joined.
    pub node: Mutex<Option<NodeId>>,
    pub wakeups: mpsc::UnboundedSender<Wakeup>,
    /// The due time at which each lane's scan starts.
    pub lane_starts: ScanStarts<EndpointId, Timestamp>,
    /// The number at which the search for each key's head starts.
    pub key_starts: ScanStarts<(EndpointId, ScopedKey), i64>,
    pub declined_lanes: DeclinedLanes,
    pub observer: OnceLock<Observer>,
    /// Every node can read compressed payloads.
    pub compresses: AtomicBool,
}

impl Shared {
    pub fn may_compress(&self) -> bool {
        self.compresses.load(Ordering::Relaxed)
    }

    pub fn allow_compressing(&self) {
        self.compresses.store(true, Ordering::Relaxed);
    }
}

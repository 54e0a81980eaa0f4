//! This node's membership of the cluster: its lease, and the lanes that it takes and gives back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use surehook_core::dispatch::lane::{Lease, Release};
use surehook_core::dispatch::scheduler::{LaneCounts, LaneShare};
use surehook_store::{Result, Store, Vacancies};
use surehook_types::id::{AppId, NodeId};
use surehook_types::time::{HOUR, Timestamp};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::input::SchedulerInput;
use super::queue::{FairReceiver, Queue};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// A node stops sending this long before its lease ends.
const MARGIN: Duration = Duration::from_secs(2);

/// How often a clustered node asks for wakeups and free lanes. Polling works behind any pooler.
const POLL: Duration = Duration::from_millis(20);

/// A node with no peers polls less often. Its next heartbeat tells it if one has joined.
const POLL_ALONE: Duration = Duration::from_millis(80);

/// How long a node with more than its share leaves a free lane to the others.
const YIELD_TO_PEERS: Duration = Duration::from_millis(60);

const ERROR_PAUSE: Duration = Duration::from_millis(250);
const LANES_AT_ONCE: usize = 128;

/// A clock that is off by more than this is worth a warning.
const MAX_SKEW: Duration = Duration::from_secs(30);

pub struct Membership {
    store: Store,
    inputs: Queue<SchedulerInput>,
    released: FairReceiver<Release>,
    lane_unheld: Arc<Notify>,
    node: Option<NodeId>,
    /// The end of the node's lease, as it was last committed.
    leased_until: Timestamp,
    held: HashSet<Lease>,
    /// The same lanes, by application.
    counts: LaneCounts,
    /// Where the last poll's search for applications with due lanes stopped.
    next_app: Option<AppId>,
    /// The last poll left a lane that was due.
    lanes_wait: bool,
    /// Lanes that the scheduler has given up, and whose release is not yet stored.
    releases: Vec<Release>,
    /// How many lanes each other node holds.
    others: Vec<usize>,
    heartbeat_at: Instant,
    skew_warning_at: Instant,
    leaving: bool,
}

impl Membership {
    pub(super) fn new(
        store: Store,
        inputs: Queue<SchedulerInput>,
        released: FairReceiver<Release>,
        lane_unheld: Arc<Notify>,
    ) -> Self {
        Self {
            store,
            inputs,
            released,
            lane_unheld,
            node: None,
            leased_until: Timestamp::MIN,
            held: HashSet::new(),
            counts: LaneCounts::default(),
            next_app: None,
            lanes_wait: false,
            releases: Vec::new(),
            others: Vec::new(),
            heartbeat_at: Instant::now(),
            skew_warning_at: Instant::now(),
            leaving: false,
        }
    }

    /// Returns after `stop`, once every lane has finished what was in flight and been given back.
    pub async fn run(mut self, stop: CancellationToken) {
        let mut failing = false;
        loop {
            let pause = match self.step().await {
                Ok(pause) => {
                    if std::mem::take(&mut failing) {
                        tracing::info!("the database is back");
                    }
                    pause
                }
                Err(error) => {
                    if !std::mem::replace(&mut failing, true) {
                        tracing::error!(%error, "cannot keep lanes; trying until it works");
                    }
                    sleep(ERROR_PAUSE).await;
                    Duration::ZERO
                }
            };
            if self.leaving && self.held.is_empty() {
                break;
            }
            tokio::select! {
                biased;
                () = stop.cancelled(), if !self.leaving => {
                    self.leaving = true;
                    self.heartbeat_at = Instant::now();
                    self.inputs.push(SchedulerInput::Shed(usize::MAX));
                }
                batch = self.released.next_batch(LANES_AT_ONCE) => {
                    self.releases.extend(batch.into_iter().flatten());
                }
                () = self.lane_unheld.notified() => {}
                () = sleep(pause) => {}
            }
        }
        if let Some(node) = self.node
            && let Err(error) = self.store.leave(node).await
        {
            tracing::warn!(%error, "cannot leave the cluster; the lease will run out instead");
        }
    }

    /// Renews the lease, releases lanes and takes new ones. Returns how long to wait until the next step.
    async fn step(&mut self) -> Result<Duration> {
        let node = match self.node {
            Some(node) => node,
            None => *self.node.insert(self.store.join().await?),
        };
        if Instant::now() >= self.heartbeat_at {
            self.heartbeat(node).await?;
        }
        while !self.releases.is_empty() {
            let count = self.releases.len().min(LANES_AT_ONCE);
            self.store.release(self.releases[..count].to_vec()).await?;
            for release in self.releases.drain(..count) {
                if self.held.remove(&release.lease) {
                    self.counts.remove(release.lease.app_id);
                }
            }
        }

        let limit = if self.leaving { 0 } else { LANES_AT_ONCE };
        let vacancies = Vacancies { limit, held: self.counts.clone(), next_app: self.next_app };
        let grace = if self.share().is_eager() { Duration::ZERO } else { YIELD_TO_PEERS };
        let polled = self.store.poll(node, vacancies, grace).await?;
        let took_some = !polled.acquired.is_empty();
        self.next_app = polled.next_app;
        for (lease, state) in polled.acquired {
            self.held.insert(lease);
            self.counts.add(lease.app_id);
            self.inputs.push(SchedulerInput::Acquired(lease, Box::new(state)));
        }

        let longest = match self.store.is_clustered() {
            false => HEARTBEAT,
            true if self.others.is_empty() => POLL_ALONE,
            true => POLL,
        };
        let due_in = polled.next_due_at.map_or(longest, |at| at - self.store.clock().now());
        self.lanes_wait = due_in.is_zero();
        Ok(match due_in {
            Duration::ZERO if took_some => Duration::ZERO,
            Duration::ZERO => POLL,
            _ => due_in.min(longest),
        })
    }

    async fn heartbeat(&mut self, node: NodeId) -> Result<()> {
        let Some(beat) = self.store.heartbeat(node, self.leaving).await? else {
            tracing::warn!(%node, "this node's lease ran out and its lanes have moved; joining again");
            self.drop_lanes();
            self.node = None;
            self.leased_until = Timestamp::MIN;
            return Ok(());
        };
        if beat.previously_until < std::mem::replace(&mut self.leased_until, beat.leased_until) {
            tracing::warn!(
                "the database has gone back in time, as after a restore or a failover that lost \
                 commits; reading every lane afresh"
            );
            self.drop_lanes();
        }
        self.heartbeat_at = Instant::now() + HEARTBEAT;
        self.others = beat.others;
        self.warn_of_skew();

        // The database's list of this node's lanes may differ from ours: an endpoint was deleted, an
        // eviction took some lanes, or a commit's answer was lost. Drop the lost lanes first, because
        // the renewal would let them send.
        let recorded: HashSet<_> = beat.held.into_iter().collect();
        for lease in self.held.extract_if(|lease| !recorded.contains(lease)) {
            self.counts.remove(lease.app_id);
            self.inputs.push(SchedulerInput::Lost(lease));
        }
        self.inputs.push(SchedulerInput::Renewed(beat.leased_until - MARGIN));
        let unknown: Vec<_> = recorded.difference(&self.held).copied().collect();
        if !unknown.is_empty() {
            self.store.disown(unknown).await?;
        }

        // A full node gives some lanes back, so that those which wait for a holder get a turn.
        let turnover = if self.lanes_wait && self.counts.is_crowded() { LANES_AT_ONCE } else { 0 };
        match self.share().surplus().max(turnover) {
            0 => {}
            count => self.inputs.push(SchedulerInput::Shed(count)),
        }
        Ok(())
    }

    /// Forgets this node's lanes. A heartbeat gives back any that the database still lists as its own.
    fn drop_lanes(&mut self) {
        self.counts = LaneCounts::default();
        self.held.drain().for_each(|lease| self.inputs.push(SchedulerInput::Lost(lease)));
    }

    fn share(&self) -> LaneShare<'_> {
        LaneShare { own: self.held.len(), others: &self.others }
    }

    fn warn_of_skew(&mut self) {
        let (database, own) = (self.store.clock().now(), Timestamp::from(SystemTime::now()));
        let skew = (database - own).max(own - database);
        if skew > MAX_SKEW && Instant::now() >= self.skew_warning_at {
            self.skew_warning_at = Instant::now() + HOUR;
            tracing::warn!(
                seconds = skew.as_secs(),
                "this node's clock differs from the database's; waits and leases are unaffected, \
                 but receivers refuse a signature whose timestamp is five minutes off"
            );
        }
    }
}

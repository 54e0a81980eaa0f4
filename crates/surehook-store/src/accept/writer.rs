//! The shared commit: whatever publishes are waiting go into one transaction, the moment the
//! previous one has ended and never on a timer.
//!
//! When more wait than a commit takes, applications get equal shares, by what their requests cost.

use std::collections::HashMap;
use std::mem::take;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use surehook_core::fair::FairQueue;
use surehook_core::source::Arrival;
use surehook_types::id::AppId;
use surehook_types::message::Event;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::fan_out::{IfUnreadable, MAX_DELIVERIES, Widths};
use crate::database::Database;
use crate::error::{Error, Result};
use crate::metrics::METRICS;
use crate::reference::Ref;
use crate::store::{MAX_QUEUE_WAIT, Store};
use crate::submission::{
    Provenance, Publish, QueuedSubmission, Receipt, Relayed, Submission, Verdict,
};
use crate::thread::WriterThread;
use crate::tx::WriteTx;

const MAX_WAITING: usize = 4_096;

/// A transaction takes no further request once it has this much.
const BATCH_BYTES: usize = 4 << 20;

/// The weight of an event beside its payload. It limits a commit to about a thousand events.
const EVENT_BYTES: usize = 4 << 10;

/// The weight of a delivery, used when a request's deliveries outweigh its events. A full commit
/// then has half of `MAX_DELIVERIES`. The other half is for its last request, which may go over the
/// commit's size.
const DELIVERY_BYTES: usize = BATCH_BYTES / (MAX_DELIVERIES / 2);

/// The most applications whose widths are remembered. Beyond that, all are forgotten.
const MAX_WIDTHS: usize = 10_000;

impl QueuedSubmission {
    fn refuse(self) {
        answer(self.reply, self.request.publish.events.len(), Err(Error::Overloaded));
    }
}

/// Answers a request, and counts it in the metrics. The caller cannot do that, as it may have hung
/// up.
fn answer(reply: oneshot::Sender<Result<Receipt>>, events: usize, result: Result<Receipt>) {
    METRICS.published(events, &result);
    reply.send(result).ok();
}

impl Store {
    /// Returns once the accepted events are on disk.
    pub async fn publish(&self, request: Publish) -> Result<Receipt> {
        self.submit_outbound(Submission::new(request, Vec::new())).await
    }

    /// Like [`Self::publish`], for one application's outbox rows. If a row is refused for reusing
    /// an event id, so are the later rows of its key.
    pub async fn relay(&self, app: Ref<AppId>, rows: Vec<Relayed>) -> Result<Receipt> {
        let part = |Relayed { event, message_id, predates_origins }| {
            (event, Provenance::Relayed { message_id, predates_origins })
        };
        let (events, provenances) = rows.into_iter().map(part).unzip();
        let publish = Publish { app, events, key: None, partial: true };
        self.submit_outbound(Submission::new(publish, provenances)).await
    }

    /// Fails if the writer is stuck, so that a publish would now wait longer than it may.
    pub async fn check_writer(&self) -> Result<()> {
        let app = Ref::Id(AppId::SYSTEM);
        let publish = Publish { app, events: Vec::new(), key: None, partial: false };
        let probe = self.submit(Submission::new(publish, Vec::new()));
        match tokio::time::timeout(MAX_QUEUE_WAIT, probe).await {
            Err(_) | Ok(Err(Error::Overloaded)) => Err(Error::Unavailable(format!(
                "no write has got through for {} seconds",
                MAX_QUEUE_WAIT.as_secs()
            ))),
            // A commit that fails, as on a full disk, is not stuck.
            Ok(_) => Ok(()),
        }
    }

    async fn submit_outbound(&self, submission: Submission) -> Result<Receipt> {
        match submission.publish.app {
            Ref::Id(id) if id.is_source() => Ok(Receipt::NoApplication),
            _ => self.submit(submission).await,
        }
    }

    /// Stores a source's verified events. Each verdict is `Accepted` or `Duplicate`.
    pub async fn receive(&self, source: AppId, events: Vec<Event>) -> Result<Vec<Verdict>> {
        self.submit_inbound(source, events, Vec::new()).await
    }

    /// Like [`Self::receive`], for one request's events. Where one has no id that can be trusted,
    /// repeats are found by its fingerprint.
    pub async fn receive_request(
        &self,
        source: AppId,
        arrivals: Vec<Arrival>,
    ) -> Result<Vec<Verdict>> {
        let part = |Arrival { event, fingerprint }| {
            let fingerprint = fingerprint.map(Box::new);
            (event, fingerprint.map_or(Provenance::Plain, Provenance::Fingerprinted))
        };
        let (events, provenances) = arrivals.into_iter().map(part).unzip();
        self.submit_inbound(source, events, provenances).await
    }

    async fn submit_inbound(
        &self,
        source: AppId,
        events: Vec<Event>,
        provenances: Vec<Provenance>,
    ) -> Result<Vec<Verdict>> {
        let events = events.into_iter().map(Ok).collect();
        let publish = Publish { app: Ref::Id(source), events, key: None, partial: true };
        match self.submit(Submission::new(publish, provenances)).await? {
            Receipt::Judged { verdicts, .. } => Ok(verdicts),
            Receipt::NoApplication => Err(Error::NotFound("source")),
        }
    }

    async fn submit(&self, mut request: Submission) -> Result<Receipt> {
        request.filter_results = self.filter_ahead(&request.publish).await;
        request.compressed = self.compress_ahead(&request.publish).await?;
        let (reply, receipt) = oneshot::channel();
        let waiting = QueuedSubmission { request, since: Instant::now(), reply };
        if let Err(error) = self.submissions.send_timeout(waiting, MAX_QUEUE_WAIT).await {
            error.into_inner().refuse();
        }
        receipt.await.map_err(Error::internal)?
    }
}

/// Starts the task that commits submissions, on `thread`. It ends when the last sender is dropped.
pub(crate) fn start_writer(
    database: Database,
    thread: &WriterThread,
) -> mpsc::Sender<QueuedSubmission> {
    LazyLock::force(&METRICS);
    let (sender, arrivals) = mpsc::channel(MAX_WAITING);
    let queue = Arc::new(Mutex::new(CommitQueue {
        arrivals,
        queue: FairQueue::new(),
        widths: HashMap::new(),
        requests: Vec::new(),
        replies: Vec::new(),
    }));
    thread.spawn(async move {
        while queue.lock().await.wait().await {
            // As a task of its own, a commit that panics fails only its own requests.
            tokio::spawn(commit(database.clone(), queue.clone())).await.ok();
        }
    });
    sender
}

/// The requests that wait, and those that have been taken for the next commit.
struct CommitQueue {
    arrivals: mpsc::Receiver<QueuedSubmission>,
    queue: FairQueue<Ref<AppId>, QueuedSubmission>,
    /// The deliveries that each application's last messages cost, where that was more than one.
    widths: HashMap<Ref<AppId>, usize>,
    requests: Vec<Submission>,
    replies: Vec<oneshot::Sender<Result<Receipt>>>,
}

impl CommitQueue {
    /// Waits for a request. Returns false once the store has been dropped.
    async fn wait(&mut self) -> bool {
        (self.requests, self.replies) = Default::default();
        !self.queue.is_empty()
            || self.arrivals.recv().await.map(|queued| self.enqueue(queued)).is_some()
    }

    fn enqueue(&mut self, waiting: QueuedSubmission) {
        let Publish { app, events, .. } = &waiting.request.publish;
        let payloads: usize = events.iter().flatten().map(Event::payload_bytes).sum();
        let deliveries = events.len() * self.widths.get(app).unwrap_or(&0);
        let rows =
            (events.len() * EVENT_BYTES).max(deliveries.min(MAX_DELIVERIES) * DELIVERY_BYTES);
        self.queue.push(app.clone(), payloads + rows.max(EVENT_BYTES), waiting);
        if self.queue.len() > MAX_WAITING
            && let Some(excess) = self.queue.shed()
        {
            excess.refuse();
        }
    }

    /// Takes the next commit's requests from the queue. It does nothing if they are taken already.
    fn fill(&mut self) {
        if !self.requests.is_empty() {
            return;
        }
        for _ in 0..self.arrivals.len() {
            let Ok(waiting) = self.arrivals.try_recv() else { break };
            self.enqueue(waiting);
        }
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some((cost, waiting)) = self.queue.pop()
        {
            if waiting.since.elapsed() > MAX_QUEUE_WAIT {
                waiting.refuse();
                continue;
            }
            bytes += cost;
            self.requests.push(waiting.request);
            self.replies.push(waiting.reply);
        }
    }

    /// Notes what the requests' messages cost, to size the next commits by.
    fn learn(&mut self, receipts: &[Receipt], widths: &Widths) {
        if self.widths.len() > MAX_WIDTHS {
            self.widths.clear();
        }
        for (request, receipt) in self.requests.iter().zip(receipts) {
            let Receipt::Judged { app, .. } = receipt else { continue };
            match widths.get(app) {
                Some(&width @ 2..) => self.widths.insert(request.publish.app.clone(), width),
                Some(_) => self.widths.remove(&request.publish.app),
                None => None,
            };
        }
    }
}

async fn commit(database: Database, queue: Arc<Mutex<CommitQueue>>) {
    // Requests are taken only once the transaction is open, so those that came meanwhile share it.
    let shared = queue.clone();
    let accept = |tx: WriteTx| async move {
        let mut queue = shared.lock().await;
        queue.fill();
        let (receipts, widths) =
            tx.messages().accept(&queue.requests, IfUnreadable::Refuse).await?;
        queue.learn(&receipts, &widths);
        Ok((receipts, tx.take_wakeups()))
    };
    let began = Instant::now();
    let receipts: Result<_> = database.write(accept).await;

    let mut queue = queue.lock().await;
    if receipts.is_err() {
        // If the transaction could not even begin, it took no requests. Take them now, so that they
        // get the error.
        queue.fill();
    }
    let requests = take(&mut queue.requests);
    let replies = take(&mut queue.replies);
    debug_assert_eq!(requests.len(), replies.len());
    let sizes: Vec<_> = requests.iter().map(|request| request.publish.events.len()).collect();
    let (results, wakeups): (Vec<_>, _) = match receipts {
        Ok((receipts, wakeups)) => {
            if let events @ 1.. = sizes.iter().sum::<usize>() {
                METRICS.accepts.observe(events, began);
            }
            (receipts.into_iter().map(Ok).collect(), wakeups)
        }
        Err(error) if error.is_transient() || requests.len() == 1 => {
            (vec![Err(error); requests.len()], Vec::new())
        }
        Err(_) => (commit_each_alone(&database, requests).await, Vec::new()),
    };
    debug_assert_eq!(results.len(), replies.len(), "each request is answered");
    for ((reply, events), result) in replies.into_iter().zip(sizes).zip(results) {
        answer(reply, events, result);
    }
    // Publishers are answered first, so that their next commit runs while these messages are being
    // sent.
    database.send_wakeups(wakeups);
}

/// One bad request must not fail those that shared its transaction.
async fn commit_each_alone(database: &Database, requests: Vec<Submission>) -> Vec<Result<Receipt>> {
    let mut results = Vec::new();
    for request in requests {
        let alone = |tx: WriteTx| async move {
            Ok(tx.messages().accept(&[request], IfUnreadable::Refuse).await?.0.remove(0))
        };
        results.push(database.write(alone).await);
    }
    results
}

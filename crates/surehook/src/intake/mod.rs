//! The way into the pipeline: the rules that an event must meet, and then the store's `accept`.
//!
//! Each caller only turns its own protocol into events, and the verdicts back into its protocol.
//!
//! | events come from | the caller | its rules | accepted by |
//! |---|---|---|---|
//! | the API | `api/messages/publish.rs` | [`Intake::event_types`] | [`Intake::publish`] |
//! | an outbox | `bridge/outbox.rs` | [`Intake::event_types`] | [`Intake::relay`] |
//! | a provider's webhook | `api/sources/ingest.rs` | [`Intake::source`] | [`Intake::receive_webhook`] |
//! | a queue | `bridge/queues.rs` | its source's | [`Intake::receive_queued`] |
//!
//! Each of those returns only after the commit. A cron source's events come from no caller, so the
//! store makes them itself, in [`Store::make_cron_events`].

mod event_types;
mod incidents;
pub mod provider_hosts;

use std::sync::Arc;

use event_types::EventTypeRules;
use incidents::Incidents;
use surehook_core::source::{Arrival, Refusal, SourceSecrets, Verifier};
use surehook_store::{
    Error, Incident, Publish, ReadTx, Receipt, Ref, Relayed, Result, Store, Verdict,
};
use surehook_types::Invalid;
use surehook_types::id::{AppId, MessageId};
use surehook_types::message::Event;

use crate::cache::CredentialCache;
use crate::metrics::METRICS;
use crate::traces::{Door, Traces};

pub struct Intake {
    store: Store,
    pub event_types: EventTypeRules,
    pub traces: Traces,
    sources: CredentialCache<AppId, Arc<SourceRules>>,
    incidents: Incidents,
}

/// What a source's requests must pass: the token in its URL, and then its provider's proof.
pub struct SourceRules {
    pub secrets: SourceSecrets,
    /// An error if this node does not know all the settings, since it must not verify without them.
    pub verifier: Result<Verifier>,
}

/// The message that a source's event became, or that it repeats.
pub struct Received {
    pub id: MessageId,
    pub duplicate: bool,
}

impl Intake {
    pub fn new(store: Store, traces: Traces) -> Self {
        Self {
            event_types: EventTypeRules::new(store.clone()),
            store,
            traces,
            sources: CredentialCache::default(),
            incidents: Incidents::default(),
        }
    }

    /// Accepts the events of one request to the API. The caller starts their spans, because its
    /// answer shows each message's trace.
    pub async fn publish(&self, request: Publish) -> Result<Receipt> {
        self.store.publish(request).await
    }

    /// Accepts one application's outbox rows. `app` is the id or the uid that the rows give.
    pub async fn relay(&self, app: &str, mut rows: Vec<Relayed>) -> Result<Receipt> {
        let events = rows.iter_mut().map(|row| row.event.as_mut().ok());
        let spans = self.traces.accepting(Door::Outbox, events);
        let receipt = match app.parse() {
            Ok(app) => self.store.relay(app, rows).await,
            Err(_) => Ok(Receipt::NoApplication),
        };
        spans.end(&receipt);
        receipt
    }

    /// Accepts the events of a webhook that has been verified, in one commit.
    pub async fn receive_webhook(
        &self,
        source: AppId,
        mut arrivals: Vec<Arrival>,
    ) -> Result<Vec<Received>> {
        let events = arrivals.iter_mut().map(|arrival| Some(&mut arrival.event));
        let spans = self.traces.accepting(Door::Source, events);
        let verdicts = self.store.receive_request(source, arrivals).await;
        spans.end_at_source(source, &verdicts);
        self.received(source, verdicts?).await
    }

    /// Accepts messages from a source's queue, in order and in one commit.
    pub async fn receive_queued(&self, source: AppId, mut events: Vec<Event>) -> Result<()> {
        let spans = self.traces.accepting(Door::Queue, events.iter_mut().map(Some));
        let verdicts = self.store.receive(source, events).await;
        spans.end_at_source(source, &verdicts);
        self.received(source, verdicts?).await.map(drop)
    }

    /// Counts a webhook that was refused, and keeps the reason for the source's owner.
    pub async fn note_refusal(&self, source: AppId, refusal: Refusal) {
        METRICS.refused_inbound(Some(refusal.reason));
        self.incidents.note(&self.store, source, vec![Incident::Refused(refusal)]).await;
    }

    /// A source's rules, as they were at most a second ago.
    pub async fn source(&self, id: AppId) -> Result<Option<Arc<SourceRules>>> {
        let read = move |tx: ReadTx| async move {
            let Some(record) = tx.sources().find(&Ref::Id(id)).await? else { return Ok(None) };
            // Settings are checked when they are saved, so another version must have saved wrong ones.
            let unusable = |invalid: Invalid| {
                Error::UnknownSettings(format!(
                    "this node cannot use the source's {}",
                    invalid.field
                ))
            };
            let verifier = record.source.verifier(tx.now()).map_err(unusable);
            let verifier = record.require_known().and(verifier);
            Ok(Some(Arc::new(SourceRules { secrets: record.source.secrets, verifier })))
        };
        self.sources.find(&id, || self.store.read(read)).await
    }

    /// Makes a change to a source take effect at once on this node.
    pub fn forget_sources(&self) {
        self.sources.clear();
    }

    async fn received(&self, source: AppId, verdicts: Vec<Verdict>) -> Result<Vec<Received>> {
        let received = verdicts.into_iter().map(|verdict| match verdict {
            Verdict::Accepted { id, .. } => Ok(Received { id, duplicate: false }),
            Verdict::Duplicate { id } => Ok(Received { id, duplicate: true }),
            other => Err(Error::Internal(format!("an inbound event got the verdict {other:?}"))),
        });
        let received = received.collect::<Result<Vec<_>>>()?;
        let duplicates = received.iter().filter(|event| event.duplicate);
        let incidents: Vec<_> = duplicates.map(|_| Incident::Duplicate).collect();
        if !incidents.is_empty() {
            self.incidents.note(&self.store, source, incidents).await;
        }
        Ok(received)
    }
}

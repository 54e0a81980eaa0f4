//! The dispatcher's reads, many to a transaction. Applications take turns in them.

use std::collections::HashMap;
use std::sync::Arc;

use surehook_core::dispatch::lane::{AttemptRequest, FetchDue};
use surehook_core::model::delivery::Ending;
use surehook_store::{Error, Store};
use surehook_types::id::{AppId, MessageId};

use super::input::SchedulerInput;
use super::queue::{FairReceiver, Queue};

/// The rows that one transaction asks for, and the least that a fetch counts as.
const FETCH_ROWS: usize = 2_048;
const LEAST_ROWS: usize = 64;

/// The bytes that one transaction reads, and the least that a message counts as.
const LOAD_BYTES: usize = 1 << 20;
const LEAST_BYTES: usize = 4 << 10;

/// A request to read a message.
pub(super) struct Load {
    app_id: AppId,
    message_id: MessageId,
    bytes: usize,
}

impl Load {
    pub fn of(AttemptRequest { lease, delivery, .. }: &AttemptRequest) -> Self {
        let bytes = delivery.payload_bytes as usize;
        Self { app_id: lease.app_id, message_id: delivery.message_id, bytes }
    }

    pub fn weigh(&self) -> (AppId, usize) {
        (self.app_id, self.bytes.max(LEAST_BYTES))
    }
}

pub(super) fn weigh_fetch(fetch: &FetchDue) -> (AppId, usize) {
    (fetch.lease.app_id, fetch.limit.max(LEAST_ROWS))
}

/// Reads lanes' next deliveries.
pub(super) async fn fetch_due(
    store: Store,
    mut asked: FairReceiver<FetchDue>,
    inputs: Queue<SchedulerInput>,
) {
    while let Some(fetches) = asked.next_batch(FETCH_ROWS).await {
        let leases: Vec<_> = fetches.iter().map(|fetch| fetch.lease).collect();
        let batches = store.fetch_due(fetches).await;
        let batches =
            batches.unwrap_or_else(|error| leases.iter().map(|_| Err(error.clone())).collect());
        for (lease, batch) in leases.into_iter().zip(batches) {
            // The membership reports a database that is away, once for all lanes.
            if let Err(error @ Error::Internal(_)) = &batch {
                tracing::error!(endpoint_id = %lease.endpoint_id, %error, "cannot read a lane");
            }
            inputs.push(match batch {
                Err(Error::NotFound(_)) => SchedulerInput::Lost(lease),
                batch => SchedulerInput::Fetched(lease, batch.ok()),
            });
        }
    }
}

/// Reads the messages of requests that are about to go.
pub(super) async fn load(
    store: Store,
    mut asked: FairReceiver<Load>,
    inputs: Queue<SchedulerInput>,
) {
    while let Some(loads) = asked.next_batch(LOAD_BYTES).await {
        let ids = loads.iter().map(|load| (load.app_id, load.message_id)).collect();
        let mut messages = store.messages(ids).await.map(|messages| {
            let whole = messages.into_iter().filter(|message| message.event.payload.is_some());
            whole.map(|message| (message.id, Arc::new(message))).collect::<HashMap<_, _>>()
        });
        if let Err(error @ Error::Internal(_)) = &messages {
            tracing::error!(%error, "cannot read messages");
        }
        for Load { message_id, .. } in loads {
            inputs.push(match messages.as_mut().map(|by_id| by_id.remove(&message_id)) {
                Ok(Some(message)) => SchedulerInput::Loaded(message),
                Ok(None) => SchedulerInput::NotLoaded(message_id, Some(Ending::Expunged)),
                Err(_) => SchedulerInput::NotLoaded(message_id, None),
            });
        }
    }
}

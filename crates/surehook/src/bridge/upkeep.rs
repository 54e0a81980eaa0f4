//! What the server does for a mailbox on a schedule. Every node does it, which is harmless.

use std::sync::Arc;
use std::time::Duration;

use surehook_core::model::notice::{InboxParked, Notice};
use surehook_mailbox::operate::{ParkedCause, Pruned};
use surehook_types::name::Uid;
use surehook_types::time::{HOUR, MINUTE};
use tokio::time::sleep;

use super::Bridge;
use super::binding::{BoundMailbox, Unusable};

/// How soon a parked inbox row is noticed, and a mailbox that cannot be used is tried again.
const POLL: Duration = Duration::from_secs(2);

/// Raises a notice for each new cause of parked inbox rows.
pub async fn report_parked(bridge: Arc<Bridge>, name: Uid, bound: Arc<BoundMailbox>) {
    let raise = |causes: Vec<ParkedCause>| {
        let notices: Vec<_> = causes.into_iter().map(|cause| notice(&name, cause)).collect();
        let raised = bridge.raise(notices);
        async { raised.await.map_err(Unusable::from) }
    };
    loop {
        // The relay logs why a mailbox cannot be used.
        if let Ok(mailbox) = bound.open().await
            && let Err(error) = mailbox.report_parked(raise).await
        {
            tracing::warn!(mailbox = %name, %error, "cannot report parked inbox rows");
        }
        sleep(POLL).await;
    }
}

fn notice(mailbox: &Uid, parked: ParkedCause) -> Notice {
    let ParkedCause { source, cause, rows, row_id, event_id, event_type, .. } = parked;
    let mailbox = mailbox.clone();
    Notice::InboxParked(InboxParked { mailbox, source, cause, rows, row_id, event_id, event_type })
}

/// Deletes the rows that finished more than `retention` ago. Dedup records stay.
pub async fn prune(name: Uid, bound: Arc<BoundMailbox>, retention: Duration) {
    // Each pass reads whole tables.
    let pause = (retention / 10).clamp(POLL, HOUR);
    loop {
        let Ok(mailbox) = bound.open().await else {
            sleep(POLL).await;
            continue;
        };
        match mailbox.prune(retention, None).await {
            Ok(Pruned { outbox, inbox, requests, .. }) => {
                if outbox + inbox + requests > 0 {
                    tracing::info!(mailbox = %name, outbox, inbox, requests, "pruned a mailbox");
                }
                sleep(pause).await;
            }
            Err(error) => {
                tracing::warn!(mailbox = %name, %error, "cannot prune a mailbox");
                sleep(pause.min(MINUTE)).await;
            }
        }
    }
}

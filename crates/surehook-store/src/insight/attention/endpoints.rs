use std::collections::BTreeSet;

use serde::Deserialize;
use surehook_core::model::endpoint::{Endpoint, Link};
use surehook_core::report::attention::{
    BEHIND_AFTER, EndpointFacts, MAX_COUNT, MAX_ENDPOINTS, Undelivered,
};
use surehook_types::id::{EndpointId, Id, MessageId};
use surehook_types::name::Uid;
use surehook_types::time::Timestamp;

use super::{Index, STEP, Search};
use crate::catalog::endpoints::HAS_APPLICATION;
use crate::dispatch::order::blocked_key_count;
use crate::error::Result;
use crate::handles::{Attention, AttentionMut};
use crate::sql::{Batch, FromRow, Json, Row, params};

const STOPPED: Index = Index {
    table: "endpoints",
    id: "id",
    then: "",
    condition: "coalesce(disabled_at, paused_at) IS NOT NULL",
};
const TROUBLED: Index =
    Index { table: "lanes", id: "endpoint_id", then: "", condition: "troubled" };
const BLOCKED: Index =
    Index { table: "blocked_keys", id: "endpoint_id", then: "message_id", condition: "TRUE" };
const FAILED: Index = Index {
    table: "deliveries",
    id: "endpoint_id",
    then: "ended_at",
    condition: "failed AND ended_at IS NOT NULL",
};
const PENDING: Index =
    Index { table: "pending", id: "endpoint_id", then: "due_at", condition: "due_at IS NOT NULL" };

/// Two columns, the earlier of which is when an endpoint's longest-waiting delivery could first go.
/// A delivery that has not been put off started when it fell due.
fn waits(endpoint: &str) -> String {
    format!(
        "(SELECT p.due_at FROM pending p WHERE p.endpoint_id = {endpoint} AND p.due_at IS NOT NULL
          ORDER BY p.due_at LIMIT 1),
         (SELECT p.started_at FROM pending p
          WHERE p.endpoint_id = {endpoint} AND p.started_at < p.due_at
          ORDER BY p.started_at LIMIT 1)"
    )
}

/// A query for when an endpoint's deliveries failed, in order, but for those that are dismissed.
fn failures(endpoint: &str) -> String {
    format!(
        "SELECT d.ended_at FROM deliveries d
         WHERE d.endpoint_id = {endpoint} AND d.failed
           AND d.ended_at > (SELECT l.failures_dismissed_until FROM lanes l
                             WHERE l.endpoint_id = {endpoint})
         ORDER BY d.ended_at"
    )
}

/// The mailbox that an endpoint's stored settings name.
fn mailbox_in(settings: &str) -> Option<Uid> {
    #[derive(Deserialize)]
    struct Linked {
        url: Link,
    }
    let Linked { url } = serde_json::from_str(settings).ok()?;
    (url.scheme() == "mailbox").then_some(url.connection)
}

impl FromRow for EndpointFacts {
    fn from_row(row: &mut Row) -> Result<Self> {
        let (id, owner, paused_at, disabled_at, gone) = FromRow::from_row(row)?;
        let settings: Option<String> = row.take()?;
        let lane: Option<Json<_>> = row.take()?;
        let latest_message: Option<MessageId> = row.take()?;
        Ok(Self {
            owner,
            id,
            mailbox: settings.as_deref().and_then(mailbox_in),
            lane: lane.map(|Json(lane)| lane).unwrap_or_default(),
            paused_at,
            disabled_at,
            gone,
            has_later_messages: latest_message.map(MessageId::time) > disabled_at,
            waiting_since: Timestamp::earliest(row.take()?, row.take()?),
            blocked_since: row.take()?,
            failed_since: row.take()?,
            needs_newer_node: false,
        })
    }
}

impl Search<'_> {
    /// Only the endpoints that need attention.
    pub(super) async fn endpoints(&mut self) -> Result<Vec<EndpointFacts>> {
        let declined = self.tx.shared().declined_lanes.ids(self.tx.now());
        let mut candidates = self.candidates().await?;
        candidates.extend(&declined);
        let candidates = Vec::from_iter(candidates);
        let sql = format!(
            "SELECT e.id, e.app_id, e.paused_at, e.disabled_at, e.gone,
                    CASE WHEN strpos(e.settings, 'mailbox://') > 0 THEN e.settings END,
                    (SELECT l.state FROM lanes l WHERE l.endpoint_id = e.id),
                    CASE WHEN e.disabled_at IS NOT NULL
                         THEN (SELECT m.id FROM messages m WHERE m.app_id = e.app_id
                               ORDER BY m.id DESC LIMIT 1) END,
                    {},
                    (SELECT coalesce(d.ended_at, e.updated_at) FROM deliveries d
                     WHERE d.endpoint_id = e.id
                       AND d.message_id = (SELECT b.message_id FROM blocked_keys b
                                           WHERE b.endpoint_id = e.id
                                           ORDER BY b.message_id LIMIT 1)),
                    ({} LIMIT 1)
             FROM batch, endpoints e WHERE e.id == batch.id AND {HAS_APPLICATION}",
            waits("e.id"),
            failures("e.id"),
        );
        let mut listed = Vec::new();
        for ids in candidates.chunks(STEP) {
            if listed.len() >= MAX_ENDPOINTS {
                self.is_incomplete = true;
                break;
            }
            let mut found: Vec<EndpointFacts> =
                self.tx.each(&sql, Batch::of(ids).with("id", |id| id)).await?;
            for facts in &mut found {
                facts.needs_newer_node = declined.contains(&facts.id);
            }
            let now = self.tx.now();
            listed.extend(found.into_iter().filter(|found| found.needs_attention(now)));
        }
        Ok(listed)
    }

    /// The endpoints that the database gives a reason to look at.
    async fn candidates(&mut self) -> Result<BTreeSet<EndpointId>> {
        let mut candidates = BTreeSet::new();
        for index in [STOPPED, TROUBLED, BLOCKED, FAILED] {
            candidates.extend(self.ids::<EndpointId>(index).await?);
        }
        let cutoff = self.tx.now() - BEHIND_AFTER;
        for (id, (due_at, started_at)) in self.walk(PENDING, &waits("walk.id")).await? {
            if Timestamp::earliest(due_at, started_at).is_some_and(|since| since <= cutoff) {
                candidates.insert(id);
            }
        }
        Ok(candidates)
    }
}

impl Attention<'_> {
    /// Since when an endpoint is behind, and when its latest listed failure was. These put it on the
    /// list even while its lane is healthy.
    pub(crate) async fn arrears(
        self,
        id: EndpointId,
    ) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
        let sql = format!("SELECT {}, ({} DESC LIMIT 1)", waits("$1"), failures("$1"));
        let (due_at, started_at, last_failed_at) =
            self.tx.first(&sql, params![id]).await?.unwrap_or_default();
        let cutoff = self.tx.now() - BEHIND_AFTER;
        let behind_since = Timestamp::earliest(due_at, started_at).filter(|&at| at <= cutoff);
        Ok((behind_since, last_failed_at))
    }

    /// Counting costs more than finding, so this is for the items that are shown. Without
    /// `endpoint`, as when its settings cannot be read, what it missed is not counted.
    pub async fn undelivered(
        self,
        id: EndpointId,
        endpoint: Option<&Endpoint>,
    ) -> Result<Undelivered> {
        let sql = format!(
            "SELECT (SELECT count(*) FROM ({failures} LIMIT {MAX_COUNT}) counted),
                    ({failures} DESC LIMIT 1), {}",
            blocked_key_count("$1"),
            failures = failures("$1"),
        );
        let (failed, last_failed_at, blocked_keys) =
            self.tx.first(&sql, params![id]).await?.unwrap_or_default();
        let owed = self.tx.fan_outs().owed_to(id).await?.len() as i64;
        let pending = self.tx.backlogs().size(id).await? + owed;
        let mut undelivered =
            Undelivered { pending, failed, last_failed_at, blocked_keys, ..Undelivered::default() };
        if let Some(endpoint) = endpoint {
            let missed = self.tx.deliveries().count_missed(endpoint).await?;
            undelivered.missed = missed.count as i64;
            undelivered.may_have_missed_more = !missed.is_exact;
        }
        Ok(undelivered)
    }
}

impl AttentionMut<'_> {
    /// Takes the deliveries that had failed by `until` off the list. They stay failed, and can still
    /// be recovered.
    pub async fn dismiss_failures(self, endpoint: EndpointId, until: Timestamp) -> Result<()> {
        let sql =
            "UPDATE lanes SET failures_dismissed_until = greatest(failures_dismissed_until, $2)
                   WHERE endpoint_id = $1";
        self.tx.execute(sql, params![endpoint, until.min(self.tx.now())]).await
    }
}

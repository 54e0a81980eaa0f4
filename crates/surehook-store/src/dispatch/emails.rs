//! Emails that wait to be sent.
//!
//! The first notice of a kind for an endpoint is sent at once. Those that follow within the hour
//! become one more email at its end, so an outage makes a few, however many deliveries it fails.
//!
//! The last email about an endpoint must be true. So an email about a recovery waits for the emails
//! about the trouble before it, and is canceled by new trouble.

use std::collections::BTreeMap;
use std::time::Duration;

use surehook_core::model::notice::Notice;
use surehook_types::id::AppId;
use surehook_types::name;
use surehook_types::time::{HOUR, MINUTE, Timestamp};

use crate::error::Result;
use crate::handles::EmailsMut;
use crate::sql::{Batch, Json, Query, params};
use crate::store::Store;
use crate::tx::{ReadTx, WriteTx};

const QUIET: Duration = HOUR;

/// How long a claim lasts. It is longer than sending takes. If the node dies, another sends the
/// email after this.
const CLAIM: Duration = MINUTE;

/// The emails of one application that a node sends at once.
const PER_APPLICATION: usize = 4;

#[derive(Clone, Debug)]
pub struct QueuedEmail {
    pub recipient: String,
    /// The latest of the notices that it stands for.
    pub notice: Notice,
    pub notices: i64,
    pub noticed_at: Timestamp,
}

impl Store {
    /// Claims the email that has been due longest. It passes over those that may not go beside the
    /// ones that this node is `sending`: a recipient gets one at a time, and an application has
    /// only a few under way.
    pub async fn claim_email(&self, sending: &[QueuedEmail]) -> Result<Option<QueuedEmail>> {
        loop {
            // The search passes the due emails of busy applications, so it stays off the writer.
            let query = sendable(sending);
            let search = |tx: ReadTx| async move {
                let query = query.and("due_at <= ?", tx.now());
                tx.select::<(u128, String)>(query, "ORDER BY due_at LIMIT 1").await
            };
            let Some((subject, kind)) = self.database.read(search).await?.pop() else {
                return Ok(None);
            };
            let claim = move |tx: WriteTx| async move { tx.emails().claim(subject, &kind).await };
            // Another node may have been quicker.
            if let Some(email) = self.database.write(claim).await? {
                return Ok(Some(email));
            }
        }
    }

    /// Notes that an email was sent, or that it is to be tried again after a wait.
    pub async fn settle_email(
        &self,
        email: QueuedEmail,
        retry_after: Option<Duration>,
    ) -> Result<()> {
        let settle = move |tx: WriteTx| async move {
            if let Some(wait) = retry_after {
                return tx.emails().postpone(&email, wait).await;
            }
            let sql = "UPDATE emails
                       SET notices = greatest(notices - $3, 0), quiet_until = $4,
                           due_at = CASE WHEN notices > $3 THEN $4 END
                       WHERE subject_id = $1 AND kind = $2";
            let id = email.notice.subject_id();
            let kind = email.notice.event_type();
            tx.execute(sql, params![id, kind, email.notices, tx.now() + QUIET]).await
        };
        self.database.write(settle).await
    }
}

/// A query for the keys of the emails that may go beside those that a node is `sending`.
fn sendable(sending: &[QueuedEmail]) -> Query {
    // No address has a space in it.
    let recipients: String = sending.iter().map(|email| format!(" {} ", email.recipient)).collect();
    let mut query = Query::new("SELECT subject_id, kind FROM emails e")
        .and("strpos(?, ' ' || recipient || ' ') = 0", recipients)
        .and_sql(
            "(kind <> 'endpoint.recovered' OR NOT EXISTS (
                 SELECT 1 FROM emails trouble
                 WHERE trouble.subject_id = e.subject_id AND trouble.notices > 0
                   AND trouble.kind NOT IN (e.kind, 'message.attempt.exhausted')))",
        );
    for app in busy_applications(sending) {
        query = query.and("(app_id IS NULL OR app_id <> ?)", app);
    }
    query
}

/// The applications that have as many emails under way as they may.
fn busy_applications(sending: &[QueuedEmail]) -> impl Iterator<Item = AppId> {
    let mut counts = BTreeMap::<_, usize>::new();
    for email in sending {
        *counts.entry(email.notice.app_id()).or_default() += 1;
    }
    counts.into_iter().filter(|(_, count)| *count >= PER_APPLICATION).map(|(app, _)| app)
}

impl EmailsMut<'_> {
    /// `notices` all have one subject.
    pub(super) async fn queue(self, recipient: &name::Email, notices: &[Notice]) -> Result<()> {
        let mut by_kind = BTreeMap::new();
        for notice in notices {
            let (latest, count) = by_kind.entry(notice.event_type()).or_insert((notice, 0_i64));
            (*latest, *count) = (notice, *count + 1);
        }
        let batch = Batch::of(by_kind.values())
            .with("subject_id", |(notice, _)| notice.subject_id())
            .with("kind", |(notice, _)| notice.event_type())
            .with("app_id", |(notice, _)| notice.app_id())
            .with("recipient", |_| recipient.as_str())
            .with("notice", |(notice, _)| Json(notice))
            .with("notices", |(_, count)| count)
            .with("noticed_at", |_| self.tx.now())
            .with("due_at", |_| self.tx.now());
        let clauses = "ON CONFLICT (subject_id, kind) DO UPDATE
                       SET recipient = excluded.recipient, notice = excluded.notice,
                           app_id = excluded.app_id,
                           notices = emails.notices + excluded.notices,
                           noticed_at = excluded.noticed_at,
                           due_at = coalesce(emails.due_at, greatest(emails.quiet_until, excluded.due_at))";
        self.tx.upsert("emails", batch, clauses).await?;

        match notices.iter().rfind(|notice| !matches!(notice, Notice::Exhausted(_))) {
            None | Some(Notice::Recovered(_)) => Ok(()),
            Some(trouble) => {
                let sql = "UPDATE emails SET notices = 0, due_at = NULL
                           WHERE subject_id = $1 AND kind = 'endpoint.recovered'";
                self.tx.execute(sql, params![trouble.subject_id()]).await
            }
        }
    }

    /// Returns nothing if the email is no longer due.
    async fn claim(self, subject: u128, kind: &str) -> Result<Option<QueuedEmail>> {
        let sql = "SELECT recipient, notice, notices, noticed_at, due_at FROM emails
                   WHERE subject_id = $1 AND kind = $2 FOR UPDATE";
        let row: Option<(_, _, _, _, Option<Timestamp>)> =
            self.tx.first(sql, params![subject, kind]).await?;
        let Some((recipient, Json(notice), notices, noticed_at, Some(due_at))) = row else {
            return Ok(None);
        };
        if due_at > self.tx.now() {
            return Ok(None);
        }
        let email = QueuedEmail { recipient, notice, notices, noticed_at };
        self.postpone(&email, CLAIM).await.map(|()| Some(email))
    }

    async fn postpone(self, email: &QueuedEmail, wait: Duration) -> Result<()> {
        let sql = "UPDATE emails SET due_at = $3, tried_at = $4
                   WHERE subject_id = $1 AND kind = $2 AND notices > 0";
        let id = email.notice.subject_id();
        let kind = email.notice.event_type();
        self.tx.execute(sql, params![id, kind, self.tx.now() + wait, self.tx.now()]).await
    }
}

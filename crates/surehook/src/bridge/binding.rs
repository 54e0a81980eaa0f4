//! This server's use of a mailbox, which belongs to one server database.
//!
//! Nothing is read from a mailbox, or written to it, unless it is bound to this database and this
//! database has all that the mailbox has given it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use surehook_mailbox::Mailbox;
use surehook_mailbox::binding::{Binding, Receipt};
use surehook_mailbox::operate::Status;
use surehook_store::{IdempotencyKey, Store, Tx};

/// How often the mailbox hears that this database is alive. It waits 10 seconds for a silent one.
pub const HEARTBEAT: Duration = Duration::from_secs(3);

pub struct BoundMailbox {
    mailbox: Mailbox,
    store: Store,
    /// The id of this server's database.
    server: String,
    checked_at: Mutex<Option<Instant>>,
}

/// Why the server cannot use a mailbox now.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Mailbox(#[from] surehook_mailbox::Error),
    #[error(transparent)]
    Store(#[from] surehook_store::Error),
    #[error(
        "this server's database lacks events that the mailbox has given it, so it is a restored \
         backup or a copy. It takes the mailbox over, and gets those events again, once the \
         original has not used the mailbox for 10 seconds"
    )]
    Behind { binding: Binding, kept: i64 },
}

impl Unusable {
    pub fn is_bound_elsewhere(&self) -> bool {
        matches!(self, Self::Mailbox(surehook_mailbox::Error::BoundElsewhere(_)))
    }

    /// Whether another database has the mailbox, which is more than an outage.
    pub fn is_anothers(&self) -> bool {
        self.is_bound_elsewhere() || matches!(self, Self::Behind { .. })
    }
}

impl BoundMailbox {
    pub fn new(mailbox: Mailbox, store: Store, server: String) -> Self {
        Self { mailbox, store, server, checked_at: Mutex::default() }
    }

    pub fn server(&self) -> &str {
        &self.server
    }

    /// The mailbox, if it was this database's within the last heartbeat.
    pub async fn open(&self) -> Result<&Mailbox, Unusable> {
        let checked_at = *self.checked_at.lock().expect("nothing panics under this lock");
        if checked_at.is_none_or(|at| at.elapsed() > HEARTBEAT) {
            self.check().await?;
        }
        Ok(&self.mailbox)
    }

    pub async fn status(&self) -> Result<Status, Unusable> {
        Ok(self.open().await?.status().await?)
    }

    /// Takes the mailbox from the server database that has it.
    pub async fn bind(&self, key: Option<IdempotencyKey>) -> Result<(), Unusable> {
        Ok(under_key(&self.mailbox, key).bind(&self.server).await?)
    }

    /// Makes sure that the mailbox is this database's, and binds one that is free.
    pub async fn check(&self) -> Result<Binding, Unusable> {
        let checked = async {
            // In this order, the server's mark can be the lower only if it has lost commits.
            let binding = self.mailbox.attach(&self.server).await?;
            let id = binding.mailbox.clone();
            let kept = self.store.read(|tx| async move { tx.mailbox_mark(&id).await }).await?;
            if kept < binding.mark { Err(Unusable::Behind { binding, kept }) } else { Ok(binding) }
        };
        let checked = checked.await;
        *self.checked_at.lock().expect("nothing panics under this lock") =
            checked.is_ok().then(Instant::now);
        checked
    }

    /// Tells the mailbox that these rows are stored, under a new mark.
    pub async fn confirm(&self, binding: Binding, receipts: &[Receipt]) -> Result<(), Unusable> {
        let (id, confirmed) = (binding.mailbox.clone(), binding.mark);
        let raise = move |tx: Tx| async move {
            match tx.mailbox_mark(&id).await? {
                kept if kept < confirmed => Ok(Err(kept)),
                _ => tx.raise_mailbox_mark(&id).await.map(Ok),
            }
        };
        match self.store.write::<_, surehook_store::Error, _>(raise).await? {
            Ok(mark) => Ok(self.mailbox.confirm(&binding, mark, receipts).await?),
            Err(kept) => Err(Unusable::Behind { binding, kept }),
        }
    }

    /// Shows the mailbox that this database is alive. After a restore, it first has the mailbox send
    /// again what the backup lacks.
    pub async fn heartbeat(&self, name: &str) -> Result<(), Unusable> {
        let mut checked = self.check().await;
        if let Err(Unusable::Behind { binding, kept }) = &checked
            && let Some(rewound) = self.mailbox.rewind(binding, *kept).await?
        {
            let (mailbox, resent, pruned) = (name, rewound.resent, rewound.pruned);
            tracing::warn!(mailbox, resent, "the database was restored, so outbox rows come again");
            if pruned > 0 {
                tracing::error!(mailbox, pruned, "events that the backup lacks have been pruned");
            }
            checked = self.check().await;
        }
        self.confirm(checked?, &[]).await
    }
}

/// A mailbox keeps a command's idempotency key itself, so that both are in one commit.
pub fn under_key(mailbox: &Mailbox, key: Option<IdempotencyKey>) -> Mailbox {
    key.map_or_else(|| mailbox.clone(), |key| mailbox.once(key.to_hex()))
}

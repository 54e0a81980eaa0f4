//! Surehook's storage, on SQLite or PostgreSQL.
//!
//! Each operation is written once, as a method of one of the [`handles`] or of [`Store`], in SQL that
//! both databases run. What differs between them is in `sqlite` and `postgres`, behind one small trait.

mod accept;
mod catalog;
mod clock;
mod dispatch;
mod error;
pub mod handles;
mod history;
mod idempotency;
mod insight;
mod location;
mod mailbox;
mod metrics;
mod page;
mod postgres;
mod schema;
mod source;
mod span;
mod sql;
mod sqlite;
mod store;
mod thread;
mod transfer;
mod turns;
mod tx;
mod upkeep;
mod vault;
mod visibility;

pub use accept::{Publish, Receipt, Relayed, Verdict};
pub use catalog::{ApplicationFilter, Ref, TokenHash, hash_token};
pub use clock::Clock;
pub use dispatch::{BlockedKey, Email, Entry, Heartbeat, LEASE, Polled, Vacancies, Wakeup};
pub use error::{Error, Result};
pub use history::{
    AttemptFilter, AttemptRecord, Delivery, DeliveryFilter, EndpointCounts, MessageFilter,
};
pub use idempotency::IdempotencyKey;
pub use insight::{
    EndpointOverview, Engine, ExplainedDelivery, ExplainedMessage, FeedItem, Found, Node,
    NodeState, Search, Stuck,
};
pub use location::Location;
pub use page::{Cursor, Page, PageRequest};
pub use source::{Duplicate, Gap, Incident, RefusedRequest, SourceRecord};
pub use sqlite::backup;
pub use store::Store;
pub use transfer::{Transferred, transfer};
pub use tx::{ReadTx, WriteTx};
pub use upkeep::{Retention, Task, TaskFilter, Work};
pub use vault::{Keyring, MasterKey, RotationStep};

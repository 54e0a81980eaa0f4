//! Surehook's storage, on SQLite or PostgreSQL.
//!
//! [`Store::read`] and [`Store::write`] run a transaction, whose operations are grouped by area in
//! [`handles`]: `tx.endpoints().find(..)`. An operation that needs several transactions, or shares
//! one with other callers, is a method of [`Store`] itself. Each is written once, in SQL that both
//! databases run.
//!
//! The modules form layers, and import only from their own layer and those below:
//!
//! | layer | modules |
//! |---|---|
//! | whole databases | `open`, `schema`, `transfer` |
//! | areas, which add the handles' methods | `accept`, `audit_log`, `catalog`, `dispatch`, `history`, `insight`, `mailbox`, `polling`, `source`, `upkeep`, `vault` |
//! | the store | `store`, `database`, `turns`, `computing`, `filtering`, `submission`, `metrics` |
//! | what the areas have in common | `idempotency`, `locks`, `page`, `records`, `reference`, `span`, `visibility` |
//! | transactions | `handles`, `tx`, `shared` |
//! | drivers | `sqlite`, `postgres`, `sql` |
//! | plain values | `auditor`, `clock`, `compression`, `error`, `keyring`, `location`, `thread`, `wakeup` |
//!
//! One area calls another through its handle, as callers outside the crate do.

mod accept;
mod audit_log;
mod auditor;
mod catalog;
mod clock;
mod compression;
mod computing;
mod database;
mod dispatch;
mod error;
mod filtering;
pub mod handles;
mod history;
mod idempotency;
mod insight;
mod keyring;
mod location;
mod locks;
mod mailbox;
mod metrics;
mod open;
mod page;
mod polling;
mod postgres;
mod records;
mod reference;
mod schema;
mod shared;
mod source;
mod span;
mod sql;
mod sqlite;
mod store;
mod submission;
mod thread;
mod transfer;
mod turns;
mod tx;
mod upkeep;
mod vault;
mod visibility;
mod wakeup;

pub use audit_log::AuditFilter;
pub use auditor::Auditor;
pub use catalog::applications::ApplicationFilter;
pub use catalog::tokens::{PortalExpiry, PortalTokens, TokenHash, TokenRecord, hash_token};
pub use clock::Clock;
pub use computing::compute;
pub use dispatch::emails::QueuedEmail;
pub use dispatch::leases::{Polled, Vacancies};
pub use dispatch::nodes::{Heartbeat, LEASE};
pub use dispatch::order::BlockedKey;
pub use dispatch::record::Entry;
pub use error::{Error, Result};
pub use history::attempts::{AttemptFilter, AttemptRecord};
pub use history::counts::EndpointCounts;
pub use history::deliveries::{Delivery, DeliveryFilter};
pub use history::messages::MessageFilter;
pub use history::missed::MissedCount;
pub use idempotency::{ClaimedKey, IdempotencyKey, KeyClaim};
pub use insight::diagnosis::{Engine, Node, NodeState};
pub use insight::explain::{ExplainedDelivery, ExplainedMessage};
pub use insight::feed::FeedItem;
pub use insight::overview::EndpointOverview;
pub use insight::search::{Found, Search};
pub use keyring::{Keyring, MasterKey};
pub use location::Location;
pub use page::{Cursor, Page, PageRequest};
pub use polling::ConsumerRecord;
pub use reference::{Ref, check_uid};
pub use source::gaps::Gap;
pub use source::incidents::{Duplicate, Incident, RefusedRequest};
pub use source::pulled::PulledEvents;
pub use source::settings::SourceRecord;
pub use sqlite::backup;
pub use store::Store;
pub use submission::{Publish, Receipt, Relayed, Verdict};
pub use transfer::{Transferred, transfer};
pub use tx::{ReadTx, WriteTx};
pub use upkeep::broadcast_event::Broadcast;
pub use upkeep::retention::Retention;
pub use upkeep::task_counts::TaskCounts;
pub use upkeep::tasks::{Task, TaskFilter, Work};
pub use vault::rotation::RotationStep;
pub use wakeup::Wakeup;

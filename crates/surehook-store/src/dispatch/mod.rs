//! What the dispatcher needs: leases on lanes, their deliveries, and a record of each attempt.
//!
//! A lane's row is also its lock. From weakest to strongest:
//!
//! | who | lock | keeps out |
//! |---|---|---|
//! | accepting a message | pin (`KEY SHARE`) | an idle release, and the endpoint's deletion |
//! | recording | `SHARE` | also a takeover, and changes by the API |
//! | changing an endpoint or its deliveries, counting its backlog | seize (`NO KEY UPDATE`) | also recording |
//! | releasing an idle lane | `UPDATE` | everything |
//!
//! Lanes are locked in order of id, and before any other row of their endpoint or application.

mod emails;
mod hints;
mod leases;
mod look;
mod nodes;
mod notices;
mod order;
mod record;
mod scan_starts;
mod scheduled;

pub use emails::Email;
pub use hints::Wakeup;
pub use leases::{Polled, Vacancies};
pub use nodes::{Heartbeat, LEASE};
pub use order::BlockedKey;
pub use record::Entry;
pub(crate) use scan_starts::ScanStarts;
pub(crate) use {leases::NUDGE_LIFETIME, nodes::LATE, order::blocked_key_count, record::Move};

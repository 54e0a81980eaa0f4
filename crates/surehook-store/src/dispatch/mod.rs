//! What the dispatcher needs: leases on lanes, their due deliveries, and a record of each attempt.
//!
//! [`locks`](crate::locks) says who locks a lane, and how strongly.

mod due;
pub(crate) mod emails;
mod first_release;
mod key_heads;
pub(crate) mod leases;
pub(crate) mod nodes;
mod notices;
mod optional_notices;
pub(crate) mod order;
pub(crate) mod record;
mod scan_starts;
mod scheduled;
mod wake;

//! Messages, their deliveries and their attempts, and what a user can do to them.

mod attempts;
mod backlog;
mod deliveries;
mod erasure;
mod intervene;
mod messages;
mod tallies;

pub(crate) use attempts::{ATTEMPT, last_failure};
pub use attempts::{AttemptFilter, AttemptRecord};
pub(crate) use backlog::endpoints_in;
pub use deliveries::{Delivery, DeliveryFilter};
pub(crate) use deliveries::{Ended, delivery, is_pending};
pub use messages::MessageFilter;
pub(crate) use messages::listed;
pub(crate) use messages::{SUMMARY, Summary};
pub(crate) use tallies::CountChanges;
pub use tallies::EndpointCounts;

//! Inbound sources: their settings, what they turned away, and the events that they hold back.

mod erasure;
mod gaps;
mod gate;
mod incidents;
mod numbering;
mod settings;
mod withheld;

pub use gaps::Gap;
pub use incidents::{Duplicate, Incident, RefusedRequest};
pub use settings::SourceRecord;

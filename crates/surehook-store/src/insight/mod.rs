//! What people look at: the console's, the command line's and the metrics' reads.
//!
//! What these cost grows with the number of endpoints or applications at worst, and never with
//! history or with a backlog.

mod activity;
mod diagnosis;
mod feed;
mod search;
mod survey;
mod tally;
mod trace;

pub(crate) use activity::Unsaved;
pub use diagnosis::{Engine, Node, NodeState, Stuck};
pub use feed::FeedItem;
pub use search::{Found, Search};
pub use survey::EndpointOverview;
pub use trace::{ExplainedDelivery, ExplainedMessage};

//! What every route needs of HTTP: bodies, paths, queries, answers and errors. Nothing here knows
//! who may call what.

mod accounts;
mod blocking;
pub mod body;
mod budget;
pub mod error;
mod gzip;
mod optional_body;
mod patch;
mod path;
pub mod query;
mod requester;
pub mod response;
mod unchanged;
mod unread;
mod wording;

pub use blocking::off_the_runtime;
pub use body::{BodyBudget, Input, SettingsInput, Shares};
pub use error::{ApiError, Result, with_cause};
pub use optional_body::OptionalBody;
pub use patch::{Field, Fields, FromFields, MetadataPatch, Nested, within};
pub use path::{PathParams, uid_to_create};
pub use requester::Requester;
pub use response::{ApiResponse, Idempotency};
pub use unchanged::IfUnchanged;
pub use unread::UnreadAnswers;
pub use wording::MUST_BE_TEXT;

//! The SQL that both databases run, and the trait behind which they differ.
//!
//! Statements are written for PostgreSQL, in the subset that SQLite shares. [`Fragment`] lists the
//! few constructs that the two spell differently. [`fragments`] finds those in a statement, never
//! inside a literal, and each database's `dialect` module writes them its own way.
//!
//! A statement for many rows reads them from the relation `batch`. PostgreSQL runs it once, on
//! arrays. SQLite runs it once for each row:
//!
//! ```sql
//! DELETE FROM pending USING batch WHERE pending.message_id == batch.id RETURNING batch.id
//! ```

mod batch;
mod connection;
mod meter;
mod query;
mod syntax;
mod value;

pub(crate) use batch::{Batch, BatchOf};
pub(crate) use connection::{Connection, ForEach, Mode, SqlFuture, TxBody};
pub(crate) use meter::{Metered, Observer};
pub(crate) use query::{Query, listed};
pub(crate) use syntax::{Fragment, fragments};
pub(crate) use value::{FromRow, Json, Param, Row, Value, ValueKind, params};

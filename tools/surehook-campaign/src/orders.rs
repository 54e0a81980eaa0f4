//! The orders that the campaign's programs exchange: their tables, their event type and their names.

pub const EVENT_TYPE: &str = "order.placed";

pub const SENDER_TABLES: &str = "CREATE TABLE orders (id text)";

/// Nothing but `arrival` is unique, so a repeat would be a second row.
pub const RECEIVER_TABLES: &str = "
    CREATE TABLE shipments (
        arrival bigint GENERATED ALWAYS AS IDENTITY,
        language text, route text, sender bigint, number bigint, id text, body bytea);
    CREATE INDEX ON shipments (route, sender, number)";

/// The checker's name for one sender's event id or key.
pub fn at_sender(name: &str, sender: impl std::fmt::Display) -> String {
    format!("{name}@{sender}")
}

/// The id or the key that Surehook is given, from the checker's name for it.
pub fn published_as(name: &str) -> &str {
    name.split_once('@').map_or(name, |(shared, _)| shared)
}

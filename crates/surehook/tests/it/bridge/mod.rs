//! The server's side of the mailbox: outboxes, inboxes, exchanges and queues.

pub mod rig;

mod brokers;
pub mod commands;
mod idempotency;
mod inbox;
mod one_view;
mod origins;
mod other_publishers;
mod outbox;
mod restores;
mod upgrade;

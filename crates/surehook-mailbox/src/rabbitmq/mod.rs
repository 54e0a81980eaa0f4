//! Mailbox to mailbox through RabbitMQ. Needs the feature `rabbitmq`.
//!
//! ```
//! use std::future::pending;
//!
//! use surehook_mailbox::rabbitmq::Broker;
//! use surehook_mailbox::{Event, Mailbox};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let database = surehook_testkit::Database::new().await;
//! # let shop = Mailbox::new(database.url.as_str())?;
//! # shop.install().await?;
//! # let (warehouse, node) = (shop.clone(), surehook_testkit::RabbitMq::start());
//! # let url = &node.url();
//! let broker = Broker::new(url)?;
//! broker.declare("orders", "warehouse", "order.*").await?;
//!
//! // The warehouse commits its queue to its source "shop".
//! tokio::spawn(broker.consumer("warehouse").fill(&warehouse, "shop", pending()));
//!
//! // A row's app is its exchange, and its event type is its routing key.
//! tokio::spawn(shop.relay(broker).run(pending()));
//! shop.transaction(async |tx| tx.publish(&Event::new("orders", "order.paid", "{}")).await).await?;
//! # surehook_testkit::eventually("a row", async || warehouse.status().await.ok()?.sources.pop()).await;
//! # Ok(()) }
//! ```

mod broker;
mod compression;
mod consumer;
mod dead_letter;
mod delivery;
mod repair;
mod socket;

pub use broker::Broker;
pub use consumer::Consumer;
pub use delivery::{Delivery, Refusal, UNREADABLE};

//! Mailbox to mailbox over HTTP, signed by Standard Webhooks. Needs the feature `http`.
//!
//! ```
//! use surehook_mailbox::http::{Receiver, Sender};
//! use surehook_mailbox::{Event, Mailbox};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let database = surehook_testkit::Database::new().await;
//! # let shop = Mailbox::new(database.url.as_str())?;
//! # shop.install().await?;
//! # let (warehouse, secret) = (shop.clone(), "whsec_c2l4dGVlbiBieXRlcyBsb25n");
//! // The warehouse commits what it is sent to its source "shop".
//! let route = Receiver::new(&warehouse, "shop", secret)?.into_route();
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
//! let url = format!("http://{}/events", listener.local_addr()?);
//! tokio::spawn(axum::serve(listener, axum::Router::new().route("/events", route)).into_future());
//!
//! // The shop sends there whatever it publishes to "warehouse".
//! let sender = Sender::new().route("warehouse", &url, secret)?;
//! tokio::spawn(shop.relay(sender).run(std::future::pending()));
//! shop.transaction(async |tx| tx.publish(&Event::new("warehouse", "ping", "{}")).await).await?;
//! # surehook_testkit::eventually("a row", async || warehouse.status().await.ok()?.sources.pop()).await;
//! # Ok(()) }
//! ```

mod receiver;
mod sender;

pub use receiver::Receiver;
pub use sender::Sender;
use surehook_types::signing::{Scheme, Secret};

use crate::Error;

fn shared_secret(text: &str) -> Result<Secret, Error> {
    match text.parse::<Secret>() {
        Ok(secret) if secret.scheme() == Scheme::Hmac => Ok(secret),
        Ok(_) => Err(Error::Invalid("the secret must be a shared one, whsec_…".into())),
        Err(problem) => Err(Error::Invalid(format!("the secret {problem}"))),
    }
}

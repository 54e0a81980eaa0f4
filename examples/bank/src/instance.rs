//! One process of a service: its API, its worker, and the two ends of its transport.

use std::future::pending;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use surehook_mailbox::http::{Receiver, Sender};
use surehook_mailbox::rabbitmq::Broker;
use surehook_mailbox::{BatchTransport, Mailbox};
use tokio::net::{TcpListener, TcpSocket};

use crate::messages::{CASHBACK, PAYMENTS, SHOP};
use crate::{cashback, payments, shop};

/// A real system has a secret for each pair of services, and keeps it out of the code.
const SECRET: &str = "whsec_YW4gZXhhbXBsZSwgbm90IGEgc2VjcmV0";

/// How long the work of a dead instance waits. The defaults are longer.
const LEASE: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Service {
    Shop,
    Payments,
    Cashback,
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Shop, Self::Payments, Self::Cashback];

    /// Also the name of its app, its inbox source, its exchange and its queue.
    pub fn name(self) -> &'static str {
        [SHOP, PAYMENTS, CASHBACK][self as usize]
    }

    pub(crate) fn tables(self) -> &'static str {
        [shop::TABLES, payments::TABLES, cashback::TABLES][self as usize]
    }
}

/// How messages travel. The services' own code is the same either way.
#[derive(Clone, Serialize, Deserialize)]
pub enum Link {
    /// Where each service's messages are posted.
    Http([SocketAddr; 3]),
    /// The broker's URL.
    RabbitMq(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Instance {
    pub service: Service,
    pub database: String,
    pub address: SocketAddr,
    pub link: Link,
    pub reply_timeout: Duration,
}

impl Instance {
    /// Runs until it is killed. There is no shutdown, since nothing depends on one.
    pub async fn run(self) -> anyhow::Result<()> {
        let (name, mailbox) = (self.service.name(), Mailbox::with_connections(&self.database, 4)?);
        mailbox.install().await?;

        let (mut api, worker) = match self.service {
            Service::Shop => shop::service(&mailbox, self.reply_timeout),
            Service::Payments => payments::service(&mailbox).await?,
            Service::Cashback => cashback::service(&mailbox).await?,
        };
        tokio::spawn(worker.lease(LEASE).run(pending()));

        match &self.link {
            Link::Http(addresses) => {
                let mut sender = Sender::new();
                for (peer, address) in Service::ALL.iter().zip(addresses) {
                    let url = format!("http://{address}/events");
                    sender = sender.route(peer.name(), &url, SECRET)?;
                }
                relay(&mailbox, sender);
                api = api.route("/events", Receiver::new(&mailbox, name, SECRET)?.into_route());
            }
            Link::RabbitMq(url) => {
                let broker = Broker::new(url)?;
                tokio::spawn(broker.consumer(name).fill(&mailbox, name, pending()));
                relay(&mailbox, broker);
            }
        }
        Ok(axum::serve(listen(self.address)?, api).await?)
    }
}

fn relay(mailbox: &Mailbox, transport: impl BatchTransport + 'static) {
    tokio::spawn(mailbox.relay(transport).lease(LEASE).run(pending()));
}

/// The instances of a service share a port, so the kernel stands in for a load balancer.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseport(true)?;
    socket.bind(address)?;
    socket.listen(1_024)
}

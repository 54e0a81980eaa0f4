use std::net::SocketAddr;

use http::Response;

use super::counterpart::{Arrival, Counterpart};
use crate::support::{Receiver, Respond};

pub struct WebServer {
    receiver: Receiver,
    rejected: usize,
}

const PASSWORD: &str = "correct-horse";

impl Counterpart for WebServer {
    async fn start() -> Self {
        let reject = || Response::builder().status(422).body(format!("no: {PASSWORD}").into());
        let receiver = Receiver::start(move |_| Respond::With(reject().unwrap())).await;
        Self { receiver, rejected: 0 }
    }

    fn address(&self) -> SocketAddr {
        self.receiver.url.trim_start_matches("http://").parse().unwrap()
    }

    fn flags(&self, _: SocketAddr) -> Vec<String> {
        Vec::new()
    }

    fn url(&self, gate: SocketAddr) -> String {
        format!("http://shop:{PASSWORD}@{gate}/")
    }

    fn password(&self) -> String {
        PASSWORD.into()
    }

    async fn accept(&mut self) {
        self.rejected = self.receiver.received().len();
        self.receiver.heal();
    }

    async fn arrivals(&self) -> Vec<Arrival> {
        let accepted = self.receiver.received().into_iter().skip(self.rejected);
        accepted
            .map(|request| Arrival {
                id: request.id,
                payload: String::from_utf8(request.body.into()).unwrap(),
            })
            .collect()
    }
}

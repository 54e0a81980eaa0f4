use std::future::{pending, ready};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use surehook_mailbox::rabbitmq::{Broker, Delivery};
use surehook_testkit::RabbitMq;
use tokio::task::JoinSet;

use super::counterpart::{Arrival, Counterpart};

/// An exchange and a queue of one name. RabbitMQ rejects messages until they are declared.
pub struct Queue {
    name: String,
    arrivals: Arc<Mutex<Vec<Arrival>>>,
    consumer: JoinSet<()>,
}

impl Counterpart for Queue {
    async fn start() -> Self {
        let name = format!("test-{}", fastrand::u64(..));
        Self { name, arrivals: Arc::default(), consumer: JoinSet::new() }
    }

    fn address(&self) -> SocketAddr {
        ([127, 0, 0, 1], RabbitMq::shared().port).into()
    }

    fn flags(&self, gate: SocketAddr) -> Vec<String> {
        vec![format!("--broker=bus=amqp://guest:guest@{gate}")]
    }

    fn url(&self, _: SocketAddr) -> String {
        format!("broker://bus/{}", self.name)
    }

    fn password(&self) -> String {
        "guest".into()
    }

    async fn accept(&mut self) {
        let broker = Broker::new(&RabbitMq::shared().url()).unwrap();
        broker.declare(&self.name, &self.name, "#").await.unwrap();
        let arrivals = self.arrivals.clone();
        let keep = move |delivery: Delivery| {
            let envelope = delivery.envelope().unwrap();
            let payload = String::from_utf8(envelope.data.into()).unwrap();
            arrivals.lock().unwrap().push(Arrival { id: envelope.id, payload });
            ready(Ok(()))
        };
        let consumer = broker.consumer(&self.name);
        self.consumer.spawn(async move { consumer.run(keep, pending()).await });
    }

    async fn arrivals(&self) -> Vec<Arrival> {
        self.arrivals.lock().unwrap().clone()
    }
}

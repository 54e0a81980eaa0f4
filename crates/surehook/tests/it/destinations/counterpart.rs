use std::net::SocketAddr;

/// The other end of one kind of destination.
pub trait Counterpart {
    /// Starts one that rejects every message, until [`Self::accept`].
    async fn start() -> Self;

    /// Where it listens. The server reaches it through a gate in front of this address.
    fn address(&self) -> SocketAddr;

    /// The flags that `serve` needs to reach it through `gate`.
    fn flags(&self, gate: SocketAddr) -> Vec<String>;

    /// The endpoint's URL. The URL or the flags hold [`Self::password`].
    fn url(&self, gate: SocketAddr) -> String;

    /// The password that the server logs in with. It must appear in no attempt and no log.
    fn password(&self) -> String;

    async fn accept(&mut self);

    /// What it has accepted, in order.
    async fn arrivals(&self) -> Vec<Arrival>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub id: String,
    pub payload: String,
}

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use tokio::net::UdpSocket;
use tokio_util::task::AbortOnDropHandle;

type Zone = HashMap<String, Vec<IpAddr>>;

const HEADER_BYTES: usize = 12;

/// The types of question for an IPv4 and an IPv6 address.
pub const A: u8 = 1;
pub const AAAA: u8 = 28;

/// What a broken server does with a type of question.
#[derive(Clone, Copy)]
pub enum Flaw {
    Ignores,
    /// It answers with this error code, such as 2 for SERVFAIL.
    Fails(u8),
}

/// A DNS server on loopback, whose answers may not be cached.
pub struct Dns {
    /// The value for `--dns-server`.
    pub address: String,
    zone: Arc<Mutex<Zone>>,
    _task: AbortOnDropHandle<()>,
}

impl Dns {
    pub async fn start() -> Self {
        Self::flawed(&[]).await
    }

    pub async fn flawed(flaws: &[(u8, Flaw)]) -> Self {
        let flaws = HashMap::from_iter(flaws.iter().copied());
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let (address, zone) =
            (socket.local_addr().unwrap().to_string(), Arc::<Mutex<_>>::default());
        let served = zone.clone();
        let task = tokio::spawn(async move {
            let mut query = [0; 512];
            while let Ok((_, from)) = socket.recv_from(&mut query).await {
                let reply = answer(&query, &served.lock().unwrap(), &flaws);
                if let Some(reply) = reply {
                    socket.send_to(&reply, from).await.unwrap();
                }
            }
        });
        Self { address, zone, _task: AbortOnDropHandle::new(task) }
    }

    pub fn set(&self, name: &str, addresses: &[&str]) {
        let addresses = addresses.iter().map(|it| it.parse().unwrap()).collect();
        self.zone.lock().unwrap().insert(name.to_owned(), addresses);
    }
}

fn answer(query: &[u8], zone: &Zone, flaws: &HashMap<u8, Flaw>) -> Option<Vec<u8>> {
    let (mut at, mut labels) = (HEADER_BYTES, Vec::new());
    while let length @ 1.. = usize::from(query[at]) {
        labels.push(String::from_utf8_lossy(&query[at + 1..][..length]).to_lowercase());
        at += 1 + length;
    }
    let (kind, question) = (query[at + 2], &query[HEADER_BYTES..at + 5]);
    let known = zone.get(&labels.join("."));
    let record = |address: &IpAddr| match (address, kind) {
        (IpAddr::V4(address), A) => Some(address.octets().to_vec()),
        (IpAddr::V6(address), AAAA) => Some(address.octets().to_vec()),
        _ => None,
    };
    let (code, records): (u8, Vec<_>) = match (flaws.get(&kind), known) {
        (Some(Flaw::Ignores), _) => return None,
        (Some(Flaw::Fails(error)), _) => (0x80 | error, Vec::new()),
        (None, None) => (0x83, Vec::new()),
        (None, Some(addresses)) => (0x80, addresses.iter().filter_map(record).collect()),
    };

    let mut reply = vec![query[0], query[1], 0x85, code, 0, 1, 0, records.len() as u8, 0, 0, 0, 0];
    reply.extend(question);
    for data in records {
        // The question's name, its type, the Internet class, a lifetime of 0, and the length.
        reply.extend([0xc0, HEADER_BYTES as u8, 0, kind, 0, 1, 0, 0, 0, 0, 0, data.len() as u8]);
        reply.extend(data);
    }
    Some(reply)
}

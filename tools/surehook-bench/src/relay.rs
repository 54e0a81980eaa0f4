//! The baseline: the same HTTP stack, parsing and signing as Surehook, with nothing stored.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use axum::Router;
use axum::extract::State;
use axum::routing::post;
use axum::serve::ListenerExt;
use bytes::Bytes;
use clap::Args;
use http::{Request, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;
use surehook_types::id::{Id, MessageId};
use surehook_types::time::Timestamp;
use tokio::sync::Semaphore;
use tokio_rustls::TlsConnector;

use crate::load::{Sender, dial, exchange, signed, speak_http};
use crate::receiver::listen;
use crate::tls;

/// These make the benchmark's own program be the relay.
#[derive(Args)]
pub struct RelayFlags {
    #[arg(long, hide = true)]
    pub relay_to: Option<SocketAddr>,
    #[arg(long, hide = true, default_value_t = 1)]
    relay_endpoints: usize,
    /// As many as Surehook allows the endpoints of its sixteen applications together.
    #[arg(long, hide = true, default_value_t = 1)]
    relay_in_flight: usize,
    #[arg(long, hide = true)]
    ca_file: Option<PathBuf>,
}

struct Relay {
    receiver: SocketAddr,
    endpoints: usize,
    tls: Option<TlsConnector>,
    idle: Mutex<Vec<Sender>>,
    room: Arc<Semaphore>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessageIn<'a> {
    event_type: &'a str,
    #[serde(borrow)]
    payload: &'a RawValue,
}

pub async fn run(receiver: SocketAddr, flags: RelayFlags) {
    let relay = Relay {
        receiver,
        endpoints: flags.relay_endpoints,
        tls: flags.ca_file.as_deref().map(tls::connector),
        idle: Mutex::default(),
        room: Arc::new(Semaphore::new(flags.relay_in_flight)),
    };
    let router =
        Router::new().route("/api/v1/app/{app}/msg", post(accept)).with_state(Arc::new(relay));
    let listener = listen();
    println!("listening on http://{}", listener.local_addr().unwrap());
    axum::serve(listener.tap_io(|stream| stream.set_nodelay(true).unwrap()), router).await.unwrap();
}

async fn accept(State(relay): State<Arc<Relay>>, body: Bytes) -> (StatusCode, String) {
    let MessageIn { event_type, payload } = serde_json::from_slice(&body).unwrap();
    let (now, payload) =
        (Timestamp::from(SystemTime::now()), body.slice_ref(payload.get().as_bytes()));
    let id: Arc<str> = MessageId::new(now, fastrand::u128(..)).to_string().into();
    for _ in 0..relay.endpoints {
        let permit = relay.room.clone().acquire_owned().await;
        let (relay, id, payload) = (relay.clone(), id.clone(), payload.clone());
        tokio::spawn(async move {
            relay.forward(&id, payload).await;
            drop(permit);
        });
    }
    let answer =
        format!(r#"{{"id":"{id}","eventType":"{event_type}","payload":{{}},"timestamp":"{now}"}}"#);
    (StatusCode::ACCEPTED, answer)
}

impl Relay {
    async fn forward(&self, id: &str, payload: Bytes) {
        let request = Request::post("/")
            .header("host", "localhost")
            .header("content-type", "application/json");
        let idle = self.idle.lock().unwrap().pop();
        let mut sender = match idle {
            Some(sender) => sender,
            None => Box::pin(self.connect()).await,
        };
        exchange(&mut sender, signed(request, id, payload)).await;
        self.idle.lock().unwrap().push(sender);
    }

    async fn connect(&self) -> Sender {
        let stream = dial(self.receiver).await;
        match &self.tls {
            Some(tls) => {
                speak_http(tls.connect(self.receiver.ip().into(), stream).await.unwrap()).await
            }
            None => speak_http(stream).await,
        }
    }
}

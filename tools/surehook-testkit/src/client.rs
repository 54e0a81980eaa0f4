use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

/// The admin token of every test server.
pub const TOKEN: &str = "a-throwaway-admin-token";

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A client of the API. Paths are relative to `/api/v1`, unless [`Client::under`] says otherwise.
#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    base: &'static str,
    headers: HeaderMap,
    idle: Arc<Mutex<Vec<SendRequest<Full<Bytes>>>>>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// The body as JSON, or null if it is empty, after a check of the status.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        if self.body.is_empty() { Value::Null } else { serde_json::from_slice(&self.body).unwrap() }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        Self { address, base: "/api/v1", headers: HeaderMap::new(), idle: Arc::default() }
            .with("host", &address.to_string())
            .with("content-type", "application/json")
            .with("authorization", &format!("Bearer {TOKEN}"))
    }

    /// A client that also sends this header, or with an empty value, leaves it out.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        match value {
            "" => client.headers.remove(name),
            _ => client
                .headers
                .insert(HeaderName::from_static(name), value.as_bytes().try_into().unwrap()),
        };
        client
    }

    pub fn under(&self, base: &'static str) -> Self {
        Self { base, ..self.clone() }
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "").await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string()).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        self.send("PUT", path, body.to_string()).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Reply {
        self.send("PATCH", path, body.to_string()).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "").await
    }

    pub async fn send(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Reply {
        let reply = self.try_send(method, path, body).await;
        reply.unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    /// For a server that may be down.
    pub async fn try_send(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Bytes>,
    ) -> Result<Reply, Failure> {
        self.try_at_root(method, &format!("{}{path}", self.base), body).await
    }

    /// For a path that is not relative.
    pub async fn try_at_root(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Bytes>,
    ) -> Result<Reply, Failure> {
        let request = Request::builder().method(method).uri(path);
        let mut request = request.body(Full::new(body.into()))?;
        *request.headers_mut() = self.headers.clone();

        let mut sender = self.connection().await?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = body.collect().await?.to_bytes();
        // The server may close a connection whose request it refused unread.
        if head.status.is_success() {
            self.idle.lock().unwrap().push(sender);
        }
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
    }

    async fn connection(&self) -> Result<SendRequest<Full<Bytes>>, Failure> {
        let take = || self.idle.lock().unwrap().pop();
        while let Some(mut sender) = take() {
            if sender.ready().await.is_ok() {
                return Ok(sender);
            }
        }
        let stream = TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

//! Calls to a running server's API.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use clap::Args;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use surehook_core::egress::address::AddressPolicy;
use surehook_core::model::endpoint::Target;
use surehook_store::hash_token;
use surehook_types::Invalid;
use surehook_types::message::JSON;
use surehook_types::name::Uid;

use super::exit::Exit;
use super::output::{note, one_line};
use crate::config::{DEFAULT_DATABASE, DEFAULT_URL, key_files, values};
use crate::egress::{Egress, Failure, Outgoing, Reply, TlsSettings};

pub const API: &str = "/api/v1";
pub const SOURCES: &str = "/ingest/api/v1/source";
pub const DEFAULT_APP: &str = "demo";

/// How many requests a command that has many to make may have in flight.
pub const AT_ONCE: usize = 8;

const TRIES: u32 = 5;
const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(500);

/// Room for the largest message that a server can be set to take.
const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Args)]
pub struct ServerFlags {
    /// The server
    #[arg(long, global = true, env = "SUREHOOK_URL", default_value = DEFAULT_URL,
        value_parser = values::server_url)]
    url: String,

    /// A token of any scope [default: for a server on loopback, the admin's in surehook-data]
    #[arg(
        long,
        visible_alias = "token",
        global = true,
        env = "SUREHOOK_ADMIN_TOKEN",
        hide_env_values = true,
        value_name = "TOKEN"
    )]
    admin_token: Option<String>,
}

impl ServerFlags {
    pub fn open(&self) -> anyhow::Result<Client> {
        if let Some(token) = &self.admin_token {
            return Client::new(&self.url, token);
        }
        // The file holds the token of a server on this machine, so it is never sent anywhere else.
        if !is_loopback(&self.url) {
            let cause = format_args!(
                "give --admin-token for {}: the token in surehook-data is sent only to loopback",
                self.url
            );
            return Err(Exit::Forbidden.because(cause).into());
        }
        let file = key_files::path(Path::new(DEFAULT_DATABASE), key_files::ADMIN_TOKEN);
        let missing = Exit::Forbidden.because(
            "give --admin-token; a server says at its start where that is. It is found without \
             the flag only in the folder that has surehook-data",
        );
        Client::new(&self.url, &key_files::read(&file).context(missing)?)
    }
}

fn is_loopback(url: &str) -> bool {
    url.parse().is_ok_and(|Target { origin, .. }| match origin.address() {
        Some(address) => address.to_canonical().is_loopback(),
        None => origin.host.to_string() == "localhost",
    })
}

/// For the subcommands that a newcomer starts with, which need nothing set up.
#[derive(Args)]
pub struct AppConnection {
    #[command(flatten)]
    pub server: ServerFlags,

    /// An application's id or uid. It is created if there is none
    #[arg(long, default_value = DEFAULT_APP)]
    pub app: Uid,
}

impl AppConnection {
    /// Connects, and creates the application if it does not exist.
    pub async fn open(&self) -> anyhow::Result<Client> {
        let client = self.server.open()?;
        let path = format!("{API}/app/{}", self.app);
        match client.get::<Value>(&path).await {
            Err(error) if Exit::of(&error) == Exit::NotFound => {
                client.fetch(Method::PUT, &path, json!({"name": self.app}).to_string()).await?;
                note(format_args!("Created the application {}.", self.app));
            }
            // A publish token may not ask whether the application exists.
            Err(error) if Exit::of(&error) == Exit::Forbidden && client.only_publishes().await => {}
            found => drop(found?),
        }
        Ok(client)
    }
}

pub struct Client {
    egress: Egress,
    tls: TlsSettings,
    url: String,
    token: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> anyhow::Result<Self> {
        Ok(Self {
            egress: Egress::new(&[], AT_ONCE)?,
            tls: TlsSettings::system(&[])?,
            url: url.into(),
            token: token.trim().into(),
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, "").await
    }

    /// Like [`Self::get`], but waits out a server that is away, or an answer that is cut short. Use
    /// it once the server has answered, so that a wrong URL is still an error.
    pub async fn get_when_available<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        let mut has_warned = false;
        loop {
            match self.get(path).await {
                Err(error) if matches!(Exit::of(&error), Exit::Unavailable | Exit::Failed) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        note(format_args!("{error:#}; trying until it works"));
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                answer => return answer,
            }
        }
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> anyhow::Result<T> {
        self.parse(self.request(method, path, body).await?)
    }

    /// Reads the body of a success. Any other status becomes an error with an exit code.
    pub fn parse<T: DeserializeOwned>(&self, reply: Reply) -> anyhow::Result<T> {
        serde_json::from_slice(&self.success(reply)?).with_context(|| self.not_surehook())
    }

    /// Like [`Self::call`], but what the server finds wrong with the body is the inner error.
    pub async fn offer<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> anyhow::Result<Result<T, Invalid>> {
        let reply = self.request(method, path, body).await?;
        match bad_input(&reply) {
            Some(invalid) => Ok(Err(invalid)),
            None => self.parse(reply).map(Ok),
        }
    }

    /// Returns the body of a success. Any other status becomes an error with an exit code.
    pub async fn fetch(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> anyhow::Result<Vec<u8>> {
        self.success(self.request(method, path, body).await?)
    }

    /// Returns the answer, whatever its status.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        body: impl Into<Bytes>,
    ) -> anyhow::Result<Reply> {
        self.exchange(method, path, body.into(), &self.token).await
    }

    fn success(&self, Reply { status, body, .. }: Reply) -> anyhow::Result<Vec<u8>> {
        if status.is_success() {
            return Ok(body);
        }
        let (exit, cause) = match cause(&body) {
            Some(cause) => (status.into(), one_line(&cause.to_string())),
            // A script must not take a proxy's 404 to mean that something has been deleted.
            None if status.is_server_error() => (status.into(), self.not_surehook()),
            None => (Exit::Failed, self.not_surehook()),
        };
        Err(exit.because(format_args!("the server answered {status}: {cause}")).into())
    }

    /// Whether the URL is a Surehook server's. It finds that out without showing the token.
    pub async fn is_surehook(&self) -> anyhow::Result<bool> {
        let path = format!("{API}/auth/whoami");
        let reply = self.exchange(Method::GET, &path, Bytes::new(), "none").await?;
        let refusal = serde_json::from_slice::<Value>(&reply.body).unwrap_or_default();
        Ok(refusal["code"] == "authentication_failed")
    }

    async fn only_publishes(&self) -> bool {
        let identity = self.get::<Value>(&format!("{API}/auth/whoami")).await;
        identity.is_ok_and(|identity| identity["scope"] == "publish")
    }

    /// A key that is always the same for one token and purpose, and that does not give the token away.
    pub fn derive_key(&self, purpose: &str) -> [u8; 32] {
        hash_token(format!("{purpose} {}", self.token))
    }

    pub fn not_surehook(&self) -> String {
        format!("{} does not answer like Surehook", self.url)
    }

    /// Tries again after a transient failure, under one idempotency key.
    async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Bytes,
        token: &str,
    ) -> anyhow::Result<Reply> {
        let target =
            format!("{}{path}", self.url).parse().map_err(|problem: String| anyhow!(problem))?;
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, format!("Bearer {token}").parse().context("--admin-token")?);
        headers.insert(CONTENT_TYPE, JSON.parse()?);
        headers.insert("idempotency-key", format!("{:x}", rand::random::<u128>()).parse()?);

        let mut tries = 1;
        let reply = loop {
            match self.send(method.clone(), &target, &headers, body.clone(), TIMEOUT).await {
                Ok(reply) if !is_transient(reply.status) => break Ok(reply),
                last if tries == TRIES => break last,
                _ => tries += 1,
            }
            tokio::time::sleep(PAUSE).await;
        };
        reply.context(
            Exit::Unavailable.because(format_args!("cannot reach a server at {}", self.url)),
        )
    }

    /// Makes one request to any URL, with only these headers.
    pub async fn send(
        &self,
        method: Method,
        target: &Target,
        headers: &HeaderMap,
        body: Bytes,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let request = Outgoing {
            method,
            target,
            tls: &self.tls,
            headers: &|| headers.clone(),
            custom_names: &[],
            body,
            timeout,
            max_reply_bytes: MAX_ANSWER_BYTES,
        };
        self.egress.send(&AddressPolicy::anywhere(), request).await
    }
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED
}

/// What the server found wrong with a request's body, if that is why it refused.
pub fn bad_input(reply: &Reply) -> Option<Invalid> {
    if Exit::from(reply.status) == Exit::BadInput { cause(&reply.body) } else { None }
}

/// The message in an error's body, with the field that it is about.
fn cause(body: &[u8]) -> Option<Invalid> {
    let detail = serde_json::from_slice::<Value>(body).ok()?.get_mut("detail")?.take();
    let Some(problem) = detail[0]["msg"].as_str() else {
        return Some(Invalid::new("", detail.as_str()?));
    };
    let steps = detail[0]["loc"].as_array()?.iter().skip(1).filter_map(Value::as_str);
    Some(Invalid::new(steps.collect::<Vec<_>>().join("."), problem))
}

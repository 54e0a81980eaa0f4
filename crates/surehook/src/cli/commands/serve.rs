use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args};
use ipnet::IpNet;
use lettre::message::Mailbox;
use surehook_core::egress::address::AddressPolicy;
use surehook_store::{Keyring, Location, Retention, Store};
use surehook_types::name::Email;
use tokio::sync::mpsc;

use crate::api::{self, Api, generate_token};
use crate::bridge::{Bridge, Connections};
use crate::cli::support::signal::stop_signal;
use crate::config::connections::ConnectionFlags;
use crate::config::logs::Logs;
use crate::config::portal::PortalFlags;
use crate::config::{DEFAULT_DATABASE, DEFAULT_URL, key_files, placeholder, values};
use crate::console::{self, Origin};
use crate::dispatch::{Policies, Sender};
use crate::egress::Egress;
use crate::intake::Intake;
use crate::listener;
use crate::mailer::Mailer;
use crate::server::{Server, Sockets};

/// Run the server.
///
/// Each flag is also a SUREHOOK_* variable, and a key of the file that --config names.
#[derive(Args)]
pub struct Serve {
    /// A TOML file of settings
    #[arg(long, env = "SUREHOOK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// Where the API and the console listen
    #[arg(long, env = "SUREHOOK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8071",
        value_parser = values::listen_address)]
    listen: SocketAddr,

    /// A SQLite path, a postgres:// URL, or libpq's settings, as in 'host=db dbname=hooks'
    #[arg(long, env = "SUREHOOK_DATABASE", hide_env_values = true, default_value = DEFAULT_DATABASE)]
    database: String,

    /// A token that always works [default: made at first start, beside the SQLite file]
    #[arg(long, env = "SUREHOOK_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    admin_token: Option<String>,

    /// 32 bytes in base64, which encrypt secrets [default: made at first start, beside the SQLite file]
    #[arg(long, env = "SUREHOOK_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    master_key: Option<String>,

    /// The key that `surehook rotate-key` changes to
    #[arg(long, env = "SUREHOOK_NEXT_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    next_master_key: Option<String>,

    /// A non-public range that any endpoint may be in (repeats)
    #[arg(long, env = "SUREHOOK_ALLOW_CIDR", value_name = "RANGE", value_delimiter = ',',
        value_parser = values::cidr)]
    allow_cidr: Vec<IpNet>,

    /// A non-public range that only the operator's own endpoints may be in (repeats)
    #[arg(long, env = "SUREHOOK_FORWARD_CIDR", value_name = "RANGE", value_delimiter = ',',
        value_parser = values::cidr)]
    forward_cidr: Vec<IpNet>,

    /// A port or range that endpoints may use (repeats, and replaces the default)
    #[arg(long, env = "SUREHOOK_ALLOW_PORT", value_name = "PORTS", value_delimiter = ',',
        default_value = "80,443,1024-65535", value_parser = values::ports)]
    allow_port: Vec<RangeInclusive<u16>>,

    /// Refuse endpoints on plain http
    #[arg(long, env = "SUREHOOK_HTTPS_ONLY", value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1,
        default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    https_only: bool,

    /// PEM certificates of authorities to trust beside the system's
    #[arg(long, env = "SUREHOOK_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// A DNS server to use in place of the system's (repeats)
    #[arg(long, env = "SUREHOOK_DNS_SERVER", value_name = "ADDRESS", value_delimiter = ',',
        value_parser = values::dns_server)]
    dns_server: Vec<SocketAddr>,

    /// Also send the svix-* spellings of the signature headers
    #[arg(long, env = "SUREHOOK_SVIX_HEADERS", value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1,
        default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    svix_headers: bool,

    /// The server's address as clients see it [default: from --listen]
    #[arg(long, env = "SUREHOOK_PUBLIC_URL", value_name = "URL", value_parser = values::base_url)]
    public_url: Option<String>,

    /// A site that may show the portal in a frame, such as https://app.example.com (repeats)
    #[arg(long, env = "SUREHOOK_PORTAL_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    portal_origin: Vec<Origin>,

    /// How long finished messages are kept
    #[arg(long, env = "SUREHOOK_RETENTION", value_name = "TIME", default_value = "30d",
        value_parser = values::duration)]
    retention: Duration,

    /// How long event ids are remembered
    #[arg(long, env = "SUREHOOK_DEDUPE_RETENTION", value_name = "TIME", default_value = "90d",
        value_parser = values::duration)]
    dedupe_retention: Duration,

    /// The largest body of a publish or a batch
    #[arg(long, env = "SUREHOOK_MAX_PUBLISH_SIZE", value_name = "SIZE", default_value = "2MiB",
        value_parser = values::size)]
    max_publish_size: usize,

    /// The largest body of an inbound webhook
    #[arg(long, env = "SUREHOOK_MAX_INBOUND_SIZE", value_name = "SIZE", default_value = "25MiB",
        value_parser = values::size)]
    max_inbound_size: usize,

    /// The mail server for notices: smtps://…, smtp://…?tls=required, or smtp://…, which has TLS only with a login
    #[arg(long, env = "SUREHOOK_SMTP_URL", hide_env_values = true, value_name = "URL")]
    smtp_url: Option<String>,

    /// The sender of notices
    #[arg(long, env = "SUREHOOK_SMTP_FROM", value_name = "ADDRESS")]
    smtp_from: Option<Mailbox>,

    /// Who is told of parked outbox rows
    #[arg(long, env = "SUREHOOK_NOTIFY_EMAIL", value_name = "ADDRESS",
        value_parser = |text: &str| Email::try_from(text.to_owned()))]
    notify_email: Option<Email>,

    #[command(flatten)]
    portal: PortalFlags,

    #[command(flatten)]
    connections: ConnectionFlags,

    #[command(flatten)]
    pub logs: Logs,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        // Values that may hold secrets are read here, since the parser's errors would print them.
        let location = values::database(&self.database).map_err(|it| anyhow!("--database {it}"))?;
        let sockets = Sockets::claim()?;
        let egress = Egress::new(self.ca_file.as_deref(), &self.dns_server, sockets.idle)?;
        let mailer = self.mailer()?;
        let (mailboxes, brokers) = self.connections.open().await?;
        let (admin_token, token_source) = self.admin_token(&location)?;
        let keyring = self.keyring(&location)?;

        let (hint_sender, hints) = mpsc::unbounded_channel();
        let store = Store::open(&location, keyring, hint_sender).await?;
        let connections = Arc::new(Connections::new(mailboxes, brokers, &store).await?);
        let stop = stop_signal()?;
        let listener =
            listener::bind(self.listen).with_context(|| format!("--listen {}", self.listen))?;
        let address = listener.local_addr()?;
        if self.public_url.is_none() && address.ip().is_unspecified() {
            tracing::warn!(
                "--listen is a wildcard, so give --public-url for the links that Surehook makes"
            );
        }
        let public_url = self.public_url.clone().unwrap_or_else(|| format!("http://{address}"));
        self.greet(address, &location, &token_source);

        let policies = Arc::new(self.policies());
        let settings = api::Settings {
            admin_token,
            max_publish_bytes: self.max_publish_size,
            max_inbound_bytes: self.max_inbound_size,
            public_url,
            portal_limits: self.portal.limits(),
            sends_email: mailer.is_some(),
        };
        let intake = Arc::new(Intake::new(store.clone()));
        let api = Arc::new(Api::new(
            store.clone(),
            policies.clone(),
            connections.clone(),
            intake.clone(),
            settings,
        ));
        let server = Server {
            bridge: Bridge {
                connections: connections.clone(),
                store: store.clone(),
                intake,
                notify_email: self.notify_email.clone(),
                max_queued_bytes: self.max_inbound_size,
            },
            api,
            console: console::router(&self.portal_origin),
            sender: Sender { egress, policies, connections, svix_headers: self.svix_headers },
            retention: Retention { history: self.retention, dedupe: self.dedupe_retention },
            listener,
            store,
            hints,
            mailer,
            sockets,
        };
        server.run(stop).await
    }

    /// The token, and where the operator finds it.
    fn admin_token(&self, location: &Location) -> anyhow::Result<(String, String)> {
        let (token, source) = match (&self.admin_token, location) {
            (Some(token), _) => {
                (token.trim().to_owned(), "the one given as --admin-token".to_owned())
            }
            (None, Location::Sqlite(database)) => {
                let path = key_files::path(database, key_files::ADMIN_TOKEN);
                (
                    key_files::read_or_create(&path, generate_token)?,
                    format!("in {}", path.display()),
                )
            }
            (None, Location::Postgres(_)) => {
                bail!("with PostgreSQL, give --admin-token, the same on every node")
            }
        };
        placeholder::refuse("admin-token", &token)?;
        let sendable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            sendable,
            "the admin token, {source}, must be printable ASCII, with no spaces, and not empty"
        );
        if token.len() < 16 {
            tracing::warn!("the admin token is short enough to guess; use at least 16 characters");
        }
        Ok((token, source))
    }

    fn keyring(&self, location: &Location) -> anyhow::Result<Keyring> {
        // Templates often leave an unused variable set, and empty.
        let next = self.next_master_key.as_deref().filter(|key| !key.is_empty());
        let next = next.map(str::parse).transpose();
        Ok(Keyring {
            next: next.map_err(|problem| anyhow!("--next-master-key {problem}"))?,
            master: key_files::master_key(self.master_key.as_deref(), location)?,
        })
    }

    fn mailer(&self) -> anyhow::Result<Option<Mailer>> {
        match (&self.smtp_url, &self.smtp_from) {
            (Some(url), Some(from)) => {
                Mailer::new(url.trim(), from.clone(), self.ca_file.as_deref()).map(Some)
            }
            (None, None) => {
                if self.notify_email.is_some() {
                    tracing::warn!(
                        "this node sends nothing to --notify-email, as it has no --smtp-url"
                    );
                }
                Ok(None)
            }
            _ => bail!("--smtp-url and --smtp-from go together"),
        }
    }

    fn policies(&self) -> Policies {
        let policy = |ranges| AddressPolicy {
            ranges,
            ports: self.allow_port.clone(),
            https_only: self.https_only,
        };
        let operator = policy([&self.allow_cidr[..], &self.forward_cidr].concat());
        Policies { customers: policy(self.allow_cidr.clone()), operator }
    }

    fn greet(&self, address: SocketAddr, location: &Location, token_source: &str) {
        let database = match location {
            Location::Sqlite(path) => format!("SQLite, in {}", path.display()),
            Location::Postgres(_) => "PostgreSQL".to_owned(),
        };
        if self.logs.are_json() {
            return tracing::info!(database, "listening on http://{address}");
        }
        let loopback_allowed =
            self.policies().customers.check_address([127, 0, 0, 1].into()).is_ok();
        let first = match loopback_allowed {
            true => "",
            false => " start again with --allow-cidr 127.0.0.1, then",
        };
        // After `cargo run`, the program is not on the PATH.
        let program = PathBuf::from(std::env::args_os().next().unwrap_or("surehook".into()));
        let program = program.display();
        // Subcommands send the admin token's file only to loopback.
        let local = match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, address.port()).into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, address.port()).into(),
            _ => address,
        };
        let url = match format!("http://{local}") {
            url if url == DEFAULT_URL => String::new(),
            url => format!(" --url {url}"),
        };
        let console = self.public_url.clone().unwrap_or_else(|| format!("http://{address}"));
        println!(
            "Surehook is listening on http://{address}\n  \
             console:     {console}/\n  \
             database:    {database}\n  \
             admin token: {token_source}\n  \
             OpenAPI:     http://{address}/api/v1/openapi.json\n\n\
             To see a delivery, a failure and a retry on this machine,{first} run:\n  \
             {program} listen{url} --fail 1\n  \
             {program} send{url} '{{\"hello\": \"world\"}}'\n"
        );
    }
}

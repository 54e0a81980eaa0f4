//! `surehook serve`: builds a node from its settings, and runs it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use openssl::x509::X509;
use surehook_store::{Keyring, Location, Store};
use tokio::sync::mpsc;

use crate::api::{self, Api, generate_token};
use crate::bridge::{Bridge, Connections};
use crate::cli::support::signal::stop_signal;
use crate::config::{Config, DEFAULT_URL, ca_file, connections, key_files, placeholder, values};
use crate::destinations::{Destinations, Resources};
use crate::egress::{Egress, TlsSettings};
use crate::intake::Intake;
use crate::intake::provider_hosts::ProviderHosts;
use crate::mailer::Mailer;
use crate::server::{Server, Sockets};
use crate::traces::Traces;
use crate::{console, listener};

/// Run the server.
///
/// Each flag is also a SUREHOOK_* variable, and a key of the file that --config names.
#[derive(Args)]
pub struct Serve {
    /// A TOML file of settings
    #[arg(long = "config", env = "SUREHOOK_CONFIG", value_name = "FILE")]
    pub file: Option<PathBuf>,

    #[command(flatten)]
    pub config: Config,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let config = &self.config;
        let location = values::database(&config.database)
            .map_err(|problem| anyhow!("--database {problem}"))?;
        let sockets = Sockets::claim()?;
        let dns_servers: Vec<_> = config.dns_server.iter().map(|server| server.0).collect();
        let egress = Arc::new(Egress::new(&dns_servers, sockets.idle)?.through(config.proxy()?));
        let trusted = ca_file::read(config.ca_file.as_deref())?;
        let tls = TlsSettings::system(&trusted)?;
        let mailer = mailer(config, &trusted)?;
        let traces = Traces::from_environment(&trusted);
        let (mailboxes, brokers) = connections::open(config).await?;
        let (admin_token, token_source) = admin_token(config, &location)?;
        let keyring = keyring(config, &location)?;

        let (wakeup_sender, wakeups) = mpsc::unbounded_channel();
        let store = Store::open(&location, keyring, wakeup_sender).await?;
        let connections = Arc::new(Connections::new(mailboxes, brokers, &store).await?);
        let stop = stop_signal()?;
        let listener = listener::bind(config.listen.0)
            .with_context(|| format!("--listen {}", config.listen.0))?;
        let address = listener.local_addr()?;
        if config.public_url.is_none() && address.ip().is_unspecified() {
            tracing::warn!(
                "--listen is a wildcard, so give --public-url for the links that Surehook makes"
            );
        }
        let public_url =
            config.public_url.clone().map_or_else(|| format!("http://{address}"), |url| url.0);
        greet(config, address, &public_url, &location, &token_source);

        let provider_hosts =
            ProviderHosts::new(egress.clone(), tls.clone(), config.policies().operator);
        let resources = Resources {
            egress,
            tls,
            policies: config.policies(),
            connections: connections.clone(),
            svix_headers: config.svix_headers,
        };
        let destinations = Arc::new(Destinations::new(&resources)?);
        let settings = api::Settings {
            admin_token,
            max_publish_bytes: config.max_publish_size.0,
            max_inbound_bytes: config.max_inbound_size.0,
            public_url,
            trusted_proxies: config.trusted_proxy.iter().map(|range| range.0).collect(),
            provider_hosts,
            portal_limits: config.portal_limits(),
            portal_origins: config.portal_origin.clone(),
            sends_email: mailer.is_some(),
        };
        let intake = Arc::new(Intake::new(store.clone(), traces.clone()));
        let api = Arc::new(Api::new(
            store.clone(),
            destinations.clone(),
            connections.clone(),
            intake.clone(),
            settings,
        ));
        let server = Server {
            bridge: Bridge {
                connections: connections.clone(),
                store: store.clone(),
                intake,
                notify_email: config.notify_email.clone().map(|address| address.0),
                max_queued_bytes: config.max_inbound_size.0,
                mailbox_retention: config.mailbox_retention.as_ref().map(|period| period.0),
            },
            api,
            console: console::router(&config.portal_origin),
            destinations,
            retention: config.retention(),
            audit_retention: config.audit_retention.0,
            listener,
            store,
            wakeups,
            mailer,
            sockets,
            traces,
        };
        server.run(stop).await
    }
}

/// The token, and where the operator finds it.
fn admin_token(config: &Config, location: &Location) -> anyhow::Result<(String, String)> {
    let (token, source) = match (&config.admin_token, location) {
        (Some(token), _) => (token.trim().to_owned(), "the one given as --admin-token".to_owned()),
        (None, Location::Sqlite(database)) => {
            let path = key_files::path(database, key_files::ADMIN_TOKEN);
            (key_files::read_or_create(&path, generate_token)?, format!("in {}", path.display()))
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

fn keyring(config: &Config, location: &Location) -> anyhow::Result<Keyring> {
    // Templates often leave an unused variable set, and empty.
    let next = config.next_master_key.as_deref().filter(|key| !key.is_empty());
    let next = next.map(str::parse).transpose();
    Ok(Keyring {
        next: next.map_err(|problem| anyhow!("--next-master-key {problem}"))?,
        master: key_files::master_key(config.master_key.as_deref(), location)?,
    })
}

fn mailer(config: &Config, trusted: &[X509]) -> anyhow::Result<Option<Mailer>> {
    match (&config.smtp_url, &config.smtp_from) {
        (Some(url), Some(from)) => Mailer::new(url.trim(), from.clone(), trusted).map(Some),
        (None, None) => {
            if config.notify_email.is_some() {
                tracing::warn!(
                    "this node sends nothing to --notify-email, as it has no --smtp-url"
                );
            }
            Ok(None)
        }
        _ => bail!("--smtp-url and --smtp-from go together"),
    }
}

/// Says where the server listens, and how to try it.
fn greet(
    config: &Config,
    address: SocketAddr,
    public_url: &str,
    location: &Location,
    token_source: &str,
) {
    let database = match location {
        Location::Sqlite(path) => format!("SQLite, in {}", path.display()),
        Location::Postgres(_) => "PostgreSQL".to_owned(),
    };
    if config.logs().are_json() {
        return tracing::info!(database, "listening on http://{address}");
    }
    let loopback_allowed = config.policies().customers.check_address([127, 0, 0, 1].into()).is_ok();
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
    println!(
        "Surehook is listening on http://{address}\n  \
             console:     {public_url}/\n  \
             database:    {database}\n  \
             admin token: {token_source}\n  \
             OpenAPI:     http://{address}/api/v1/openapi.json\n\n\
             To see a delivery, a failure and a retry on this machine,{first} run:\n  \
             {program} listen{url} --fail 1\n  \
             {program} send{url} '{{\"hello\": \"world\"}}'\n"
    );
}

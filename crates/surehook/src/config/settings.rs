//! Every setting of `surehook serve`. clap reads the flags and variables, and serde the file.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Command, FromArgMatches};
use lettre::message::Mailbox;
use serde::Deserialize;
use surehook_core::access::portal_limits::PortalLimits;
use surehook_core::egress::address::AddressPolicy;
use surehook_store::Retention;
use tracing::Level;

use super::logs::{LogFormat, Logs};
use super::text;
use super::types::{
    BaseUrl, Cidr, Count, DnsServer, EmailAddress, ListenAddress, Period, Ports, RetryWait, Size,
    Timeout,
};
use crate::console::Origin;
use crate::egress::{Policies, Proxy};

pub const DEFAULT_DATABASE: &str = "surehook-data/surehook.db";
pub const DEFAULT_URL: &str = "http://127.0.0.1:8071";

// A value that may hold a secret stays a string here, because clap's errors would print it.
#[derive(Args, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Where the API and the console listen
    #[arg(long, env = "SUREHOOK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8071")]
    #[serde(deserialize_with = "text::one")]
    pub listen: ListenAddress,

    /// A SQLite path, a postgres:// URL, or libpq's settings, as in 'host=db dbname=hooks'
    #[arg(long, env = "SUREHOOK_DATABASE", hide_env_values = true, default_value = DEFAULT_DATABASE)]
    #[serde(deserialize_with = "text::one")]
    pub database: String,

    /// A token that always works [default: made at first start, beside the SQLite file]
    #[arg(long, env = "SUREHOOK_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    #[serde(deserialize_with = "text::optional")]
    pub admin_token: Option<String>,

    /// 32 bytes in base64, which encrypt secrets [default: made at first start, beside the SQLite file]
    #[arg(long, env = "SUREHOOK_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    #[serde(deserialize_with = "text::optional")]
    pub master_key: Option<String>,

    /// The key that `surehook rotate-key` changes to
    #[arg(long, env = "SUREHOOK_NEXT_MASTER_KEY", hide_env_values = true, value_name = "KEY")]
    #[serde(deserialize_with = "text::optional")]
    pub next_master_key: Option<String>,

    /// The range of a proxy in front of Surehook, whose X-Forwarded-For is believed (repeats)
    #[arg(long, env = "SUREHOOK_TRUSTED_PROXY", value_name = "RANGE", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub trusted_proxy: Vec<Cidr>,

    /// A non-public range that any endpoint may be in (repeats)
    #[arg(long, env = "SUREHOOK_ALLOW_CIDR", value_name = "RANGE", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub allow_cidr: Vec<Cidr>,

    /// A non-public range that only the operator's own endpoints may be in (repeats)
    #[arg(long, env = "SUREHOOK_FORWARD_CIDR", value_name = "RANGE", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub forward_cidr: Vec<Cidr>,

    /// A port or range that endpoints may use (repeats, and replaces the default)
    #[arg(
        long,
        env = "SUREHOOK_ALLOW_PORT",
        value_name = "PORTS",
        value_delimiter = ',',
        default_value = "80,443,1024-65535"
    )]
    #[serde(deserialize_with = "text::list")]
    pub allow_port: Vec<Ports>,

    /// Refuse endpoints on plain http
    #[arg(long, env = "SUREHOOK_HTTPS_ONLY", value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1,
        default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[serde(deserialize_with = "text::switch")]
    pub https_only: bool,

    /// PEM certificates to trust beside the system's: authorities', or receivers' own
    #[arg(long, env = "SUREHOOK_CA_FILE", value_name = "FILE")]
    #[serde(deserialize_with = "text::optional")]
    pub ca_file: Option<PathBuf>,

    /// A DNS server to use in place of the system's (repeats)
    #[arg(long, env = "SUREHOOK_DNS_SERVER", value_name = "ADDRESS", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub dns_server: Vec<DnsServer>,

    /// A proxy for requests to endpoints: http://HOST:PORT or socks5://HOST:PORT, with any login
    #[arg(long, env = "SUREHOOK_EGRESS_PROXY", hide_env_values = true, value_name = "URL")]
    #[serde(deserialize_with = "text::optional")]
    pub egress_proxy: Option<String>,

    /// A range that is reached without the proxy, as those of --forward-cidr are (repeats)
    #[arg(long, env = "SUREHOOK_EGRESS_PROXY_BYPASS", value_name = "RANGE", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub egress_proxy_bypass: Vec<Cidr>,

    /// Also send the svix-* spellings of the signature headers
    #[arg(long, env = "SUREHOOK_SVIX_HEADERS", value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1,
        default_value = "false", default_missing_value = "true", value_parser = BoolishValueParser::new())]
    #[serde(deserialize_with = "text::switch")]
    pub svix_headers: bool,

    /// The server's address as clients see it [default: from --listen]
    #[arg(long, env = "SUREHOOK_PUBLIC_URL", value_name = "URL")]
    #[serde(deserialize_with = "text::optional")]
    pub public_url: Option<BaseUrl>,

    /// A site that may frame the portal, and call the API with a portal token, such as https://app.example.com (repeats)
    #[arg(long, env = "SUREHOOK_PORTAL_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    #[serde(deserialize_with = "text::list")]
    pub portal_origin: Vec<Origin>,

    /// How long finished messages are kept
    #[arg(long, env = "SUREHOOK_RETENTION", value_name = "TIME", default_value = "30d")]
    #[serde(deserialize_with = "text::one")]
    pub retention: Period,

    /// How long event ids are remembered
    #[arg(long, env = "SUREHOOK_DEDUPE_RETENTION", value_name = "TIME", default_value = "90d")]
    #[serde(deserialize_with = "text::one")]
    pub dedupe_retention: Period,

    /// How long the audit log keeps an entry
    #[arg(long, env = "SUREHOOK_AUDIT_RETENTION", value_name = "TIME", default_value = "365d")]
    #[serde(deserialize_with = "text::one")]
    pub audit_retention: Period,

    /// The largest body of a publish or a batch
    #[arg(long, env = "SUREHOOK_MAX_PUBLISH_SIZE", value_name = "SIZE", default_value = "2MiB")]
    #[serde(deserialize_with = "text::one")]
    pub max_publish_size: Size,

    /// The largest body of an inbound webhook
    #[arg(long, env = "SUREHOOK_MAX_INBOUND_SIZE", value_name = "SIZE", default_value = "25MiB")]
    #[serde(deserialize_with = "text::one")]
    pub max_inbound_size: Size,

    /// The mail server for notices: smtps://…, smtp://…?tls=required, or smtp://…, which has TLS only with a login
    #[arg(long, env = "SUREHOOK_SMTP_URL", hide_env_values = true, value_name = "URL")]
    #[serde(deserialize_with = "text::optional")]
    pub smtp_url: Option<String>,

    /// The sender of notices
    #[arg(long, env = "SUREHOOK_SMTP_FROM", value_name = "ADDRESS")]
    #[serde(deserialize_with = "text::optional")]
    pub smtp_from: Option<Mailbox>,

    /// Who is told of a mailbox's parked rows
    #[arg(long, env = "SUREHOOK_NOTIFY_EMAIL", value_name = "ADDRESS")]
    #[serde(deserialize_with = "text::optional")]
    pub notify_email: Option<EmailAddress>,

    /// How many endpoints a portal token may give its application
    #[arg(
        long,
        env = "SUREHOOK_PORTAL_MAX_ENDPOINTS",
        value_name = "NUMBER",
        default_value = "100"
    )]
    #[serde(deserialize_with = "text::one")]
    pub portal_max_endpoints: Count<0, 1_000_000>,

    /// The shortest retry wait and breaker pause that a portal token may set
    #[arg(long, env = "SUREHOOK_PORTAL_MIN_RETRY", value_name = "TIME", default_value = "1s")]
    #[serde(deserialize_with = "text::one")]
    pub portal_min_retry: RetryWait,

    /// The highest maxConcurrency that a portal token may set
    #[arg(
        long,
        env = "SUREHOOK_PORTAL_MAX_CONCURRENCY",
        value_name = "NUMBER",
        default_value = "100"
    )]
    #[serde(deserialize_with = "text::one")]
    pub portal_max_concurrency: Count<1, 1_000>,

    /// The longest timeout that a portal token may set
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_TIMEOUT", value_name = "TIME", default_value = "30s")]
    #[serde(deserialize_with = "text::one")]
    pub portal_max_timeout: Timeout,

    /// How many unfinished tasks a portal token may give its application
    #[arg(long, env = "SUREHOOK_PORTAL_MAX_TASKS", value_name = "NUMBER", default_value = "5")]
    #[serde(deserialize_with = "text::one")]
    pub portal_max_tasks: Count<1, 1_000_000>,

    /// A PostgreSQL with a mailbox, whose outbox is relayed and whose inbox endpoints may name (repeats)
    #[arg(long, env = "SUREHOOK_MAILBOX", hide_env_values = true, value_name = "NAME=URL")]
    #[serde(deserialize_with = "text::texts")]
    pub mailbox: Vec<String>,

    /// How long the mailboxes' finished rows are kept [default: they are never deleted]
    #[arg(long, env = "SUREHOOK_MAILBOX_RETENTION", value_name = "TIME")]
    #[serde(deserialize_with = "text::optional")]
    pub mailbox_retention: Option<Period>,

    /// A RabbitMQ that endpoints and sources may name (repeats)
    #[arg(long, env = "SUREHOOK_BROKER", hide_env_values = true, value_name = "NAME=URL")]
    #[serde(deserialize_with = "text::texts")]
    pub broker: Vec<String>,

    /// error, warn, info or debug
    #[arg(long, env = "SUREHOOK_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    #[serde(deserialize_with = "text::one")]
    pub log_level: Level,

    /// How each line of the log is written
    #[arg(
        long,
        env = "SUREHOOK_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    #[serde(deserialize_with = "text::one")]
    pub log_format: LogFormat,
}

impl Default for Config {
    /// The defaults that `--help` shows.
    fn default() -> Self {
        let nothing_given = Self::flags().get_matches_from([""; 0]);
        Self::from_arg_matches(&nothing_given).expect("every default is valid")
    }
}

impl Config {
    /// A parser for these flags alone, which reads no variables.
    pub(super) fn flags() -> Command {
        let command = Command::new("serve").no_binary_name(true);
        Self::augment_args(command).mut_args(|flag| flag.env(None))
    }

    pub fn logs(&self) -> Logs {
        Logs { level: self.log_level, format: self.log_format }
    }

    pub fn retention(&self) -> Retention {
        Retention { history: self.retention.0, dedupe: self.dedupe_retention.0 }
    }

    pub fn portal_limits(&self) -> PortalLimits {
        PortalLimits {
            max_endpoints: self.portal_max_endpoints.0,
            min_retry_seconds: self.portal_min_retry.0,
            max_concurrency: self.portal_max_concurrency.0,
            max_timeout_seconds: self.portal_max_timeout.0,
            max_tasks: self.portal_max_tasks.0,
        }
    }

    pub fn proxy(&self) -> anyhow::Result<Option<Proxy>> {
        // Templates often leave an unused variable set, and empty.
        let url = self.egress_proxy.as_deref().filter(|url| !url.is_empty());
        let bypass = self.egress_proxy_bypass.iter().chain(&self.forward_cidr);
        let proxy = url.map(|url| Proxy::new(url, bypass.map(|range| range.0).collect()));
        proxy.transpose().map_err(|problem| anyhow!("--egress-proxy {problem}"))
    }

    pub fn policies(&self) -> Policies {
        let policy = |ranges: &[Cidr]| AddressPolicy {
            ranges: ranges.iter().map(|range| range.0).collect(),
            ports: self.allow_port.iter().map(|ports| ports.0.clone()).collect(),
            https_only: self.https_only,
        };
        Policies {
            customers: policy(&self.allow_cidr),
            operator: policy(&[&self.allow_cidr[..], &self.forward_cidr].concat()),
        }
    }
}

//! What the options ask for, checked and in the driver's terms.

use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslNegotiation, TargetSessionAttrs};

use crate::BadUrl;
use crate::environment::Environment;
use crate::hosts::{self, Host};
use crate::options::Options;
use crate::tls::TlsSettings;

/// Without a `connect_timeout`, this limits only the opening of the socket. A database that sleeps
/// when idle needs longer for the login.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Settings {
    /// What is the same for every host.
    pub config: Config,
    pub hosts: Vec<Host>,
    pub shuffle_hosts: bool,
    /// For each address, with its login.
    pub connect_timeout: Option<Duration>,
    pub password_file: Option<PathBuf>,
    pub tls: TlsSettings,
    /// The string says that there is a pooler.
    pub is_pooled: bool,
}

impl Settings {
    pub fn parse(text: &str, environment: &impl Environment) -> Result<Self, BadUrl> {
        let options = Options::gather(text, environment)?;
        let hosts = hosts::list(&options)?;
        refuse_unsupported(&options, &hosts)?;

        let mut config = Config::new();
        set_login(&mut config, &options)?;
        set_transport(&mut config, &options)?;
        // After a failover, this passes over an old primary that is still up.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        if options.get("connect_timeout").is_none() {
            config.connect_timeout(SOCKET_TIMEOUT);
        }

        let shuffle =
            options.choice("load_balance_hosts", &[("disable", false), ("random", true)])?;
        let is_pooled = options.choice("pgbouncer", &[("true", true), ("false", false)])?;
        // PostgreSQL has no TLS on a Unix socket, so libpq ignores the mode there.
        let tls = match hosts.iter().all(Host::is_socket) {
            true => TlsSettings::default(),
            false => TlsSettings::read(&options, environment)?,
        };
        Ok(Self {
            config,
            hosts,
            shuffle_hosts: shuffle.unwrap_or(false),
            connect_timeout: positive(&options, "connect_timeout")?.map(seconds),
            password_file: options.path("passfile").or_else(|| environment.home_file(".pgpass")),
            tls,
            is_pooled: is_pooled.unwrap_or(false),
        })
    }
}

/// Connecting without these would be less safe than the user believes, or would reach another server.
fn refuse_unsupported(options: &Options, hosts: &[Host]) -> Result<(), BadUrl> {
    let is_set = |key| options.get(key).is_some();
    let says = |key, words: &[&str]| {
        options.get(key).is_some_and(|value| words.contains(&&*value.to_ascii_lowercase()))
    };
    let says_other_than = |key, words: &[&str]| is_set(key) && !says(key, words);
    let unsupported = [
        ("require_auth", is_set("require_auth"), "cannot limit how it is asked to log in"),
        (
            "requirepeer",
            is_set("requirepeer") && hosts.iter().any(Host::is_socket),
            "cannot check who owns a socket",
        ),
        ("gssencmode", says_other_than("gssencmode", &["disable", "prefer"]), "has no Kerberos"),
        ("sslcertmode", says("sslcertmode", &["require"]), "cannot insist on being asked for one"),
        ("sslidentity", is_set("sslidentity"), "reads no PKCS #12, and takes sslcert and sslkey"),
        (
            "replication",
            says_other_than("replication", &["0", "false", "no", "off"]),
            "needs a regular connection",
        ),
        (
            "min_protocol_version",
            says_other_than("min_protocol_version", &["3.0"]),
            "speaks version 3.0",
        ),
        (
            "target_session_attrs",
            says_other_than("target_session_attrs", &["any", "read-write", "primary"]),
            "needs the server that takes writes",
        ),
    ];
    match unsupported.into_iter().find(|&(_, is_asked_for, _)| is_asked_for) {
        Some((key, _, why)) => {
            Err(options.refusal(key, &format!("cannot be honoured: Surehook {why}. Leave it out")))
        }
        None => Ok(()),
    }
}

fn set_login(config: &mut Config, options: &Options) -> Result<(), BadUrl> {
    // These come back in the server's errors, so neither may have swallowed the password.
    for key in ["user", "dbname"] {
        let name = options.get(key).unwrap_or_default().to_ascii_lowercase();
        if name.contains("password=") || name.contains("://") {
            return Err(options.refusal(key, "has another setting in it"));
        }
    }
    let user = match options.get("user") {
        Some(user) => user.to_owned(),
        None => whoami::username().map_err(|_| BadUrl::new("it names no user"))?,
    };
    config.dbname(options.get("dbname").unwrap_or(&user)).user(user);
    if let Some(password) = options.get("password") {
        config.password(password);
    }
    if let Some(for_the_server) = options.get("options") {
        config.options(for_the_server);
    }
    let name = options.get("application_name").or(options.get("fallback_application_name"));
    config.application_name(name.unwrap_or("surehook"));

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = options.choice("channel_binding", &bindings)? {
        config.channel_binding(binding);
    }
    Ok(())
}

fn set_transport(config: &mut Config, options: &Options) -> Result<(), BadUrl> {
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    if let Some(negotiation) = options.choice("sslnegotiation", &negotiations)? {
        config.ssl_negotiation(negotiation);
    }
    config.keepalives(options.number("keepalives")? != Some(0));
    if let Some(idle) = positive(options, "keepalives_idle")? {
        config.keepalives_idle(seconds(idle));
    }
    if let Some(interval) = positive(options, "keepalives_interval")? {
        config.keepalives_interval(seconds(interval));
    }
    if let Some(count) = positive(options, "keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(millis) = positive(options, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis.into()));
    }
    Ok(())
}

/// To libpq, zero or less means no limit, or the system's default.
fn positive(options: &Options, key: &str) -> Result<Option<u32>, BadUrl> {
    Ok(options.number(key)?.filter(|&number| number > 0).map(i32::unsigned_abs))
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str, environment: &str) -> String {
        Settings::parse(text, &environment).err().expect(text).to_string()
    }

    #[test]
    fn a_slip_is_refused_and_its_password_is_not_quoted() {
        for (text, cause) in [
            ("host=db password=correct hunter2", "single quotes"),
            ("host=db password=correct hunter=2", "after the password"),
            ("host=db password='hunter2", "not closed"),
            ("host=db user= password=hunter2", "user has another"),
            ("host=db;user=app;password=hunter2", "with spaces"),
            ("Host=db;Username=app;Password=hunter2", "`Host`"),
            ("host=db dbname=postgres://me:hunter2@db", "dbname has another"),
            ("postgres://me:a@hunter2@db/shop", "%40"),
            ("postgres://me@corp:hunter2@db/shop", "%40"),
            ("postgres://me:hunter2@db/shop?colour=red", "`colour`"),
            ("postgres://db/shop?password=a&hunter=2", "after the password"),
            ("mysql://me:hunter2@db/shop", "postgres://"),
            ("prisma+postgres://db/?api_key=hunter2", "postgres://"),
        ] {
            let error = refusal(text, "");
            assert!(error.contains(cause) && !error.contains("hunter"), "{text}: {error}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_the_name_that_it_was_given() {
        for (text, environment, cause) in [
            ("", "PGSSLROOTCERT=system PGSSLMODE=require", "needs sslmode=verify-full"),
            ("", "PGSSLMODE=verify", "PGSSLMODE must be"),
            ("sslmode=''", "PGSSLMODE=require", "sslmode must be"),
            ("sslrootcert=a", "PGSSLCRLDIR=lists", "PGSSLCRLDIR cannot"),
            ("", "PGGSSENCMODE=require", "PGGSSENCMODE cannot"),
            ("gssencmode=require", "PGGSSENCMODE=prefer", "gssencmode cannot"),
            ("", "PGSERVICE=production PGSYSCONFDIR=/nowhere", "PGSERVICE is in neither"),
            ("require_auth=scram-sha-256", "", "require_auth cannot"),
            ("host=/run requirepeer=postgres", "", "requirepeer cannot"),
            ("sslcertmode=require", "", "sslcertmode cannot"),
            ("sslidentity=me.p12", "", "sslidentity cannot"),
            ("replication=database", "", "replication cannot"),
            ("target_session_attrs=standby", "", "target_session_attrs cannot"),
            ("min_protocol_version=latest", "", "min_protocol_version cannot"),
            ("oauth_issuer=a", "", "`oauth_issuer`"),
            ("ssl=perhaps", "", "ssl must be"),
        ] {
            let error = refusal(&format!("host=db {text}"), environment);
            assert!(error.contains(cause), "{text} with {environment}: {error}");
        }
    }

    #[test]
    fn the_sockets_options_reach_the_driver_in_libpqs_units() {
        let text = "host=db keepalives_idle=7 keepalives_count=2 tcp_user_timeout=1500";
        let settings =
            Settings::parse(text, &"PGCONNECT_TIMEOUT=9 PGCHANNELBINDING=require").unwrap();
        let config = &settings.config;
        assert_eq!(config.get_keepalives_idle(), seconds(7));
        assert_eq!(config.get_keepalives_retries(), Some(2));
        assert_eq!(config.get_tcp_user_timeout(), Some(&Duration::from_millis(1_500)));
        assert_eq!(config.get_channel_binding(), ChannelBinding::Require);
        assert_eq!(settings.connect_timeout, Some(seconds(9)));
    }
}

//! What a connection string and libpq's variables ask for.

use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::BadUrl;
use crate::parameters::Parameters;
use crate::tls::{Roots, TlsSettings};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Checks that libpq makes and Surehook cannot. Connecting without them would be less safe
/// than the user believes.
const UNSUPPORTED: [&str; 4] = ["PGSSLCRL", "PGSSLCRLDIR", "PGREQUIREAUTH", "PGREQUIREPEER"];

/// The same, if they say `require`.
const UNSUPPORTED_IF_REQUIRED: [&str; 2] = ["PGGSSENCMODE", "PGSSLCERTMODE"];

/// What libpq falls back on, for whatever a connection string leaves out.
pub(crate) trait Environment {
    /// Nothing if it is empty.
    fn variable(&self, name: &str) -> Option<String>;
    /// A file in `~/.postgresql`, if it exists.
    fn file(&self, name: &str) -> Option<PathBuf>;
}

pub(crate) struct ThisProcess;

impl Environment for ThisProcess {
    fn variable(&self, name: &str) -> Option<String> {
        let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some(value)
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(".postgresql").join(name)).filter(|path| path.exists())
    }
}

pub(crate) fn parse(
    text: &str,
    environment: &impl Environment,
) -> Result<(Config, TlsSettings), BadUrl> {
    let mut parameters = Parameters::parse(text)?;
    let mut take = |key, variable| parameters.take(key).or_else(|| environment.variable(variable));
    let mode = take("sslmode", "PGSSLMODE");
    let root = take("sslrootcert", "PGSSLROOTCERT").filter(|root| !root.is_empty());
    let least_version = take("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION");
    let for_driver =
        [("channel_binding", "PGCHANNELBINDING"), ("sslnegotiation", "PGSSLNEGOTIATION")]
            .map(|(key, variable)| (key, take(key, variable)));
    for (key, value) in for_driver {
        parameters.push(key, value.unwrap_or_default());
    }
    let mut config = parameters.into_config()?;

    refuse_unsupported(environment, mode.is_some())?;
    let (ssl_mode, mut tls) = tls_settings(mode, root, environment)?;
    tls.only_tls13 = match least_version.unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "tlsv1" | "tlsv1.1" | "tlsv1.2" => false,
        "tlsv1.3" => true,
        _ => return Err(BadUrl::new("ssl_min_protocol_version must be TLSv1.2 or TLSv1.3")),
    };
    // PostgreSQL has no TLS on a Unix socket, so libpq ignores the mode there.
    let is_socket = config.get_hostaddrs().is_empty()
        && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
    config.ssl_mode(if is_socket { SslMode::Disable } else { ssl_mode });

    // After a failover, this passes over an old primary that is still up.
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_application_name().is_none() {
        config.application_name("surehook");
    }
    Ok((config, tls))
}

fn refuse_unsupported(environment: &impl Environment, has_mode: bool) -> Result<(), BadUrl> {
    let is_set = |name: &&str| environment.variable(name).is_some();
    let is_required =
        |name: &&str| environment.variable(name).is_some_and(|value| value == "require");
    let unsupported = UNSUPPORTED.into_iter().find(is_set);
    if let Some(name) = unsupported.or(UNSUPPORTED_IF_REQUIRED.into_iter().find(is_required)) {
        return Err(BadUrl(format!("{name} asks for a check that Surehook cannot make; unset it")));
    }
    if is_set(&"PGSERVICE") && !has_mode {
        return Err(BadUrl::new("PGSERVICE is not read, and may ask for TLS; give an sslmode"));
    }
    Ok(())
}

fn tls_settings(
    mode: Option<String>,
    root: Option<String>,
    environment: &impl Environment,
) -> Result<(SslMode, TlsSettings), BadUrl> {
    let is_system = root.as_deref() == Some("system");
    let default = match environment.variable("PGREQUIRESSL") {
        Some(required) if required.starts_with('1') => "require",
        _ if is_system => "verify-full",
        _ => "prefer",
    };
    let mode = mode.map_or(default.to_owned(), |mode| mode.to_ascii_lowercase());
    let named = root.filter(|_| !is_system).map(PathBuf::from);
    let named_or_usual = || named.clone().or_else(|| environment.file("root.crt")).map(Roots::File);
    let (ssl_mode, roots) = match mode.as_str() {
        "verify-full" if is_system => (SslMode::Require, Some(Roots::System)),
        // Anyone can get a certificate from a public authority, so the host's name must be checked.
        _ if is_system => return Err(BadUrl::new("sslrootcert=system needs sslmode=verify-full")),
        "disable" => (SslMode::Disable, None),
        // libpq goes on without TLS if this check fails, and Surehook does not. So the usual file,
        // which may be for another server, is left out.
        "allow" | "prefer" => (SslMode::Prefer, named.clone().map(Roots::File)),
        "require" => (SslMode::Require, named_or_usual()),
        "verify-ca" | "verify-full" => (SslMode::Require, named_or_usual().or(Some(Roots::System))),
        _ => {
            return Err(BadUrl::new(
                "sslmode must be disable, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    if let (Some(Roots::File(_)), Some(list)) = (&roots, environment.file("root.crl")) {
        return Err(BadUrl(format!("Surehook cannot check the revocations in {}", list.display())));
    }
    let check_name = mode == "verify-full" || roots == Some(Roots::System);
    Ok((ssl_mode, TlsSettings { roots, check_name, only_tls13: false }))
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::ChannelBinding;

    use super::*;

    /// Variables as `NAME=value`, and files by name.
    impl Environment for &str {
        fn variable(&self, name: &str) -> Option<String> {
            self.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).map(Into::into)
        }

        fn file(&self, name: &str) -> Option<PathBuf> {
            self.split(' ').any(|it| it == name).then(|| name.into())
        }
    }

    #[test]
    fn the_string_wins_over_a_variable_and_that_over_the_usual_file() {
        use SslMode::{Disable, Prefer, Require};
        let file = |name: &str| Some(Roots::File(name.into()));
        for (text, environment, expected) in [
            ("", "root.crt", (Prefer, None, false)),
            ("", "PGREQUIRESSL=1", (Require, None, false)),
            ("", "PGSSLMODE=require root.crt", (Require, file("root.crt"), false)),
            ("", "PGSSLROOTCERT=system root.crt", (Require, Some(Roots::System), true)),
            ("sslmode=disable", "PGSSLMODE=verify-full", (Disable, None, false)),
            ("sslmode=verify-ca", "PGSSLROOTCERT=a root.crt", (Require, file("a"), false)),
            ("sslmode=verify-ca", "", (Require, Some(Roots::System), true)),
            ("sslrootcert=b", "PGSSLROOTCERT=a", (Prefer, file("b"), false)),
            ("host=/run/postgresql", "PGSSLMODE=require", (Disable, None, false)),
        ] {
            let (config, tls) = parse(&format!("host=db {text}"), &environment).unwrap();
            let found = (config.get_ssl_mode(), tls.roots, tls.check_name);
            assert_eq!(found, expected, "{text} with {environment}");
        }
        let environment = "PGCHANNELBINDING=require PGSSLMINPROTOCOLVERSION=TLSv1.3";
        let (config, tls) = parse("host=db", &environment).unwrap();
        assert!(config.get_channel_binding() == ChannelBinding::Require && tls.only_tls13);
    }

    #[test]
    fn a_check_that_would_not_be_made_is_refused() {
        for (environment, cause) in [
            ("PGSSLROOTCERT=system PGSSLMODE=require", "verify-full"),
            ("PGSSLMODE=verify", "sslmode must be"),
            ("PGSSLCRL=list", "PGSSLCRL"),
            ("PGGSSENCMODE=require", "PGGSSENCMODE"),
            ("PGSERVICE=production", "PGSERVICE"),
            ("PGSSLMODE=require root.crt root.crl", "root.crl"),
        ] {
            let error = parse("host=db", &environment).unwrap_err().to_string();
            assert!(error.contains(cause), "{environment}: {error}");
        }
    }
}

//! What `sslmode` and its relatives ask for.

use std::path::PathBuf;

use rustls::SupportedProtocolVersion;
use rustls::version::{TLS12, TLS13};
use tokio_postgres::config::SslMode;

use crate::BadUrl;
use crate::environment::Environment;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

/// Each version's name, and its minor number.
const VERSIONS: [(&str, u8); 4] = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];

pub(crate) struct TlsSettings {
    /// The ways to try at each address, in order.
    pub attempts: &'static [SslMode],
    /// With none, any certificate is accepted.
    pub(super) roots: Option<Roots>,
    pub(super) check_name: bool,
    pub(super) revocations: Option<PathBuf>,
    pub(super) identity: Option<Identity>,
    pub(super) versions: Vec<&'static SupportedProtocolVersion>,
    pub(super) sends_name: bool,
}

/// The authorities to trust.
#[derive(Debug, PartialEq)]
pub(super) enum Roots {
    System,
    File(PathBuf),
}

/// The client's files.
pub(super) struct Identity {
    pub certificate: PathBuf,
    pub key: Option<PathBuf>,
}

/// No TLS.
impl Default for TlsSettings {
    fn default() -> Self {
        Self {
            attempts: &[SslMode::Disable],
            roots: None,
            check_name: false,
            revocations: None,
            identity: None,
            versions: rustls::DEFAULT_VERSIONS.to_vec(),
            sends_name: true,
        }
    }
}

impl TlsSettings {
    pub fn read(options: &Options, environment: &impl Environment) -> Result<Self, BadUrl> {
        let mode = mode(options)?;
        let attempts: &[SslMode] = match mode {
            Mode::Disable => return Ok(Self::default()),
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        };
        let usual = |name| environment.home_file(&format!(".postgresql/{name}"));
        let file = |key, name| options.path(key).or_else(|| usual(name));

        let named_or_usual = file("sslrootcert", "root.crt").map(Roots::File);
        let roots = match mode {
            _ if options.get("sslrootcert") == Some("system") => Some(Roots::System),
            // libpq goes on without TLS if this check fails, and Surehook does not. So the usual
            // file, which may be for another server, is left out.
            Mode::Allow | Mode::Prefer => options.path("sslrootcert").map(Roots::File),
            Mode::VerifyCa | Mode::VerifyFull => named_or_usual.or(Some(Roots::System)),
            Mode::Disable | Mode::Require => named_or_usual,
        };
        if roots.is_some() && options.get("sslcrldir").is_some() {
            let problem = "cannot be honoured: put the lists in one file, and give that as sslcrl";
            return Err(options.refusal("sslcrldir", problem));
        }

        let sends_certificate =
            options.choice("sslcertmode", &[("disable", false), ("allow", true)])?;
        let certificate =
            file("sslcert", "postgresql.crt").filter(|_| sends_certificate != Some(false));
        let key = file("sslkey", "postgresql.key");
        Ok(Self {
            attempts,
            // Anyone can get a certificate from a public authority, so there the name must be checked.
            check_name: mode == Mode::VerifyFull || roots == Some(Roots::System),
            revocations: file("sslcrl", "root.crl").filter(|_| roots.is_some()),
            roots,
            identity: certificate.map(|certificate| Identity { certificate, key }),
            versions: versions(options)?,
            sends_name: options.get("sslsni") != Some("0"),
        })
    }

    pub fn checks_certificate(&self) -> bool {
        self.roots.is_some()
    }
}

fn mode(options: &Options) -> Result<Mode, BadUrl> {
    let is_system = options.get("sslrootcert") == Some("system");
    let is_strict =
        options.choice("sslaccept", &[("strict", true), ("accept_invalid_certs", false)])?;
    let mode = match options.choice("sslmode", &MODES)? {
        Some(Mode::Disable) => Mode::Disable,
        _ if is_strict == Some(true) => Mode::VerifyFull,
        Some(mode) => mode,
        None if is_system => Mode::VerifyFull,
        None => Mode::Prefer,
    };
    if is_system && mode != Mode::VerifyFull {
        return Err(BadUrl::new("sslrootcert=system needs sslmode=verify-full"));
    }
    let may_be_plain = matches!(mode, Mode::Disable | Mode::Allow | Mode::Prefer);
    if may_be_plain
        && options.get("sslnegotiation").is_some_and(|way| way.eq_ignore_ascii_case("direct"))
    {
        return Err(
            options.refusal("sslnegotiation", "can be direct only with sslmode=require or more")
        );
    }
    Ok(mode)
}

fn versions(options: &Options) -> Result<Vec<&'static SupportedProtocolVersion>, BadUrl> {
    let bound = |key| match options.get(key) {
        Some(_) => options.choice(key, &VERSIONS),
        None => Ok(None),
    };
    let least = bound("ssl_min_protocol_version")?.unwrap_or(2);
    let most = bound("ssl_max_protocol_version")?.unwrap_or(3);
    let allowed =
        [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| (least..=most).contains(minor));
    let versions: Vec<_> = allowed.map(|(_, version)| version).collect();
    if versions.is_empty() {
        let problem = "must be at least TLSv1.2, and no less than ssl_min_protocol_version";
        return Err(options.refusal("ssl_max_protocol_version", problem));
    }
    Ok(versions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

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
            ("sslmode=require sslaccept=strict", "", (Require, Some(Roots::System), true)),
            ("sslmode=no-verify", "", (Require, None, false)),
        ] {
            let tls = Settings::parse(&format!("host=db {text}"), &environment).unwrap().tls;
            let found = (tls.attempts[0], tls.roots, tls.check_name);
            assert_eq!(found, expected, "{text} with {environment}");
        }
    }
}

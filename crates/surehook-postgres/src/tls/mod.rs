//! TLS toward PostgreSQL.
//!
//! | file | job |
//! |---|---|
//! | `settings.rs` | what the options ask for |
//! | `files.rs` | reading certificates, keys and revocation lists |
//! | `verifier.rs` | the verdict on a server's certificate |
//! | `certificate.rs` | the checks for certificates that libpq takes and rustls cannot |

mod certificate;
mod files;
mod settings;
mod verifier;

use std::error::Error as _;
use std::io;
use std::sync::Arc;

use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, Error};
pub(crate) use settings::TlsSettings;
use tokio_postgres_rustls::MakeRustlsConnect;
use verifier::Verifier;

use crate::BadUrl;

impl TlsSettings {
    /// Reads the files.
    pub fn connector(&self) -> Result<MakeRustlsConnect, BadUrl> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = Verifier::new(self, &provider)?;
        let identity = match &self.identity {
            Some(identity) => files::identity(identity, &provider)?,
            None => None,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&self.versions)
            .expect("the default provider has these versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_name;
        // `sslnegotiation=direct` needs it, and libpq always sends it.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

/// The TLS error behind one of the driver's, if there is one.
pub(crate) fn cause_of(error: &tokio_postgres::Error) -> Option<&Error> {
    error.source()?.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref()
}

pub(crate) fn explain(error: &Error) -> String {
    match error {
        Error::InvalidCertificate(
            CertificateError::UnknownIssuer | CertificateError::BadSignature,
        ) => verifier::UNTRUSTED.into(),
        Error::InvalidCertificate(CertificateError::Revoked) => {
            "the server's certificate has been revoked".into()
        }
        Error::InvalidCertificate(CertificateError::UnknownRevocationStatus) => {
            "sslcrl must have a list from each authority above the server's certificate".into()
        }
        Error::InvalidCertificate(problem) => {
            format!("the server's certificate is refused: {problem}")
        }
        Error::General(problem) => problem.clone(),
        Error::AlertReceived(alert) => format!(
            "the server ended TLS with the alert {alert:?}: it must accept the sslcert, if there \
             is one, and an allowed version of TLS with ECDHE and AES-GCM or ChaCha20"
        ),
        other => format!("TLS failed: {other}"),
    }
}

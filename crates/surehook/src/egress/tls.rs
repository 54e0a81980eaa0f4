//! The client's side of TLS: whom it trusts, and how it identifies itself.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use aws_lc_rs::digest;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

/// A client's certificate chain, and its private key.
pub type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

/// Two are equal only if they were made from the same authorities and the same identity.
///
/// Each has its own cache of TLS sessions, because a resumed session keeps the identity and the
/// verdict of its first handshake. Cloning is cheap.
#[derive(Clone)]
pub struct TlsSettings(Arc<Inner>);

struct Inner {
    /// A digest of everything that `connector` was made from.
    fingerprint: digest::Digest,
    connector: TlsConnector,
}

impl TlsSettings {
    /// Trusts the system's authorities and those in `ca_file`, and has no identity.
    pub fn system(ca_file: Option<&Path>) -> anyhow::Result<Self> {
        let mut trust = RootCertStore::empty();
        trust.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if let Some(path) = ca_file {
            add_file(&mut trust, path).with_context(|| format!("--ca-file {}", path.display()))?;
        }
        if trust.is_empty() {
            tracing::warn!(
                "no certificate authorities were found, so https will fail; give --ca-file"
            );
        }
        Self::new(trust, None)
    }

    /// Every argument must go into the fingerprint.
    pub fn new(trust: RootCertStore, identity: Option<Identity>) -> anyhow::Result<Self> {
        let fingerprint = fingerprint(&trust, identity.as_ref());
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(trust);
        let config = match identity {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        };
        Ok(Self(Arc::new(Inner { fingerprint, connector: Arc::new(config).into() })))
    }

    pub(super) fn connector(&self) -> &TlsConnector {
        &self.0.connector
    }
}

impl PartialEq for TlsSettings {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint.as_ref() == other.0.fingerprint.as_ref()
    }
}

impl Eq for TlsSettings {}

impl Hash for TlsSettings {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Every request hashes its key, and eight bytes of a digest spread as well as all of it.
        state.write(&self.0.fingerprint.as_ref()[..8]);
    }
}

fn fingerprint(trust: &RootCertStore, identity: Option<&Identity>) -> digest::Digest {
    let mut context = digest::Context::new(&digest::SHA256);
    // With a label and a length before each part, different settings never give the same bytes.
    let mut add = |label: u8, part: &[u8]| {
        context.update(&[label]);
        context.update(&part.len().to_be_bytes());
        context.update(part);
    };
    for authority in &trust.roots {
        add(b's', &authority.subject);
        add(b'p', &authority.subject_public_key_info);
        if let Some(constraints) = &authority.name_constraints {
            add(b'n', constraints);
        }
    }
    if let Some((chain, key)) = identity {
        chain.iter().for_each(|certificate| add(b'c', certificate));
        add(b'k', key.secret_der());
    }
    context.finish()
}

fn add_file(trust: &mut RootCertStore, path: &Path) -> anyhow::Result<()> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    ensure!(!certificates.is_empty(), "has no PEM certificate");
    Ok(certificates.into_iter().try_for_each(|certificate| trust.add(certificate))?)
}
